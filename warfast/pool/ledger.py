"""Which rows are labelled, pending or excluded. A change gives a new ledger."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from warfast import limits
from warfast.pool.arrays import (
    Floats,
    Mask,
    Positions,
    as_numbers,
    as_one_row,
    as_positions,
    check_index_order,
    column_names,
    contains,
    in_column_order,
)
from warfast.pool.classes import Classes, as_codes


def _no_rows() -> Positions:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Ledger:
    """Rows are ascending positions, so it takes no memory for the rest of the pool."""

    size: int
    labelled: Positions = field(default_factory=_no_rows)
    pending: Positions = field(default_factory=_no_rows)
    excluded: Positions = field(default_factory=_no_rows)
    labels: Floats = field(default_factory=lambda: np.empty((0, 1)))
    """The labelled rows x targets."""
    label_shape: tuple[int, ...] = ()
    """One row's label as the user gives it: a number, or a vector."""
    label_names: list[Any] | None = None
    classes: Classes | None = None
    """If labels are classes: all that were ever told. `labels` then holds places in this."""

    @classmethod
    def joined(cls, of_shards: list[Self]) -> Self:
        """The labels of several ledgers, in one."""
        ledger, *others = [each for each in of_shards if len(each.labelled)] or of_shards[:1]
        for other in others:
            if other.label_names != ledger.label_names:
                raise ValueError("the shards of y must have the same columns")
            ledger = ledger.tell(other.labelled, other._as_given(other.labels))
        return ledger

    @cached_property
    def taken(self) -> Positions:
        return _union(self.labelled, self.pending)

    @cached_property
    def closed(self) -> Positions:
        """The rows that may not be picked."""
        return _union(self.taken, self.excluded)

    @cached_property
    def present_classes(self) -> NDArray[Any]:
        """Those that some row has now, in ascending order."""
        return np.unique(self._as_given(np.unique(self.labels)).tolist() if self.classes else [])

    @cached_property
    def targets(self) -> Floats:
        """What a model learns: the labels, or an indicator for each of the present classes."""
        if self.classes is None:
            return self.labels
        places = [self.classes.index(name) for name in self.present_classes.tolist()]
        return np.asarray(self.labels == places, np.float64)

    def tell(self, rows: Any, labels: Any, overwrite: bool = False) -> Self:
        if isinstance(rows, set):
            raise TypeError("rows must be a list in the labels' order, and a set has no order")
        positions = as_positions(rows, self.size)
        labels = as_one_row(labels) if np.ndim(rows) == 0 else labels
        check_index_order(positions, labels)
        book, given = self._read(labels, len(positions))
        return book._record(positions, given, column_names(labels), overwrite)

    def tell_all(self, labels: Any, start: int, count: int) -> Self:
        """Labels for `count` rows from `start` on, most of which may be missing."""
        book, given = self._read(labels, count)
        missing = np.isnan(given)
        rows = np.flatnonzero(~(missing if given.ndim == 1 else missing.all(1)))
        return book._record(start + rows, given[rows], column_names(labels), False)

    def reserve(self, rows: Any) -> Self:
        positions = as_positions(rows, self.size)
        self._refuse_labelled(positions, "so it cannot be pending")
        return replace(self, pending=_union(self.pending, _without(positions, self.excluded)))

    def release(self, rows: Any) -> Self:
        positions = as_positions(rows, self.size)
        advice = "so it cannot be released. To withdraw its label, tell NaN with overwrite=True"
        self._refuse_labelled(positions, advice)
        return replace(self, pending=_without(self.pending, np.sort(positions)))

    def exclude(self, rows: Any) -> Self:
        excluded = _union(self.excluded, as_positions(rows, self.size))
        return replace(self, excluded=excluded, pending=_without(self.pending, excluded))

    def has_labels_of(self, other: "Ledger") -> bool:
        same_rows = np.array_equal(self.labelled, other.labelled)
        return same_rows and np.array_equal(self.labels, other.labels)

    def _read(self, labels: Any, count: int) -> tuple[Self, Any]:
        """The labels as numbers, and this ledger with any new classes."""
        if self.classes is None:
            book, given = self, _as_amounts(in_column_order(labels, self.label_names, "labels"))
        else:
            given, classes = as_codes(labels, self.classes)
            book = replace(self, classes=classes)
        if given.ndim not in (1, 2) or len(given) != count or 0 in given.shape[1:]:
            raise ValueError(
                f"labels must have the shape ({count},) or ({count}, targets), "
                f"one for each row, not {given.shape}"
            )
        limits.check(
            max(given.shape[1:], default=1), limits.TARGETS, "targets", "reduce them first"
        )
        return book, given

    def _as_given(self, labels: Floats) -> NDArray[Any]:
        if self.classes is None:
            return labels
        return np.array([*self.classes, None], object).take(
            np.nan_to_num(labels, nan=-1).astype(int)
        )

    def _record(
        self, positions: Positions, given: Any, names: list[Any] | None, overwrite: bool
    ) -> Self:
        values = np.array(given if given.ndim == 2 else given[:, None], dtype=np.float64)
        known, book = _known_rows(positions, values), self
        if not known.any():
            values = np.full((len(values), self.labels.shape[1]), np.nan)
        elif not len(self.labelled):
            book = replace(self, labels=values[:0], label_shape=given.shape[1:], label_names=names)
        elif values.shape[1] != self.labels.shape[1]:
            raise ValueError(
                f"labels have {values.shape[1]} column(s), but earlier labels have "
                f"{self.labels.shape[1]}"
            )

        told, first, group = np.unique(positions, return_index=True, return_inverse=True)
        self._refuse_change(
            positions, values[first[group]], values, "is given twice, as {} and as {}"
        )
        values, known, again = values[first], known[first], contains(told, self.labelled)
        if not overwrite:
            advice = "is already labelled {}, not {}. Pass overwrite=True to correct it"
            new = values[contains(self.labelled, told)]
            self._refuse_change(self.labelled[again], book.labels[again], new, advice)

        labelled = np.concatenate([self.labelled[~again], told[known]])
        labels, order = np.concatenate([book.labels[~again], values[known]]), labelled.argsort()
        pending = _without(self.pending, told)
        return replace(book, labelled=labelled[order], labels=labels[order], pending=pending)

    def _refuse_change(self, positions: Positions, old: Floats, new: Floats, message: str) -> None:
        differs = ((old != new) & ~(np.isnan(old) & np.isnan(new))).any(1)
        for index in np.flatnonzero(differs)[:1]:
            both = (self._as_given(each[index]).squeeze() for each in (old, new))
            raise ValueError(f"row {positions[index]} {message.format(*both)}")

    def _refuse_labelled(self, positions: Positions, reason: str) -> None:
        for row in positions[contains(self.labelled, positions)][:1]:
            raise ValueError(f"row {row} is labelled, {reason}")


def _union(a: Positions, b: Positions) -> Positions:
    """Unlike np.union1d, this takes linear time on runs that are in order."""
    both = np.concatenate([a, b])
    both.sort(kind="stable")
    return both[np.append(True, both[1:] != both[:-1])] if len(both) else both


def _without(positions: Positions, ascending: Positions) -> Positions:
    return positions[~contains(ascending, positions)]


def _known_rows(positions: Positions, values: Floats) -> Mask:
    if (infinite := np.isinf(values).any(1)).any():
        raise ValueError(f"the label of row {positions[infinite][0]} is infinite")
    missing = np.isnan(values)
    if (partial := missing.any(1) & ~missing.all(1)).any():
        raise ValueError(
            f"row {positions[partial][0]} has only some of its {values.shape[1]} targets: "
            "give all or none"
        )
    return np.asarray(~missing.any(1))


def _as_amounts(labels: Any) -> NDArray[Any]:
    try:
        return as_numbers(labels, "labels")
    except ValueError as error:
        error.add_note("If the labels are classes, use strategy='waal'.")
        raise
