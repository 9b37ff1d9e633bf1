"""Labels that are classes: text, or whole numbers."""

import numbers
import sys
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from warfast import limits
from warfast.pool.arrays import as_numbers, is_npy_path

Classes = tuple[Any, ...]


def as_codes(labels: Any, classes: Classes) -> tuple[NDArray[np.float32], Classes]:
    """Each label's place among the classes, or NaN for none, and the classes with any new ones."""
    if isinstance(labels, torch.Tensor) or is_npy_path(labels):
        labels = as_numbers(labels, "labels")
    elif isinstance(labels, np.ma.MaskedArray):
        labels = labels.tolist()
    # Left to itself, NumPy makes the text "nan" of a gap among words, and floats of numbers.
    array = np.asarray(labels if isinstance(labels, np.ndarray) else _as_objects(labels))
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"labels must be one class for each row, but have the shape {array.shape}")
    known = ~_missing(array)
    given, places = array[known].tolist(), {name: place for place, name in enumerate(classes)}
    for label in dict.fromkeys(given):
        places.setdefault(_as_class(label), len(places))
    limits.check(len(places), limits.TARGETS, "classes", "if they are amounts, use strategy='war'")
    if len(kinds := {isinstance(name, str): name for name in places}) > 1:
        raise ValueError(f"classes must be all text or all numbers, not {tuple(kinds.values())}")
    codes = np.full(len(array), np.nan, np.float32)
    codes[known] = [places[label] for label in given]
    return codes, tuple(places)


def _as_objects(labels: Any) -> Any:
    return labels.astype(object) if hasattr(labels, "astype") else np.array(labels, object)


def _missing(array: NDArray[Any]) -> NDArray[np.bool_]:
    if pandas := sys.modules.get("pandas"):  # without it, there is no pandas.NA to meet
        array = np.where(gaps := pandas.isna(array), array.dtype.type(), array)
    else:
        gaps = (array != array) | np.equal(array, np.array(None))
    return np.asarray(gaps | (array == "") if array.dtype.kind in "OUT" else gaps)


def _as_class(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str | bool):
        return label
    if not isinstance(label, numbers.Real):
        raise TypeError(f"a class must be text or a whole number, not {label!r}")
    if not float(label).is_integer():
        raise ValueError(
            f"the label {label} is continuous, but this model learns classes (text or whole "
            "numbers). For regression, use strategy='war'"
        )
    return int(label)  # type: ignore[call-overload]
