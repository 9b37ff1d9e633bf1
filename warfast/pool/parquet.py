"""Parquet files as one table of numbers, of which only a part is ever in memory."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warfast.pool.arrays import Positions

PathName = str | os.PathLike[str]

_BATCH_CELLS = 1 << 20


class ParquetFiles:
    """A pool, or rows to predict, on disk. Needed only to choose columns: a path serves otherwise.

    Args:
        paths: A file, a folder, a pattern such as "part-*.parquet", or a list of those. Files
            that are found come in the order of their names.
        columns: The columns to use, which must hold numbers, booleans, or lists of numbers of one
            length. The default is all, with those that a folder is partitioned by.
    """

    def __init__(
        self, paths: PathName | Sequence[PathName], columns: Sequence[str] | None = None
    ) -> None:
        several = [paths] if isinstance(paths, str | os.PathLike) else paths
        self._files = [_File.describe(*found) for path in several for found in _find(path)]
        if not self._files:
            raise ValueError("no Parquet files were given")
        columns = [columns] if isinstance(columns, str) else columns
        self.columns = list(self._files[0].kinds if columns is None else columns)
        for file in self._files:
            if columns is None and set(file.kinds) != set(self.columns):
                raise ValueError(f"{file.path} has the columns {[*file.kinds]}, not {self.columns}")
        types = {file.number_type(name) for file in self._files for name in self.columns}
        self._dtype = np.result_type(np.float32, *types)
        self._starts = np.cumsum([0, *(file.rows for file in self._files)])
        self._widths = self._measure_widths()
        self.shape = int(self._starts[-1]), sum(self._widths)

    def __len__(self) -> int:
        return self.shape[0]

    def locate(self, row: int) -> tuple[Path, int]:
        """The file that holds a row, and its position there."""
        index = int(self._starts.searchsorted(row, side="right")) - 1
        return self._files[index].path, row - int(self._starts[index])

    def describe_cell(self, row: int, column: int) -> str:
        path, within = self.locate(row)
        return (
            f"column {str(np.repeat(self.columns, self._widths)[column])!r} ({path}, row {within})"
        )

    def take(self, ascending: Positions) -> NDArray[Any]:
        """Reads only the row groups that hold these rows."""
        found = [np.empty((0, self.shape[1]), self._dtype)]
        shares = np.split(ascending, ascending.searchsorted(self._starts[1:-1]))
        for file, start, rows in zip(self._files, self._starts[:-1], shares, strict=True):
            for batch in file.batches(self.columns, self._batch_rows, rows - start):
                found.append(self._numbers(file, batch))
        return np.concatenate(found)

    def parts(self) -> Iterator[NDArray[Any]]:
        for file in self._files:
            for batch in file.batches(self.columns, self._batch_rows):
                yield self._numbers(file, batch)

    @property
    def _batch_rows(self) -> int:
        return max(1024, _BATCH_CELLS // self.shape[1])

    def _measure_widths(self) -> list[int]:
        """How many numbers each column has in the first row."""
        for file in self._files:
            for batch in file.batches(self.columns, 1, np.arange(min(1, file.rows))):
                cells = batch.to_pylist()[0]
                return [np.size(cells.get(name, 0)) for name in self.columns]
        return [1] * len(self.columns)

    def _numbers(self, file: "_File", batch: Any) -> NDArray[Any]:
        """A null becomes NaN."""
        import pyarrow

        columns, kind = np.empty((self.shape[1], len(batch)), self._dtype), self._dtype.name
        parts = np.split(columns, np.cumsum(self._widths)[:-1])
        for name, part in zip(self.columns, parts, strict=True):
            if name in file.partitions:
                part[:] = float(file.partitions[name])
                continue
            if _is_list((cells := batch[name]).type):
                if cells.value_lengths().unique().to_pylist() not in ([], [len(part)]):
                    raise ValueError(f"each {name!r} of {file.path} must have {len(part)} numbers")
                cells = cells.flatten()
            values = cells.cast(pyarrow.type_for_alias(kind), safe=False)
            part[:] = values.to_numpy(zero_copy_only=False).reshape(len(batch), len(part)).T
        return columns.T


@dataclass(frozen=True)
class _File:
    path: Path
    size: int
    group_starts: Positions
    kinds: dict[str, Any]
    """Each column's Arrow type."""
    partitions: dict[str, str]
    """The columns that its folders name, as in year=2024."""

    @classmethod
    def describe(cls, path: Path, partitions: dict[str, str]) -> "_File":
        import pyarrow

        with _opened(path) as file:
            schema, metadata = file.schema_arrow, file.metadata
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        kinds = {field.name: field.type for field in schema if field.name not in index}
        partitions = {name: text for name, text in partitions.items() if name not in kinds}
        for name, text in partitions.items():
            is_number = text.removeprefix("-").replace(".", "", 1).isdecimal()
            kinds[name] = pyarrow.float64() if is_number else pyarrow.string()
        sizes = (metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
        return cls(path, path.stat().st_size, np.cumsum([0, *sizes]), kinds, partitions)

    @property
    def rows(self) -> int:
        return int(self.group_starts[-1])

    def number_type(self, name: str) -> type:
        from pyarrow import types

        if name not in self.kinds:
            raise ValueError(f"{self.path} has no column {name!r}")
        kind = self.kinds[name].value_type if _is_list(self.kinds[name]) else self.kinds[name]
        tests = types.is_floating, types.is_integer, types.is_boolean, types.is_decimal
        if not any(test(kind) for test in tests):
            raise ValueError(
                f"column {name!r} of {self.path} holds {self.kinds[name]}, not numbers. "
                "Choose columns with warfast.ParquetFiles(path, columns)"
            )
        return np.float32 if types.is_float32(kind) or kind.bit_width <= 16 else np.float64

    def batches(
        self, columns: list[str], size: int, rows: Positions | None = None
    ) -> Iterator[Any]:
        """Of all its rows, or of these ascending ones."""
        if rows is not None and not len(rows):
            return
        if self.path.stat().st_size != self.size:
            raise ValueError(f"{self.path} has changed since it was opened")
        stored = [name for name in columns if name not in self.partitions]
        with _opened(self.path) as file:
            if rows is None:
                yield from file.iter_batches(size, None, stored, use_threads=False)
                return
            for group in np.unique(self.group_starts.searchsorted(rows, side="right") - 1):
                start = self.group_starts[group]
                for batch in file.iter_batches(size, [group], stored, use_threads=False):
                    first, end = rows.searchsorted([start, start + len(batch)])
                    yield batch.take(rows[first:end] - start)
                    if (start := start + len(batch)) > rows[-1]:
                        break


def _is_list(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _find(path: PathName) -> list[tuple[Path, dict[str, str]]]:
    """Files, with their partitions. In a folder, what begins with _ or . is a writer's own."""
    if (root := Path(path).absolute()).is_file():
        return [(root, {})]
    found = []
    if root.is_dir():
        for file in sorted(filter(Path.is_file, root.rglob("*")), key=str):
            parts = file.relative_to(root).parts
            if not any(part.startswith(("_", ".")) for part in parts):
                found.append((file, dict(p.split("=", 1) for p in parts[:-1] if "=" in p)))
    else:
        matches = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
        found = [(file.absolute(), {}) for file in matches if file.is_file()]
    if not found:
        raise FileNotFoundError(f"there is no file {'in' if root.is_dir() else 'named'} {path}")
    return found


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            yield file
    except (pyarrow.ArrowInvalid, OSError) as error:
        raise ValueError(
            f"{path} is not a whole Parquet file. A .npy file must come alone, and other tables "
            f"as a DataFrame. ({error})"
        ) from error
