"""Numbers as people write them, with either decimal mark."""

import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from warfast.tables.sheet import GAPS, CellError, Floats, as_text

_OTHER_MARK = {".": ",", ",": "."}
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)([{mark}]\d*)?"
        r"([eE][-+]?\d{1,3})?"
    )
    for mark, other in _OTHER_MARK.items()
}
_TYPOGRAPHY = str.maketrans("\u2212\uff0d\uff0e\uff0c\u00a0\u202f", "--.,  ", "$€£¥")


def readings(cell: str) -> dict[str, Decimal]:
    """A cell's value under each decimal mark that makes it a number. 1,234 has two values."""
    text = cell.translate(_TYPOGRAPHY).strip()
    text, shift = (text[:-1].rstrip(), -2) if text.endswith("%") else (text, 0)
    return {
        mark: Decimal(re.sub(f"[{_OTHER_MARK[mark]} ']", "", text).replace(",", ".")).scaleb(shift)
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def shows_decimal_comma(cells: Iterable[str]) -> bool:
    return any("," in cell and list(readings(cell)) == [","] for cell in cells)


def holds_numbers(cells: pd.Series) -> bool:
    """Whether the column's own type is one of numbers, booleans or durations."""
    return cells.dtype.kind in "biufm"


def read_numbers(cells: pd.Series, decimal_comma: bool) -> Floats:
    """NaN for a gap. Anything else that is not one finite number raises a `CellError`."""
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    if holds_numbers(cells):
        values = cells.to_numpy(np.float64, na_value=np.nan)
    else:
        values = _from_text(as_text(cells), decimal_comma)
    if (infinite := np.isinf(values)).any():
        raise CellError(int(infinite.argmax()), "is not a finite number")
    return np.asarray(values)


def _from_text(cells: pd.Series, decimal_comma: bool) -> Floats:
    text = pa.array(cells.mask(cells.isin(GAPS)))
    if not (decimal_comma and cells.str.contains(".", regex=False).any()):
        # Bare digits with the table's own mark, which is nearly every column, need no regex.
        with suppress(pa.ArrowInvalid):
            text = pc.replace_substring(text, ",", ".") if decimal_comma else text
            return np.asarray(pc.cast(text, pa.float64()))

    codes, distinct = cells.factorize()
    found = {cell: readings(cell) for cell in distinct.tolist()}
    # The cells that can be read in one way only show what a mark means in this column.
    shown = {mark: set[str]() for mark in _OTHER_MARK}
    for cell, values in found.items():
        if len(values) == 1:
            shown[next(iter(values))].update(cell)
    mark, *rivals = [mark for mark in shown if shown[mark]] or ["," if decimal_comma else "."]

    def value(code: int, cell: str) -> float:
        if cell.strip() in GAPS:
            return np.nan
        values = set(found[cell].values())
        if len(values) == 1:
            return float(values.pop())
        if values and not rivals and (mark in cell or _OTHER_MARK[mark] in shown[mark]):
            return float(found[cell][mark])
        problem = "may be {} or {}: write it without a thousands mark, or with a fourth decimal"
        problem = problem.format(*sorted(values)) if values else "is not a number"
        raise CellError(int((codes == code).argmax()), problem)

    return np.asarray(np.array([value(*each) for each in enumerate(found)])[codes])
