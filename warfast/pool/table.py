"""Rows x columns of finite numbers, wherever they are kept, read a block at a time."""

import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from warfast.pool.arrays import (
    Floats,
    Positions,
    as_numbers,
    column_names,
    describe_cell,
    is_npy_path,
)
from warfast.pool.parquet import ParquetFiles
from warfast.progress import progress

CPU = torch.device("cpu")

_THREAD_CELLS, _THREAD_ROWS = 1 << 17, 512
_GPU_CELLS = 1 << 24


class Table:
    """Blocks are new or read-only tensors, in float32 where that is exact and else in float64."""

    def __init__(self, values: Any, name: str, images: bool = False) -> None:
        self.name, values = name, opened(values)
        self.frame = values if hasattr(values, "iloc") else None
        self.encoder: Any = None  # what made numbers of the frame, if it held more
        self._source = _as_source(values, name)
        self.names = column_names(values)
        shape = tuple(self._source.shape)
        if shape == (0,):
            raise ValueError(f"{name} is empty")
        if len(shape) != 2 and not (images and len(shape) in (3, 4)):
            raise ValueError(
                f"{name} must be rows x columns, but has the shape {shape}. "
                "Use reshape(-1, 1) for one column, or reshape(1, -1) for one row. "
                "Images need a Classifier as the model."
            )
        self.rows, self.row_shape, self.columns = shape[0], shape[1:], math.prod(shape[1:])
        self.offset, self.pool_rows = 0, self.rows  # for a shard: its start, and all shards' rows
        if self.columns == 0:
            raise ValueError(f"{name} is empty: it has no columns")

    def __deepcopy__(self, _: Any) -> "Table":
        """It never changes, and its rows may not fit in memory."""
        return self

    def require_rows(self) -> "Table":
        if self.rows == 0:
            raise ValueError(f"{self.name} is empty: it has no rows")
        return self

    def keep_a_copy(self) -> None:
        """From now on, changes to what it was made from do not reach it."""
        self._source = self.take(np.arange(self.rows)).numpy()
        self.frame = None if self.frame is None else self.frame.copy()

    def read(self) -> Floats:
        """All of it, as a new array."""
        values = np.empty((self.rows, self.columns))
        for rows, block in self.blocks("Reading"):
            values[rows] = block.numpy()
        return values

    def take(self, ascending: Positions) -> Tensor:
        """A copy of these rows, unchecked."""
        source = self._source
        rows = source.take(ascending) if isinstance(source, ParquetFiles) else source[ascending]
        return _as_floats(rows).cpu()

    def blocks(
        self, purpose: str, device: torch.device = CPU, outputs: int = 1
    ) -> Iterator[tuple[slice, Tensor]]:
        """`outputs` is how many numbers will be made of each row."""
        width = max(self.columns, outputs)
        size = max(1, _THREAD_CELLS // width // _THREAD_ROWS) * _THREAD_ROWS
        size = size * torch.get_num_threads() if device == CPU else _GPU_CELLS // width
        source, start = self._source, 0
        with progress(purpose, self.rows, "rows") as report:
            for part in source.parts() if isinstance(source, ParquetFiles) else [source]:
                for first in range(0, len(part), size):
                    block = _as_floats(part[first : first + size]).to(device)
                    self._check_finite(block, start)
                    yield slice(start, start + len(block)), block
                    report(start := start + len(block))

    def extremes(self) -> Floats:
        """Each column's lowest and highest value, as two rows."""
        low, high = np.full(self.columns, np.inf), np.full(self.columns, -np.inf)
        for _, block in self.blocks("Checking"):
            wide = side_by_side(block)
            low = np.minimum(low, wide.amin(0).numpy().reshape(-1, self.columns).min(0))
            high = np.maximum(high, wide.amax(0).numpy().reshape(-1, self.columns).max(0))
        return np.stack([low, high])

    def _check_finite(self, block: Tensor, start: int) -> None:
        if block.sum().isfinite():  # many times quicker than a look at each cell
            return
        for row, column in (~block.isfinite()).nonzero()[:1].tolist():
            found = "NaN" if block[row, column].isnan() else "infinity"
            if isinstance(self._source, ParquetFiles):
                cell = self._source.describe_cell(start + row, column)
                place = f"row {self.offset + start + row}, {cell}"
            else:
                place = describe_cell((self.offset + start + row, column), self.names)
            raise ValueError(f"{self.name} has {found} in {place}")


def side_by_side(block: Tensor) -> Tensor:
    """A view with several rows in each, as PyTorch is slow on rows shorter than its vectors."""
    rows, columns = block.shape
    return block.view(-1, math.gcd(rows, 64) * columns) if columns < 256 else block


def row_count(values: Any) -> int:
    return len(values) if hasattr(values, "iloc") else Table(values, "X", images=True).rows


def opened(values: Any, columns: list[str] | None = None) -> Any:
    """Paths to Parquet files as `ParquetFiles`, and anything else as it is."""
    first = values[0] if isinstance(values, list | tuple) and values else values
    is_path = isinstance(first, str | os.PathLike)
    return ParquetFiles(values, columns) if is_path and not is_npy_path(values) else values


def _as_source(values: Any, name: str) -> Any:
    if isinstance(values, Tensor) and not values.is_cpu and not values.is_complex():
        return values.detach()
    return values if isinstance(values, ParquetFiles) else as_numbers(values, name)


def _as_floats(part: Any) -> Tensor:
    """An image becomes one row."""
    if not isinstance(part, Tensor):
        narrow = np.can_cast(part.dtype, np.float32)
        part = torch.from_numpy(np.array(part, np.float32 if narrow else np.float64, order="C"))
    floats: Tensor = part if part.dtype == torch.float32 else part.double()
    return floats.flatten(1).contiguous()
