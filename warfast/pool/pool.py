"""The scaled rows of a pool, and what depends on them alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from warfast.backends import Backend
from warfast.pool.arrays import Positions

_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class Inputs:
    """Rows as models take them."""

    scaled: Tensor
    raw: Any = None
    """The same rows as the user gave them, for a model that asks for that."""

    def __getitem__(self, rows: Positions | slice) -> "Inputs":
        raw = None if self.raw is None else getattr(self.raw, "iloc", self.raw)[rows]
        return Inputs(self.scaled[rows], raw)


class Pool:
    def __init__(self, inputs: Inputs, backend: Backend) -> None:
        self.inputs, self.rows, self.backend = inputs, inputs.scaled, backend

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
