"""A pool of any size: its rows stay where they are, and are scaled as they are read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from warfast.pool import frames
from warfast.pool.arrays import Floats, Positions, fixed_sample, in_column_order
from warfast.pool.copies import hashes, scrambled
from warfast.pool.ranks import Ranks
from warfast.pool.scaling import Scaling
from warfast.pool.table import Table, opened

SMALL_ROWS = 1 << 14
"""Every strategy sees all of a pool of up to this many rows, unless they are very wide."""

_SAMPLE_ROWS, _SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS = 4096, 1 << 21, 1024
_COPIED_CELLS = 1 << 24
_WATCHED_ROWS = 64


@dataclass(frozen=True)
class Inputs:
    """Rows as models take them."""

    scaled: Tensor
    positions: Positions
    raw: Any = None
    """The same rows as the user gave them, for a model that asks for that."""

    def __len__(self) -> int:
        return len(self.scaled)

    def __getitem__(self, rows: Any) -> "Inputs":
        raw = None if self.raw is None else getattr(self.raw, "iloc", self.raw)[rows]
        return Inputs(self.scaled[rows], self.positions[rows], raw)


class Pool:
    """All ranks make it, and call `take`, together.

    `scaling_for` is given a sample of the rows, and each column's extremes if it is not all.
    """

    def __init__(
        self,
        shard: Table,
        ranks: Ranks,
        device: torch.device,
        scaling_for: Callable[[Floats], Scaling],
        with_raw: bool,
    ) -> None:
        self.ranks, self.device, self._with_raw = ranks, device, with_raw
        self.shard, self.size, self.encoder = shard, shard.pool_rows, shard.encoder
        self.columns, self.names = self.shard.columns, self.shard.names
        self.row_shape = shard.row_shape
        if self.size <= SMALL_ROWS and self.size * self.columns <= _COPIED_CELLS:
            self.shard.keep_a_copy()
        self._first_rows = self._read_first_rows()
        lows, highs = np.stack(ranks.gather("checking X", self.shard.extremes), 1)

        wanted = np.clip(_SAMPLE_CELLS // self.columns, _FEWEST_SAMPLE_ROWS, _SAMPLE_ROWS)
        positions = fixed_sample(self.size, wanted)
        values, frame = self._gather(positions)
        extremes = [lows.min(0), highs.max(0)] if wanted < self.size else []
        typical = np.vstack([values.numpy(), *extremes], dtype=np.float64)
        self._scaling = scaling_for(typical.reshape(-1, *self.row_shape))
        self.sample = self._inputs(values, positions, frame)
        """Random rows that stand for the pool, or all of a small one."""
        self._fingerprint = ""

    def take(self, ascending: Positions) -> Inputs:
        if len(self.sample) == self.size:
            return self.sample[ascending]
        values, frame = self._gather(ascending)
        return self._inputs(values, ascending, frame)

    def blocks(self, purpose: str, outputs: int, table: Table | None = None) -> Iterator[Inputs]:
        """Of this rank's shard, or of other rows with the pool's columns."""
        table = table or self.shard
        for rows, block in table.blocks(purpose, self.device, outputs):
            positions = np.arange(table.offset + rows.start, table.offset + rows.stop)
            yield self._inputs(block, positions, self._frame(table, rows))

    def like(self, X: Any) -> Table:
        """Other rows, with their columns in the pool's order."""
        X, images = in_column_order(opened(X, self.names), self.names, "X"), len(self.row_shape) > 1
        table = frames.encoded(X, self.encoder) if self.encoder else Table(X, "X", images)
        if images and table.row_shape != self.row_shape:
            raise ValueError(
                f"X must be images of the shape {self.row_shape}, not rows of {table.row_shape}"
            )
        if table.columns != self.columns:
            raise ValueError(f"X has {table.columns} columns, but the pool has {self.columns}")
        return table

    def fingerprint(self) -> str:
        """Of the values and their order, however they are stored or shared out."""
        if self._fingerprint:
            return self._fingerprint

        def of_shard() -> int:
            total = 0
            for rows, block in self.shard.blocks("Checking"):
                positions = torch.arange(rows.start, rows.stop) + self.shard.offset
                total += int(scrambled(hashes(block.double()) + scrambled(positions)).sum())
            return total

        self._fingerprint = f"{sum(self.ranks.gather('the fingerprint', of_shard)) % 2**64:016x}"
        return self._fingerprint

    def _read_first_rows(self) -> Tensor:
        return self.shard.take(np.arange(min(_WATCHED_ROWS, self.shard.rows)))

    def _gather(self, ascending: Positions) -> tuple[Tensor, Any]:
        first, end = ascending.searchsorted(self.shard.offset + np.array([0, self.shard.rows]))
        own = ascending[first:end] - self.shard.offset

        def read() -> tuple[Any, Any]:
            if not np.array_equal(self._first_rows, self._read_first_rows(), equal_nan=True):
                raise ValueError(
                    "X has changed since the learner was made. A large pool is not copied, so it "
                    "must stay as it is"
                )
            return self.shard.take(own).numpy(), self._frame(self.shard, own)

        values, raw = zip(*self.ranks.gather("reading rows", read), strict=True)
        if len(values) == 1:
            return torch.from_numpy(values[0]), raw[0]
        return torch.from_numpy(np.concatenate(values)), _joined(raw)

    def _frame(self, table: Table, rows: Positions | slice) -> Any:
        return table.frame.iloc[rows] if self._with_raw and table.frame is not None else None

    def _inputs(self, values: Tensor, positions: Positions, frame: Any) -> Inputs:
        if self._with_raw and frame is None:
            frame = values.cpu().double().numpy()
        scaled = torch.empty(values.shape, dtype=torch.float32, device=self.device)
        size = max(1, _SAMPLE_CELLS // self.columns)  # bounds the float64 copy
        for part, out in zip(values.split(size), scaled.split(size), strict=True):
            out.copy_(self._scaling.apply(part, self.device))
        return Inputs(scaled, positions, frame)


def _joined(parts: tuple[Any, ...]) -> Any:
    if not (given := [frame for frame in parts if frame is not None]):
        return None
    import pandas

    return pandas.concat(given)
