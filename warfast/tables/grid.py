"""Makes a sheet of the cells that a reader found."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from warfast.tables.layout import Layout, Record
from warfast.tables.numbers import shows_decimal_comma
from warfast.tables.sheet import TEXT, Positions, Sheet, plain

_SAMPLE_CELLS = 20_000
_BLOCK_ROWS = 1 << 14
_TOTALS = {"total", "totals", "grand total", "sum"}


def sheet_of_records(name: str, records: Iterable[Record], layout: Layout) -> Sheet:
    width = len(layout.names)
    named = max(number for number, column in enumerate(layout.names, 1) if column)
    blocks, rows, lines = [], [], []
    for line, cells in records:
        if line < layout.first_line:
            continue
        if len(cells) < named or any(cells[width:]):
            raise ValueError(f"{name}, line {line}: {len(cells)} cell(s) for {named} columns")
        rows.append((cells + [""] * (width - len(cells)))[:width])
        lines.append(line)
        if len(rows) == _BLOCK_ROWS:  # Python's strings take ten times the room
            blocks.append(pd.DataFrame(rows, dtype=TEXT))
            rows = []
    blocks.append(pd.DataFrame(rows, columns=range(width), dtype=TEXT))
    return as_sheet(name, pd.concat(blocks), np.array(lines, np.int64), layout)


def as_sheet(name: str, cells: pd.DataFrame, lines: Positions, layout: Layout) -> Sheet:
    """Without empty rows, or empty columns that have no name."""
    names = [column or f"unnamed {number}" for number, column in enumerate(layout.names, 1)]
    filled = (cells != "").to_numpy(bool)
    rows, columns = filled.any(1), filled.any(0) | (np.array(layout.names) != "")
    cells = cells.set_axis(names, axis=1).loc[:, columns]
    cells = (cells if rows.all() else cells[rows]).reset_index(drop=True)
    commas = shows_decimal_comma(cells.head(_SAMPLE_CELLS // len(names) + 1).to_numpy().flat)
    sheet = Sheet(name, cells, lines[rows], commas, layout.notes)
    _refuse_totals(sheet)
    return sheet


def _refuse_totals(sheet: Sheet) -> None:
    if not len(sheet):
        return
    column, cell = next(item for item in sheet.cells.iloc[-1].items() if item[1])
    if plain(cell).rstrip(":") in _TOTALS and (sheet.cells[column] == cell).sum() == 1:
        raise ValueError(f"{sheet.place(len(sheet) - 1)} is a row of totals: delete it")
