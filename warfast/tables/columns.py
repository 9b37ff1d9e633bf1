"""What a column holds, and the features that it gives."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from warfast.tables.dates import read_dates
from warfast.tables.numbers import read_numbers
from warfast.tables.sheet import GAPS, Floats, as_text

Features = list[NDArray[Any]]

_YEAR = 365.2425


@dataclass(frozen=True)
class Filling:
    """A gap takes the median, and an indicator lets the model treat it differently."""

    median: float
    gaps: int

    @classmethod
    def of(cls, values: Floats) -> Self:
        known = values[~np.isnan(values)]
        return cls(float(np.median(known[:: len(known) // 10_000 + 1])), len(values) - len(known))

    def __call__(self, values: Floats) -> Floats:
        return np.where(gaps, self.median, values) if (gaps := np.isnan(values)).any() else values

    def indicator(self, values: Floats) -> Features:
        return [np.isnan(values)] if self.gaps else []

    def __str__(self) -> str:
        return f", {self.gaps:,} missing" if self.gaps else ""


@dataclass(frozen=True)
class Numbers:
    filling: Filling
    decimal_comma: bool

    def features(self, cells: pd.Series) -> Features:
        return self.of_values(read_numbers(cells, self.decimal_comma))

    def of_values(self, values: Floats) -> Features:
        return [self.filling(values), *self.filling.indicator(values)]

    def __str__(self) -> str:
        return f"numbers{self.filling}"


@dataclass(frozen=True)
class Dates:
    """The moment itself, and its place in the year, the week and the day."""

    date_format: str | None
    filling: Filling

    def features(self, cells: pd.Series) -> Features:
        return self.of_values(as_days(read_dates(cells, self.date_format)))

    def of_values(self, days: Floats) -> Features:
        filled = self.filling(days)
        whole = np.floor(filled)
        weekday = (whole.astype(np.int64) + 3) % 7  # 1970 began on a Thursday
        season = filled - _YEAR * np.floor(filled / _YEAR)
        return [filled, season, weekday, filled - whole, *self.filling.indicator(days)]

    def __str__(self) -> str:
        return f"dates{self.filling}"


def as_days(dates: pd.DatetimeIndex) -> Floats:
    """Since 1970."""
    return np.asarray((dates.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D"))


@dataclass(frozen=True)
class Categories:
    """An indicator for each. A gap is a category too, and one that is new has no indicator."""

    names: tuple[str, ...]
    most_features: int

    def features(self, cells: pd.Series) -> Features:
        codes, distinct = as_text(cells).factorize()
        places = pd.Index(self.names).get_indexer([category(cell) for cell in distinct.tolist()])
        return list(self._patterns()[:, places].take(codes, axis=1))

    def _patterns(self) -> NDArray[Any]:
        """Features x categories, and last the pattern of an unknown one."""
        count = len(self.names)
        if count == 2:
            return np.array([[0, 1, 0.5]])
        if count <= self.most_features:
            return np.eye(count, count + 1, dtype=bool)
        # Random patterns are about as far apart as indicators, and there need not be as many.
        patterns = np.random.default_rng(0).random((self.most_features, count + 1)) < 0.5
        patterns[:, -1] = False
        return patterns

    def __str__(self) -> str:
        gaps = "" in self.names
        return f"{len(self.names) - gaps:,} categories{', some missing' * gaps}"


def category(cell: str) -> str:
    """Words are the same in any letter case. Symbols are not: Co and CO, or Aa and AA."""
    text = unicodedata.normalize("NFKC", cell).strip()
    if text in GAPS:
        return ""
    word = text.rstrip(".").casefold()
    return word if re.fullmatch(r"\D{3,}|no|ok", word) else text


@dataclass(frozen=True)
class LeftOut:
    reason: str

    def features(self, cells: pd.Series) -> Features:
        return []

    def __str__(self) -> str:
        return f"left out: {self.reason}"


ID, FREE_TEXT = LeftOut("an id"), LeftOut("free text")
EMPTY, CONSTANT, UNNAMED = LeftOut("empty"), LeftOut("constant"), LeftOut("no name")

Column = Numbers | Dates | Categories | LeftOut
