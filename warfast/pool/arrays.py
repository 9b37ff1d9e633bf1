"""Turns what users pass into checked NumPy arrays, and never writes to it."""

import os
import sys
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]


def is_npy_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and str(value).lower().endswith(".npy")


def as_numbers(values: Any, name: str) -> NDArray[Any]:
    """An array of real numbers, not copied if it is one. Missing values become NaN."""
    if is_npy_path(values):
        try:
            values = np.lib.format.open_memmap(values, "r")
        except ValueError as error:
            raise ValueError(f"{values} is not a whole .npy file of numbers: {error}") from error
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        values = values.float() if values.dtype == torch.bfloat16 else values
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.nan, values.data)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of equal length") from error
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind not in "OUS" or (array.ndim == 0 and array.item() is not None):
        found = f"{array.dtype} values" if array.ndim else type(values).__name__
        raise TypeError(f"{name} must be an array of real numbers, not {found}")
    return _convert_objects(array, name, column_names(values))


def _convert_objects(array: NDArray[Any], name: str, names: list[Any] | None) -> Floats:
    if pandas := sys.modules.get("pandas"):  # without it, there is no pandas.NA to meet
        array = np.where(pandas.isna(array), np.nan, array.astype(object))
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError):
        for place, cell in np.ndenumerate(array):
            try:
                float(np.nan if cell is None else cell)
            except (TypeError, ValueError):
                message = f"{name} has {str(cell)!r} in {describe_cell(place, names)}: not a number"
                raise ValueError(message) from None
        raise


def describe_cell(place: tuple[int, ...], names: list[Any] | None) -> str:
    if len(place) == 1:
        return f"row {place[0]}"
    return f"row {place[0]}, column {repr(names[place[1]]) if names else place[1]}"


def column_names(values: Any) -> list[Any] | None:
    """A data frame's column names."""
    return list(values.columns) if hasattr(values, "columns") else None


def as_one_row(values: Any) -> Any:
    """One row's labels as a table. A pandas Series gives its index as the column names."""
    if hasattr(values, "to_frame") and len(values) > 1:
        return values.to_frame().T
    return values[None] if isinstance(values, torch.Tensor) else [values]


def in_column_order(values: Any, names: list[Any] | None, name: str) -> Any:
    """A data frame cut down to `names`, in order. Anything else goes by position."""
    found = column_names(values)
    if names is None or found is None or found == names:
        return values
    if not set(found) >= set(names) or not hasattr(values, "__getitem__"):
        raise ValueError(f"{name} must have the columns {names}, but has {found}")
    return values[names]


def check_index_order(positions: Positions, labels: Any) -> None:
    """An index of 0, 1, 2… says nothing, as pandas gives that by default."""
    if not hasattr(labels, "iloc") or labels.index.dtype.kind not in "iu":
        return
    index = labels.index.to_numpy()
    reordered = np.array_equal(np.sort(index), np.sort(positions)) and (index != positions).any()
    if reordered and index.max() >= len(index):
        raise ValueError(
            "the labels' index has these rows in another order, and labels go by position. "
            "Pass labels.loc[rows]"
        )


def check_same_order(X: Any, y: Any) -> None:
    if not (hasattr(X, "iloc") and hasattr(y, "iloc")) or X.index.equals(y.index):
        return
    if X.index.sort_values().equals(y.index.sort_values()):
        raise ValueError(
            "the values for X have its index in a different order, and rows go by position. "
            "Pass them as .loc[X.index], or as .to_numpy() if the positions are right"
        )


def fixed_sample(size: int, count: int) -> Positions:
    """Up to `count` random positions in ascending order, always the same ones."""
    if count >= size:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, count, replace=False))


def contains(ascending: Positions, positions: Positions) -> Mask:
    """Which of the positions are in an ascending array."""
    if not len(ascending):
        return np.zeros(len(positions), bool)
    return np.asarray(ascending.take(ascending.searchsorted(positions), mode="clip") == positions)


def as_positions(rows: Any, pool_size: int) -> Positions:
    """Positions in a pool, as a vector."""
    array = np.atleast_1d(as_numbers(list(rows) if isinstance(rows, set) else rows, "rows"))
    if array.ndim != 1:
        raise ValueError(f"rows must be a list of positions, but has the shape {array.shape}")
    if array.size and array.dtype.kind not in "iu":
        hint = ". For a mask, use np.flatnonzero" if array.dtype.kind == "b" else ""
        raise TypeError(f"rows must be integer positions, not {array.dtype} values{hint}")
    outside = (array < 0) | (array >= pool_size)
    if outside.any():
        raise ValueError(
            f"row {array[outside][0]} is out of range: the pool's rows are 0 to {pool_size - 1}"
        )
    return array.astype(np.int64)
