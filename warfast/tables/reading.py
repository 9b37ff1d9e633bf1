"""Reads a table from a file of any of the supported kinds."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from warfast.tables.delimited import read_delimited
from warfast.tables.grid import sheet_of_records
from warfast.tables.layout import HEAD_ROWS, Record, find_layout
from warfast.tables.sheet import Sheet

_NOT_READ = {".xls", ".ods", ".numbers", ".npz", ".zip"}
SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".gz", ".parquet", ".pq", ".xlsx", ".xlsm", *_NOT_READ}
"""Of files in which people keep tables with a header."""


def read_sheet(path: Path, expected: Collection[str] = (), alone: bool = False) -> Sheet:
    """`expected` has names that columns may have, which tell the header from titles above it.

    With `alone`, no other worksheet may have one of them, as its rows would go unread.
    """
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return _read_parquet(path)
        case ".npy":
            return _read_array(path)
        case ".xlsx" | ".xlsm":
            return _read_workbook(path, expected, alone)
        case suffix if suffix in _NOT_READ:
            raise ValueError(f"{path} is of a kind that is not read: save it as .csv or .xlsx")
    return read_delimited(path, expected)


def _read_parquet(path: Path) -> Sheet:
    from pyarrow.parquet import ParquetFile

    try:
        table = ParquetFile(path).read()
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path} is not a whole Parquet file: {error}") from error

    def exact(kind: pa.DataType) -> pd.ArrowDtype | None:
        """NumPy would turn long ids into floats, if one were missing."""
        return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None

    return Sheet(str(path), table.to_pandas(ignore_metadata=True, types_mapper=exact))


def _read_array(path: Path) -> Sheet:
    try:
        array = np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is not a whole .npy file of plain values") from error
    if array.ndim not in (1, 2):
        raise ValueError(f"{path} must hold rows x columns, but has the shape {array.shape}")
    cells = pd.DataFrame(array, copy=False)
    if not array.dtype.names:
        cells.columns = [f"column{number + 1}" for number in cells.columns]
    return Sheet(str(path), cells)


def _read_workbook(path: Path, expected: Collection[str], alone: bool) -> Sheet:
    """The fullest worksheet, of those that name an expected column if any does."""
    from openpyxl import load_workbook

    pages = {}
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
            for page in load_workbook(file, read_only=True, data_only=True).worksheets:
                page.reset_dimensions()  # some programs record the wrong ones
                rows = (["" if c is None else str(c).strip() for c in row] for row in page.values)
                pages[page.title] = [Record(*each) for each in enumerate(rows, 1) if any(each[1])]
    except (BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(f"{path} is not a whole xlsx file: {error}") from error

    def promise(title: str) -> tuple[bool, int]:
        records = pages[title]
        named = any(r.filled > 1 and r.names_any(expected) for r in records[:HEAD_ROWS])
        return named, sum(record.filled for record in records)

    if alone and len(titles := [title for title in pages if promise(title)[0]]) > 1:
        raise ValueError(f"{path} has rows on the sheets {titles}: save each as a file of its own")
    records = pages[title := max(pages, key=promise)]
    width = max((len(record.cells) for record in records), default=0)
    for record in records:
        record.cells.extend([""] * (width - len(record.cells)))
    name = f"{path} (sheet {title!r})" if len(pages) > 1 else str(path)
    sheet = sheet_of_records(name, records, find_layout(name, records[:HEAD_ROWS], expected))
    # Its numbers came as numbers, and str() wrote them with a point.
    return replace(sheet, decimal_comma=False)
