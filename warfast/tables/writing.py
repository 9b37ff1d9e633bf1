"""Writes tables whose text stays text in a spreadsheet."""

from pathlib import Path

import pandas as pd

from warfast.atomic import replacing
from warfast.tables.numbers import holds_numbers
from warfast.tables.sheet import as_text

_FORMULA = r"\s*[-=+@]"
_NUMBER = r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?%?"


def write_table(cells: pd.DataFrame, path: Path, decimal_comma: bool = False) -> None:
    """With decimal commas, CSV has semicolons, as the spreadsheets of those countries expect."""
    suffix = path.suffix.lower()
    with replacing(path) as file:
        if suffix == ".parquet":
            cells.to_parquet(file, index=False)
            return
        names = _guarded(pd.Series(cells.columns))
        pd.concat([_guarded(cells[name]) for name in cells], axis=1, keys=names).to_csv(
            file,
            sep="\t" if suffix == ".tsv" else ";" if decimal_comma else ",",
            decimal="," if decimal_comma else ".",
            index=False,
            encoding="utf-8-sig",  # without the mark, Excel assumes a local code page
            lineterminator="\r\n",
        )


def _guarded(cells: pd.Series) -> pd.Series:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    if holds_numbers(cells):
        return cells
    text = as_text(cells)
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER), "'" + text)
