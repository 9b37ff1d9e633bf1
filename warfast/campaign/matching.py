"""Finds the pool's row for each line of a batch, whatever a spreadsheet has done to the file."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd
from dateutil import parser

from warfast.campaign.candidates import Candidates
from warfast.pool.arrays import Positions
from warfast.tables.columns import ID, Dates, LeftOut, category
from warfast.tables.dates import read_dates
from warfast.tables.numbers import read_numbers, readings
from warfast.tables.sheet import CellError, Sheet, as_text

ROW, WHY = "row", "why"
_FULL_DIGITS = 5  # a spreadsheet leaves this many or more, unless it is told to round
_LAST_DIGIT = Decimal("1e-14")  # it keeps 15


def name_in_batch(column: str) -> str:
    """A pool may have a column of its own named "row"."""
    return f"{column} (pool)" if column.casefold() in (ROW, WHY) else column


class Matcher:
    def __init__(self, pool: Candidates) -> None:
        self._pool = pool
        # Notes may be edited on either side. Inputs and ids say which row it is.
        self._telling = [
            name
            for name, column in pool.columns.items()
            if column == ID or not isinstance(column, LeftOut)
        ]
        self._keys = _unique_keys(pool.sheet, pool.key) if pool.key else None

    def rows(self, batch: Sheet) -> Positions:
        """Raises if any line is not what the pool has in its row."""
        pool = self._pool
        shared = {name: batch.get(name_in_batch(name)) for name in self._telling}
        if not any(shared.values()):
            raise ValueError(
                f"{batch.name} has none of the columns that tell the pool's rows apart"
            )
        rows = self._claimed_rows(batch, shared[pool.key] if pool.key else None)
        for name, column in shared.items():
            if column is None:
                continue
            written, original = as_text(batch.cells[column]), pool.sheet.cells[name].iloc[rows]
            for line in self._differing(name, written, original):
                raise ValueError(
                    f"{batch.place(line)} has {name} = {written.iloc[line]!r}, but the pool's row "
                    f"{rows[line]} ({pool.sheet.place(rows[line])}) has "
                    f"{as_text(original).iloc[line]!r}. {self._advice}"
                )
        return rows

    @cached_property
    def _advice(self) -> str:
        if self._pool.key:
            return "Make the two agree, or delete the line"
        return (
            "If the pool was re-sorted, restore its order or name a key column with --id. "
            "If a cell was edited, make the two agree"
        )

    def _claimed_rows(self, batch: Sheet, key: str | None) -> Positions:
        """By id where the pool has it, and otherwise by position."""
        with batch.locating(batch.find(ROW)) as cells:
            rows = read_numbers(cells, batch.decimal_comma)
            if self._keys is not None and key is not None:
                by_key = self._keys.get_indexer(_as_keys(batch.cells[key]))
                rows = np.where(by_key >= 0, by_key, rows)
            size = len(self._pool.sheet)
            if (wrong := ~((rows >= 0) & (rows < size) & (rows % 1 == 0))).any():
                raise CellError(int(wrong.argmax()), f"is not one of the pool's {size:,} rows")
        return rows.astype(np.int64)

    def _differing(self, name: str, written: pd.Series, original: pd.Series) -> Iterator[int]:
        cells, originals = written.tolist(), as_text(original).tolist()
        if cells == originals:
            return
        column, rounding = self._pool.columns[name], _Rounding(cells)
        dates = read_dates(original, column.date_format) if isinstance(column, Dates) else None
        for line, (cell, was) in enumerate(zip(cells, originals, strict=True)):
            if not (
                category(cell.removeprefix("'")) == category(was.removeprefix("'"))
                or rounding.explains(cell, was)
                or (dates is not None and _same_time(cell, dates[line]))
            ):
                yield line


def _as_keys(cells: pd.Series) -> pd.Series:
    """A spreadsheet makes 7 of 007 and of 7.0."""
    return as_text(cells).str.lstrip("'0").str.removesuffix(".0")


def _unique_keys(sheet: Sheet, key: str) -> pd.Index:
    with sheet.locating(key, ": each row needs an id of its own") as cells:
        if (empty := (as_text(cells) == "").to_numpy(bool)).any():
            raise CellError(int(empty.argmax()), "is empty")
        keys = pd.Index(_as_keys(cells))
        if not keys.is_unique:
            raise CellError(int(keys.duplicated().argmax()), "comes twice")
    return keys


class _Rounding:
    """How coarse a column's numbers are. 2 may stand for 2.3, but not in a column that has 1.25."""

    def __init__(self, cells: list[str]) -> None:
        numbers = list(filter(None, map(readings, cells)))
        self._finest = {}
        for mark in ".," if numbers else "":
            shown = [_precision(each.get(mark, min(each.values()))) for each in numbers]
            self._finest[mark] = min(place for place, _ in shown), max(count for _, count in shown)

    def explains(self, cell: str, original: str) -> bool:
        return any(
            abs(number - was) <= self._slack(mark, number, was)
            for mark, number in readings(cell).items()
            for was in readings(original).values()
        )

    def _slack(self, mark: str, number: Decimal, original: Decimal) -> Decimal:
        """To so many decimals or to so many digits. The pool may have been saved again, too."""
        place, digits = self._finest[mark]
        places = [place, number.adjusted() + 1 - digits] if number else [place]
        places += [p for p, d in map(_precision, (number, original)) if d >= _FULL_DIGITS]
        return Decimal("0.5").scaleb(max(places)) + _LAST_DIGIT * abs(original)


def _precision(number: Decimal) -> tuple[int, int]:
    """The power of ten of its last digit, and how many digits it has."""
    _, digits, place = number.as_tuple()
    return int(place), len(digits)


def _same_time(cell: str, original: pd.Timestamp) -> bool:
    """In any spelling, and with or without the time or its seconds."""
    if pd.isna(original):
        return False
    for day_first in (False, True):
        with suppress(ValueError, OverflowError):
            default = original.to_pydatetime(warn=False)
            time = pd.Timestamp(
                parser.parse(cell, default=default, dayfirst=day_first, ignoretz=True)
            )
            if abs(time - original) < pd.Timedelta(minutes=1):
                return True
    return False
