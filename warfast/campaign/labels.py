"""What a target's cells say. Only this file knows that a label is a number."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warfast.tables.numbers import holds_numbers, read_numbers
from warfast.tables.sheet import Floats, Mask, Positions, Sheet, as_text

_SKIP = [word + end for word in ("skip", "Skip", "SKIP") for end in ("", ".")]


class Entries(NamedTuple):
    """The target cells of one file."""

    sheet: Sheet
    rows: Positions
    """Each line's row in the pool."""
    values: Floats
    """Lines x targets, with NaN where there is no label."""
    skipped: Mask


def read_entries(sheet: Sheet, rows: Positions, targets: list[str]) -> Entries:
    values, skipped = np.full((len(sheet), len(targets)), np.nan), np.zeros(len(sheet), bool)
    for index, column in enumerate(map(sheet.get, targets)):
        if column is None:
            continue
        with sheet.locating(column, ". For a failed measurement, write skip") as cells:
            if not holds_numbers(cells):
                skips = as_text(cells).isin(_SKIP).to_numpy(bool)
                cells, skipped = as_text(cells).mask(skips, ""), skipped | skips
            values[:, index] = read_numbers(cells, sheet.decimal_comma)
    return Entries(sheet, rows, values, skipped)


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
                elif abs(value - values[row, target]) > 1e-14 * abs(
                    value
                ):  # a spreadsheet's digits
                    raise ValueError(
                        f"two labels for {targets[target]!r} of row {row} conflict: "
                        f"{values[row, target]:.15g} in {_source([pool, *batches], row, target)} "
                        f"and {value:.15g} in {batch.sheet.place(line)}. Correct or clear one"
                    )
        labelled = np.asarray(~np.isnan(values).any(1))
        return cls(values, stages, labelled, asked & ~labelled & ~skipped, skipped & ~labelled)


def _source(files: list[Entries], row: int, target: int) -> str:
    return next(
        file.sheet.place(int(line))
        for file in files
        for line in np.flatnonzero((file.rows == row) & ~np.isnan(file.values[:, target]))
    )
