"""What a target's cells say."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warfast.campaign.classes import SKIP, Classes
from warfast.tables.numbers import holds_numbers, read_numbers
from warfast.tables.sheet import Floats, Mask, Positions, Sheet, as_text

_SPREADSHEET_ROUNDING = 1e-14


class Entries(NamedTuple):
    """The target cells of one file."""

    sheet: Sheet
    rows: Positions
    """Each line's row in the pool."""
    values: Floats
    """Lines x targets, with NaN where there is no label."""
    skipped: Mask
    classes: Classes | None = None
    """If the values are places among these."""


def read_entries(
    sheet: Sheet, rows: Positions, targets: list[str], classes: Classes | None
) -> Entries:
    advice = ". For a failed measurement, write skip; for classes, pass --classes"
    values, skipped = np.full((len(sheet), len(targets)), np.nan), np.zeros(len(sheet), bool)
    for index, column in enumerate(map(sheet.get, targets)):
        if column is None:
            continue
        with sheet.locating(column, "" if classes else advice) as cells:
            if not holds_numbers(cells):
                skips = as_text(cells).isin(SKIP).to_numpy(bool)
                cells, skipped = as_text(cells).mask(skips, ""), skipped | skips
            values[:, index] = (
                classes.codes(cells) if classes else read_numbers(cells, sheet.decimal_comma)
            )
    return Entries(sheet, rows, values, skipped, classes)


def refuse_mixed_percentages(files: list[Entries], targets: list[str]) -> None:
    """76% is 0.76, so a bare 87 beside it is a hundred times too large."""
    for index, target in enumerate(targets):
        marked, bare = list[str](), list[str]()
        for file in files:
            if column := file.sheet.get(target):
                lines = np.flatnonzero(~np.isnan(file.values[:, index]))
                percent = (
                    as_text(file.sheet.cells[column].iloc[lines]).str.endswith("%").to_numpy(bool)
                )
                marked += map(file.sheet.place, lines[percent][:1])
                bare += map(
                    file.sheet.place, lines[~percent & (abs(file.values[lines, index]) > 1)][:1]
                )
        if marked and bare and not files[0].classes:
            raise ValueError(
                f"{target!r} has a % in {marked[0]}, but none in {bare[0]}: write all in one way"
            )


@dataclass(frozen=True)
class Labels:
    """What all the files say about each row of the pool."""

    values: Floats
    """Rows x targets, with NaN where there is no label."""
    stages: Positions
    """For a labelled row, the position among the files of the one that completed it."""
    labelled: Mask
    pending: Mask
    skipped: Mask
    classes: Classes | None

    @classmethod
    def merge(cls, pool: Entries, batches: list[Entries], targets: list[str]) -> "Labels":
        values, skipped = pool.values.copy(), pool.skipped.copy()
        stages, asked = np.zeros(len(values), np.int64), np.zeros(len(values), bool)
        for stage, batch in enumerate(batches, 1):
            asked[batch.rows] = True
            skipped[batch.rows[batch.skipped]] = True
            for line, target in np.argwhere(~np.isnan(batch.values)):
                row, value = batch.rows[line], batch.values[line, target]
                if np.isnan(values[row, target]):
                    values[row, target], stages[row] = value, stage
                elif abs(value - values[row, target]) > _SPREADSHEET_ROUNDING * abs(value):
                    both = np.array([values[row, target], value])
                    old, new = (
                        pool.classes.spelt(both) if pool.classes else map("{:.15g}".format, both)
                    )
                    raise ValueError(
                        f"two labels for {targets[target]!r} of row {row} conflict: "
                        f"{old} in {_source([pool, *batches], row, target)} "
                        f"and {new} in {batch.sheet.place(line)}. Correct or clear one"
                    )
        labelled = np.asarray(~np.isnan(values).any(1))
        pending = asked & ~labelled & ~skipped
        return cls(values, stages, labelled, pending, skipped & ~labelled, pool.classes)


def _source(files: list[Entries], row: int, target: int) -> str:
    return next(
        file.sheet.place(int(line))
        for file in files
        for line in np.flatnonzero((file.rows == row) & ~np.isnan(file.values[:, target]))
    )
