"""Per-column scaling, done in float64 before anything is narrowed to float32."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from warfast.pool.arrays import Floats, Table


@dataclass(frozen=True)
class Scaling:
    """x -> (x - centre) / unit, softly clipped to ±`clip`. A column whose unit is 0 becomes 0."""

    centre: Floats
    unit: Floats
    clip: float | None = None

    @classmethod
    def identity(cls, columns: int) -> Self:
        return cls(np.zeros(columns), np.ones(columns))

    @classmethod
    def min_max(cls, table: Table) -> Self:
        low, high = np.full(table.columns, np.inf), np.full(table.columns, -np.inf)
        for _, block in table.blocks():
            low, high = np.minimum(low, block.min(1)), np.maximum(high, block.max(1))
        return cls(low, high - low)

    @classmethod
    def standard(cls, table: Table) -> Self:
        return cls.min_max(table)._standardised(table)

    @classmethod
    def robust(cls, table: Table) -> Self:
        """Standard and clipped. A few wild cells do not flatten the rest of their column."""
        box = cls.min_max(table)
        ordered = np.sort(table.sample(2048).read().T)
        tail = ordered.shape[1] // 50
        low, high = ordered[:, tail], ordered[:, -1 - tail]
        margin = np.where(high > low, 2 * (high - low), np.inf)
        low = np.maximum(box.centre, low - margin)
        high = np.minimum(box.centre + box.unit, high + margin)
        return replace(cls(low, high - low)._standardised(table), clip=5)

    @property
    def divisor(self) -> Floats:
        return np.where(self.unit > 0, self.unit, np.inf)

    def _standardised(self, table: Table) -> Self:
        """By the mean and deviation of the values, once they are clamped to this scaling's box."""
        # Moments of values in [0, 1] neither overflow nor cancel, and are exact for a constant.
        total, squares = np.zeros((2, table.columns))
        for _, block in table.blocks():
            block = self._shift(block).clip(0, 1, out=block)
            total += block.sum(1)
            squares += np.square(block, out=block).sum(1)
        mean = total / table.rows
        deviation = np.sqrt(np.maximum(squares / table.rows - mean**2, 0))
        return type(self)(self.centre + mean * self.unit, deviation * self.unit)

    def apply(self, table: Table, device: torch.device) -> Tensor:
        scaled = np.empty((table.rows, table.columns), np.float32)
        for rows, block in table.blocks():
            block = self._shift(block)
            if self.clip is not None:
                block = self.clip * np.tanh(block / self.clip)
            scaled[rows] = block.T
        return torch.from_numpy(scaled).to(device)

    def invert(self, scaled: NDArray[np.float32]) -> Floats:
        """Undo a scaling that does not clip."""
        return self.centre + self.unit * scaled

    def _shift(self, block: Floats) -> Floats:
        block -= self.centre[:, None]
        block /= self.divisor[:, None]
        return block
