"""A table's cells, with what it takes to say where one of them stands."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# As in warfast.pool.arrays, which would import torch.
Floats = NDArray[np.float64]
Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]

TEXT = pd.StringDtype("pyarrow")
_GAP_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-")
GAPS = {spell(word) for word in _GAP_WORDS for spell in (str.lower, str.upper, str.title)} | {"NaN"}


def plain(name: str) -> str:
    """The form in which two spellings of a name are compared. A header may begin as a comment."""
    words = unicodedata.normalize("NFKC", name).lstrip("'#%").replace("_", " ").casefold().split()
    return " ".join(words)


def as_text(cells: pd.Series) -> pd.Series:
    """Cells of any type, with "" for a gap."""
    return cells.astype(TEXT).fillna("")


class CellError(ValueError):
    """What is wrong with one cell of a column. `Sheet.locating` says where it is."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


@dataclass(frozen=True)
class Sheet:
    name: str
    cells: pd.DataFrame
    """Text as it was typed, unless the source has types of its own."""
    lines: Positions | None = None
    """Each row's line in the file, if it has lines."""
    decimal_comma: bool = False
    """Whether some number shows that a comma marks decimals here."""
    notes: list[str] = field(default_factory=list)
    """What the reader decided, for the user to check."""

    def __post_init__(self) -> None:
        for column in self.cells.columns[self.cells.columns.duplicated()]:
            raise ValueError(f"{self.name} has several columns named {column!r}: rename one")

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def get(self, name: str) -> str | None:
        """A column by its exact name, or else by its name in any letter case."""
        if name in self.cells:
            return name
        found = [column for column in self.columns if plain(column) == plain(name)]
        if len(found) > 1:
            raise ValueError(f"{self.name} has several columns named {name!r}: {', '.join(found)}")
        return found[0] if found else None

    def find(self, name: str) -> str:
        """A column by its name, or else by its number, from 1."""
        if column := self.get(name):
            return column
        if name.isdecimal() and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        known = ", ".join(self.columns[:40])
        raise ValueError(f"{self.name} has no column named {name!r}. Its columns: {known}")

    def place(self, row: int) -> str:
        where = f"row {row}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.name}, {where}"

    @contextmanager
    def locating(self, column: str, advice: str = "") -> Iterator[pd.Series]:
        """A column's cells. A `CellError` about them gains its file, line and column."""
        cells = self.cells[column]
        try:
            yield cells
        except CellError as error:
            cell = str(cells.iloc[error.row])[:60]
            message = f"{self.place(error.row)}, column {column!r}: {cell!r} {error}{advice}"
            raise ValueError(message) from None
