"""Turns a table into features: the same way for every command, and for data frames."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from warfast.tables.columns import ID, Column, Features, Numbers
from warfast.tables.recognising import counts_the_rows, recognise
from warfast.tables.sheet import Floats, Sheet

_SAMPLE_ROWS = 10_000


@dataclass(frozen=True)
class Encoder:
    columns: dict[str, Column]

    @classmethod
    def fit(
        cls, sheet: Sheet, names: Iterable[str], keep: Collection[str] = (), advice: str = ""
    ) -> tuple[Self, Floats]:
        """An encoder for these columns of the sheet, and the sheet's features.

        Args:
            keep: Columns to use even if they look like ids, or mix words with numbers.
            advice: Ends the message about a bad cell, with the column's name for {0}.
        """
        if not len(sheet):
            raise ValueError(f"{sheet.name} has no rows")
        columns, features = {}, {}
        for name in names:
            with sheet.locating(name, advice.format(name)) as cells:
                found = recognise(str(name), cells, sheet.decimal_comma, name in keep)
            columns[name], features[name] = found
        for name, column in columns.items():
            if isinstance(column, Numbers) and name not in keep and _is_row_number(name, features):
                columns[name], features[name] = ID, []
        if not any(features.values()):
            found_in = "; ".join(f"{name}: {column}" for name, column in columns.items())
            raise ValueError(f"{sheet.name} has no column to predict from ({found_in})")
        return cls(columns), _stacked(features.values())

    def __call__(self, sheet: Sheet) -> Floats:
        """The features of other rows that have the same columns."""
        features = []
        for name, column in self.columns.items():
            with sheet.locating(name) as cells:
                features.append(column.features(cells))
        return _stacked(features)


def _is_row_number(name: str, features: dict[str, Features]) -> bool:
    """A sweep from 1 to n counts the rows too, but there the other columns repeat themselves."""
    if not counts_the_rows(np.asarray(features[name][0], np.float64)):
        return False
    others = [f[:_SAMPLE_ROWS] for other in features if other != name for f in features[other]]
    return bool(others) and pd.DataFrame(np.transpose(others)).duplicated().mean() < 0.1


def _stacked(features: Iterable[Features]) -> Floats:
    return np.array([feature for column in features for feature in column], np.float64).T
