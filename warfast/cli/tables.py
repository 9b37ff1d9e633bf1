"""Turns a user's table into a problem: numbers as they are, and categories as indicators."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from warfast.cli.sheet import Sheet, plain, read_sheet
from warfast.pool.arrays import Floats
from warfast.pool.scaling import Scaling
from warfast.simulation import Problem

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-"}
_MOST_CATEGORIES = 100
# A comma in 1,234 may mark thousands. In any other number it can only be a decimal comma.
_DECIMAL_COMMA = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+([eE][-+]?\d+)?")
_NUMBER_LIKE = re.compile(r"\W*\d[\d\W]*")
_SWAP_MARKS = str.maketrans(",.", ".,")


def read_problem(
    path: Path, targets: list[str], ignore: list[str], note: Callable[[str], None]
) -> Problem:
    """`note` is told of everything that is not used as it stands."""
    sheet = read_sheet(path, targets[0] if targets else None)
    outputs = list(dict.fromkeys(map(sheet.find, targets)))
    left_out = {*outputs, *map(sheet.find, ignore)}
    # By name, so that the order of the file's columns does not change the result.
    others = sorted(set(range(len(sheet.names))) - left_out, key=lambda i: plain(sheet.names[i]))
    cells = (cell for index in outputs + others for cell in sheet.columns[index])
    commas = next((cell for cell in cells if "," in cell and _DECIMAL_COMMA.fullmatch(cell)), "")

    labels = np.column_stack([_read_column(sheet, index, commas) for index in outputs])
    features = []
    for index in others:
        name = sheet.names[index]
        if not name:
            note(f"column {index + 1}: left out, as it has no name")
        elif len(set(sheet.columns[index])) == 1 or _MISSING.issuperset(
            map(str.casefold, sheet.columns[index])
        ):
            note(f"{name}: left out, as it is empty or constant")
        else:
            features.append(values := _read_column(sheet, index, commas, as_input=True))
            if values.ndim == 2:
                note(f"{name}: read as {values.shape[1]} categories")
    if not features:
        raise ValueError(f"{path} has no column left to predict from")

    inputs = np.column_stack(features)
    gaps = np.isnan(inputs).any(1) | np.isnan(labels).any(1)
    if gaps.all():
        raise ValueError(f"{path} has no row without a missing number")
    if gaps.any():
        line = sheet.lines[gaps.argmax()]
        note(f"{gaps.sum():,} row(s) left out for a missing number, the first on line {line}")
    inputs, labels = inputs[~gaps], labels[~gaps]

    unit = ", ".join(sheet.names[index] for index in outputs)
    if len(outputs) > 1:
        deviations = Scaling.standard(labels).unit
        labels = labels / np.where(deviations > 0, deviations, 1)
        unit += ", in standard deviations"
    return Problem(path.name, unit, inputs, labels.__getitem__)


def _read_column(sheet: Sheet, index: int, commas: str, as_input: bool = False) -> Floats:
    """A vector with NaN for the gaps or, for an input made of words, rows x categories.

    `commas` is a cell that shows that the file uses decimal commas, if there is one.
    """
    cells, name = sheet.columns[index], sheet.names[index]
    numbers = {cell: _number(cell, commas) for cell in set(cells)}
    words = [row for row, cell in enumerate(cells) if numbers[cell] is None]
    values = np.array([numbers[cell] for cell in cells], dtype=float)
    if not words:
        return values

    problem = "is not a number" + (f" with a decimal comma, as {commas!r} is" if commas else "")
    if as_input and 2 * sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in numbers) < len(numbers):
        categories, codes = np.unique([plain(c).rstrip(".") for c in cells], return_inverse=True)
        if len(categories) <= min(_MOST_CATEGORIES, len(cells) / 2):
            return np.eye(len(categories))[codes]
        problem += f", and {len(categories):,} different values are too many for categories"
    advice = f". Correct it, or pass --ignore {name!r}" if as_input else ""
    raise ValueError(
        f"{sheet.path}, line {sheet.lines[words[0]]}, column {name!r}: "
        f"{cells[words[0]][:60]!r} {problem}{advice}"
    )


def _number(cell: str, commas: str) -> float | None:
    """NaN for a gap, and None for anything that is not a finite number."""
    if cell.casefold() in _MISSING:
        return np.nan
    try:
        value = float(plain(cell).translate(_SWAP_MARKS) if commas else plain(cell))
    except ValueError:
        return None
    return value if abs(value) < np.inf and "_" not in cell else None
