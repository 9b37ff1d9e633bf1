"""Per-column scaling, done in float64 before anything is narrowed to float32."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from warfast.pool.arrays import Floats
from warfast.pool.table import side_by_side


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
    def min_max(cls, values: Floats) -> Self:
        return cls(values.min(0), np.ptp(values, 0))

    @classmethod
    def standard(cls, values: Floats) -> Self:
        return cls.min_max(values)._standardised(values)

    @classmethod
    def robust(cls, values: Floats) -> Self:
        """Standard and clipped. A few wild cells do not flatten the rest of their column."""
        ordered = np.array(values.T, order="C")
        ordered.sort()
        tail = len(values) // 50
        low, high = ordered[:, tail], ordered[:, -1 - tail]
        margin = np.where(high > low, 2 * (high - low), np.inf)
        low, high = (
            np.maximum(ordered[:, 0], low - margin),
            np.minimum(ordered[:, -1], high + margin),
        )
        return replace(cls(low, high - low)._standardised(ordered.T), clip=5)

    @property
    def divisor(self) -> Floats:
        return np.where(self.unit > 0, self.unit, np.inf)

    def _standardised(self, values: Floats) -> Self:
        """By the mean and deviation of the values, once they are clamped to this scaling's box."""
        # Moments of values in [0, 1] neither overflow nor cancel, and are exact for a constant.
        inside = values - self.centre
        inside /= self.divisor
        mean = inside.clip(0, 1, out=inside).mean(0)
        deviation = np.sqrt(np.maximum(np.square(inside, out=inside).mean(0) - mean**2, 0))
        return type(self)(self.centre + mean * self.unit, deviation * self.unit)

    def apply(self, values: Floats | Tensor, device: torch.device) -> Tensor:
        block = torch.as_tensor(values).to(device, torch.float64, copy=True).contiguous()
        wide = side_by_side(block)
        constants = np.stack([self.centre, self.divisor * (self.clip or 1)])
        centre, divisor = wide.new_tensor(np.tile(constants, wide.shape[1] // len(self.unit)))
        wide.sub_(centre).div_(divisor)
        return block.float() if self.clip is None else block.float().tanh_().mul_(self.clip)

    def invert(self, scaled: NDArray[np.float32]) -> Floats:
        """Undo a scaling that does not clip."""
        return self.centre + self.unit * scaled
