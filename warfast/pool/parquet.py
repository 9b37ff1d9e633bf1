"""Parquet files as one table of numbers, of which only a part is ever in memory."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
        columns: The columns to use, which must hold numbers or booleans. The default is all.
    """

    def __init__(
        self, paths: PathName | Sequence[PathName], columns: Sequence[str] | None = None
    ) -> None:
        several = [paths] if isinstance(paths, str | os.PathLike) else paths
        self.files = [file for path in several for file in _find(path)]
        if not self.files:
            raise ValueError("no Parquet files were given")
        self.columns = list(columns if columns is not None else _data_columns(self.files[0]))
        self._groups: list[tuple[str, int, int]] = []  # a file, a row group in it, and its start
        rows, types = 0, {np.dtype(np.float32)}
        for path in self.files:
            if columns is None and set(found := _data_columns(path)) != set(self.columns):
                raise ValueError(f"{path} has the columns {found}, not {self.columns}")
            with _opened(path) as file:
                types |= _number_types(path, file.schema_arrow, self.columns)
                for group in range(file.num_row_groups):
                    self._groups.append((path, group, rows))
                    rows += file.metadata.row_group(group).num_rows
        self.shape, self.dtype = (rows, len(self.columns)), np.result_type(*types)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, columns: list[str]) -> "ParquetFiles":
        return ParquetFiles(self.files, columns)

    def take(self, ascending: Positions) -> NDArray[Any]:
        """Reads only the row groups that hold these rows."""
        starts = [start for _, _, start in self._groups]
        found = [np.empty((0, len(self.columns)), self.dtype)]
        for index in np.unique(np.searchsorted(starts, ascending, side="right") - 1):
            start = starts[index]
            for batch in self._batches([self._groups[index]]):
                first, end = ascending.searchsorted([start, start + len(batch)])
                found.append(self._numbers(batch.take(ascending[first:end] - start)))
                start += len(batch)
                if start > ascending[-1]:
                    break
        return np.concatenate(found)

    def parts(self) -> Iterator[NDArray[Any]]:
        return map(self._numbers, self._batches(self._groups))

    def _batches(self, groups: list[tuple[str, int, int]]) -> Iterator[Any]:
        size = max(1024, _BATCH_CELLS // len(self.columns))
        for path in dict.fromkeys(path for path, _, _ in groups):
            with _opened(path) as file:
                for _, group, _ in (each for each in groups if each[0] == path):
                    yield from file.iter_batches(size, [group], self.columns, use_threads=False)

    def _numbers(self, batch: Any) -> NDArray[Any]:
        """A null becomes NaN."""
        import pyarrow

        kind = pyarrow.from_numpy_dtype(self.dtype)
        columns = [batch[name].cast(kind, safe=False) for name in self.columns]
        table = pyarrow.record_batch(columns, names=self.columns)
        return np.asarray(table.to_tensor(null_to_nan=True))


def _find(path: PathName) -> list[str]:
    if Path(path).is_file():
        return [str(Path(path).absolute())]
    folder = Path(path).is_dir()
    pattern = f"{glob.escape(str(path))}/**/[!_]*" if folder else str(path)
    found = map(Path, sorted(glob.glob(pattern, recursive=True)))  # noqa: PTH207
    if files := [str(file.absolute()) for file in found if file.is_file()]:
        return files
    raise FileNotFoundError(f"there is no file {'in' if folder else 'named'} {path}")


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            yield file
    except pyarrow.ArrowInvalid as error:
        raise ValueError(
            f"{path} is not a whole Parquet file, nor named .npy. Pass other tables as a "
            f"DataFrame. ({error})"
        ) from error


def _data_columns(path: str) -> list[str]:
    """Without those in which pandas keeps its index."""
    with _opened(path) as file:
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        return [name for name in file.schema_arrow.names if name not in index]


def _number_types(path: str, schema: Any, columns: list[str]) -> set[np.dtype[Any]]:
    from pyarrow import types

    kinds, found = dict(zip(schema.names, schema.types, strict=True)), set()
    tests = types.is_floating, types.is_integer, types.is_boolean, types.is_decimal
    for name in columns:
        if name not in kinds:
            raise ValueError(f"{path} has no column {name!r}")
        if not any(test(kinds[name]) for test in tests):
            raise ValueError(
                f"column {name!r} of {path} holds {kinds[name]}, not numbers. "
                "Choose columns with warfast.ParquetFiles(path, columns)"
            )
        narrow = types.is_float32(kinds[name]) or kinds[name].bit_width <= 16
        found.add(np.dtype(np.float32 if narrow else np.float64))
    return found
