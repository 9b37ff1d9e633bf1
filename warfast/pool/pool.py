"""The scaled rows of a pool, and what depends on them alone."""

from functools import cached_property

import numpy as np
from torch import Tensor

from warfast.backends import Backend
from warfast.pool.arrays import Positions

_BLOCK_CELLS = 1 << 18


class Pool:
    def __init__(self, rows: Tensor, backend: Backend) -> None:
        self.rows = rows
        self.backend = backend

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def mean_distance(self) -> Tensor:
        """Each row's mean distance to all rows: WAR's outlier penalty."""
        return self.backend.mean_distance(self.rows, self.rows)

    @cached_property
    def originals(self) -> Positions:
        """For each row, the position of the first row that equals it."""
        # A 64-bit hash stands for the row. A collision would only delay one row's turn.
        columns = self.rows.shape[1]
        factors = np.random.default_rng(0).integers(0, 2**64, columns, dtype=np.uint64) | 1
        keys = []
        for block in self.rows.split(max(1, _BLOCK_CELLS // columns)):
            bits = (block.cpu().numpy() + 0).view(np.uint32)  # adding 0 turns -0.0 into 0.0
            keys.append((bits ^ (bits >> 16)).astype(np.uint64) @ factors)
        _, first, group = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
        return first[group]
