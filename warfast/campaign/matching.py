"""Finds the pool's row for each line of a batch, whatever a spreadsheet has done to the file."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd
from dateutil import parser

from warfast.campaign.candidates import Candidates
from warfast.pool.arrays import Floats, Positions
from warfast.tables.columns import ID, Dates, LeftOut, Numbers, category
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
        key = shared[pool.key] if pool.key else None
        rows, rounded = self._claimed_rows(batch, key), set[int]()
        written = {name: as_text(batch.cells[own]) for name, own in shared.items() if own}
        for name, cells in written.items():
            original = pool.sheet.cells[name].iloc[rows]
            for line in self._differing(name, cells, original, rounded):
                found = f"{batch.place(line)} has {name} = {cells.iloc[line]!r}"
                if name == pool.key:
                    raise ValueError(
                        f"{found}, which the pool lacks. Restore it, or delete the line"
                    )
                raise ValueError(
                    f"{found}, but the pool's row {rows[line]} ({pool.sheet.place(rows[line])}) "
                    f"has {as_text(original).iloc[line]!r}. {self._advice}"
                )
        for line in [] if key else sorted(rounded):
            for row in self._exact_matches(written, line, rows[line])[:1]:
                raise ValueError(
                    f"{batch.place(line)} names the pool's row {rows[line]}, but has the values of "
                    f"row {row} ({pool.sheet.place(row)}). {self._advice}"
                )
        return rows

    def _exact_matches(self, written: dict[str, pd.Series], line: int, claimed: int) -> Positions:
        """The rows that a line equals. 3 may be a rounded 2.5, but not if the pool has that 3."""
        cells, rows = self._pool.sheet.cells, np.arange(len(self._pool.sheet))
        for name in sorted(written, key=lambda name: name not in self._numbers):
            values = [float(value) for value in readings(written[name].iloc[line]).values()]
            if values and name in self._numbers:
                rows = rows[np.isin(self._numbers[name][rows], values)]
            else:
                texts = as_text(cells[name].iloc[np.append(claimed, rows)]).to_numpy()
                rows = rows[texts[1:] == texts[0]]
        return rows[:0] if claimed in rows else rows

    @cached_property
    def _numbers(self) -> dict[str, Floats]:
        return {
            name: read_numbers(self._pool.sheet.cells[name], column.decimal_comma)
            for name, column in self._pool.columns.items()
            if isinstance(column, Numbers)
        }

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
        by_key = np.full(len(batch), -1)
        if self._keys is not None and key is not None:
            by_key = self._keys.get_indexer(_as_keys(batch.cells[key]))
            if (by_key >= 0).all():
                return np.asarray(by_key, np.int64)
        with batch.locating(batch.find(ROW)) as cells:
            rows = np.where(by_key >= 0, by_key, read_numbers(cells, batch.decimal_comma))
            size = len(self._pool.sheet)
            if (wrong := ~((rows >= 0) & (rows < size) & (rows % 1 == 0))).any():
                raise CellError(int(wrong.argmax()), f"is not one of the pool's {size:,} rows")
        return rows.astype(np.int64)

    def _differing(
        self, name: str, written: pd.Series, original: pd.Series, rounded: set[int]
    ) -> Iterator[int]:
        """The lines that differ. Those that only rounding explains are added to `rounded`."""
        cells, originals = written.tolist(), as_text(original).tolist()
        if cells == originals:
            return
        column, rounding = self._pool.columns[name], _Rounding(cells)
        dates = read_dates(original, column.date_format) if isinstance(column, Dates) else None
        for line, (cell, was) in enumerate(zip(cells, originals, strict=True)):
            if category(cell.removeprefix("'")) == category(was.removeprefix("'")):
                continue
            if rounding.explains(cell, was):
                rounded.add(line)
            elif dates is None or not _same_time(cell, dates[line]):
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
