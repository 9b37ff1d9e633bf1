"""Which rows are labelled, pending or excluded. A call that raises changes nothing."""

from typing import Any

import numpy as np

from warfast.pool.arrays import (
    Floats,
    Mask,
    Positions,
    as_numbers,
    as_one_row,
    as_positions,
    column_names,
    in_column_order,
)


class Ledger:
    def __init__(self, size: int) -> None:
        self.size = size
        self.labelled, self.pending, self.excluded = np.zeros((3, size), bool)
        self._labels: Floats = np.empty((size, 0))
        self._names: list[Any] | None = None
        self.label_shape: tuple[int, ...] = ()
        """One row's label as the user gives it: a number, or a vector."""

    @property
    def labels(self) -> Floats:
        """The labelled rows x targets, in the pool's order."""
        return self._labels[self.labelled]

    @property
    def taken(self) -> Mask:
        return self.labelled | self.pending

    def tell(self, rows: Any, labels: Any, overwrite: bool = False) -> bool:
        """Record labels, and say whether any changed."""
        if isinstance(rows, set):
            raise TypeError("rows must be a list in the labels' order, and a set has no order")
        positions = as_positions(rows, self.size)
        labels = as_one_row(labels) if np.ndim(rows) == 0 else labels
        given = as_numbers(in_column_order(labels, self._names, "labels"), "labels")
        if given.ndim not in (1, 2) or len(given) != len(positions) or 0 in given.shape[1:]:
            raise ValueError(
                f"labels must have the shape ({len(positions)},) or ({len(positions)}, targets), "
                f"one for each row, not {given.shape}"
            )
        values = np.array(given if given.ndim == 2 else given[:, None], dtype=np.float64)
        known = _known_rows(positions, values)
        first_labels = not self.labelled.any()
        store = self._store_for(values.shape[1]) if known.any() else self._labels
        if not known.any():
            values = np.full((len(values), store.shape[1]), np.nan)

        _, first, group = np.unique(positions, return_index=True, return_inverse=True)
        _refuse_change(positions, values[first[group]], values, "is given twice, as {} and as {}")
        if not overwrite:
            old = self.labelled[positions]
            advice = "is already labelled {}, not {}. Pass overwrite=True to correct it"
            _refuse_change(positions[old], store[positions[old]], values[old], advice)

        changed = not np.array_equal(store[positions], values, equal_nan=True)
        if first_labels and known.any():
            self.label_shape, self._names = given.shape[1:], column_names(labels)
        store[positions] = values
        self._labels = store
        self.labelled[positions] = known
        self.pending[positions] = False
        return changed

    def release(self, rows: Any) -> None:
        positions = as_positions(rows, self.size)
        if (labelled := positions[self.labelled[positions]]).size:
            raise ValueError(
                f"row {labelled[0]} is labelled, so it cannot be released. "
                "To withdraw its label, tell NaN with overwrite=True"
            )
        self.pending[positions] = False

    def exclude(self, rows: Any) -> None:
        positions = as_positions(rows, self.size)
        self.excluded[positions] = True
        self.pending[positions] = False

    def _store_for(self, targets: int) -> Floats:
        if not self.labelled.any():
            return np.full((self.size, targets), np.nan)
        if targets != self._labels.shape[1]:
            raise ValueError(
                f"labels have {targets} column(s), but earlier labels have {self._labels.shape[1]}"
            )
        return self._labels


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


def _refuse_change(positions: Positions, old: Floats, new: Floats, message: str) -> None:
    differs = ((old != new) & ~(np.isnan(old) & np.isnan(new))).any(1)
    for index in np.flatnonzero(differs)[:1]:
        raise ValueError(
            f"row {positions[index]} {message.format(old[index].squeeze(), new[index].squeeze())}"
        )
