"""A target whose cells are classes."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from warfast import limits
from warfast.tables.columns import category
from warfast.tables.numbers import holds_numbers
from warfast.tables.sheet import GAPS, CellError, Floats, Sheet, as_text

SKIP = [word + end for word in ("skip", "Skip", "SKIP") for end in ("", ".", "ped", "PED")]

_NO_LABEL = GAPS.union(SKIP) - {"none", "None", "NONE", "-"}  # a defect may be "none"
_FEWEST_WORDS = 5  # "failed" and "broken" may come before the first amount
_LIKE_AN_AMOUNT = re.compile(r"[\W_]*\d")
_WHOLE = re.compile(r"([-+]?\d+)([.,]0*)?")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Classes:
    names: dict[str, str]
    """From the form in which cells are compared to the most usual spelling, in order."""

    @classmethod
    def find(cls, sheets: list[Sheet], targets: list[str], declared: bool) -> Self | None:
        """Unless they are declared, it takes a few words that differ, and nothing like a number."""
        columns = [sheet.cells[name] for sheet in sheets if (name := sheet.get(targets[0]))]
        if not declared and (len(targets) > 1 or any(map(_shows_amounts, columns))):
            return None
        if len(targets) > 1:
            raise ValueError("classes are learnt for one --target at a time")
        spellings: Counter[str] = Counter()
        for cells in columns:
            spellings.update(_filled(cells).value_counts(sort=False).to_dict())
        names = {_key(cell): cell for cell, _ in reversed(spellings.most_common())}
        varied = len(names.keys() - {"none", "-"}) > 1 or names.keys() == {"+", "-"}
        if not (declared or (varied and spellings.total() >= _FEWEST_WORDS)):
            return None
        limits.check(len(names), limits.TARGETS, "classes", f"is {targets[0]!r} the right column?")
        return cls(dict(sorted(names.items())))

    def codes(self, cells: pd.Series) -> Floats:
        """Each cell's place among the classes, or NaN for none."""
        codes, distinct = as_text(cells).str.strip().factorize()
        places, known = np.full(len(distinct), np.nan), {k: i for i, k in enumerate(self.names)}
        for code, cell in enumerate(distinct.tolist()):
            if _FRACTION.fullmatch(cell) and not _WHOLE.fullmatch(cell):
                raise CellError(int((codes == code).argmax()), "is continuous, not a class")
            if cell not in _NO_LABEL:
                places[code] = known[_key(cell)]
        return np.asarray(places[codes])

    def spelt(self, codes: Floats) -> list[str]:
        names = [*self.names.values(), ""]
        return [names[code] for code in np.nan_to_num(codes, nan=-1).astype(int).ravel()]


def _filled(cells: pd.Series) -> pd.Series:
    return (text := as_text(cells).str.strip())[~text.isin(_NO_LABEL)]


def _shows_amounts(cells: pd.Series) -> bool:
    if holds_numbers(cells):
        return cells.dtype.kind != "b" and bool(cells.notna().any())
    return bool(_filled(cells).str.match(_LIKE_AN_AMOUNT.pattern).any())


def _key(cell: str) -> str:
    cell = cell.removeprefix("'")
    if whole := _WHOLE.fullmatch(cell):
        return str(int(whole[1]))
    return category(cell) or cell.casefold()
