"""Piecewise-linear features, with which a network can learn a sharp response to one column."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor

_MOST_RAMPS = 512
_NARROW, _MOST_GAIN = 0.5, 100


@dataclass(frozen=True)
class Ramps:
    """Feature i is offset[i] + gain[i] * clamp(its column, low[i], high[i])."""

    column: Tensor
    shape: Tensor
    """low, high, offset and gain, as 4 x features."""

    @classmethod
    def between_quantiles(cls, rows: Tensor, pieces: int) -> Self:
        """The columns themselves, then up to `pieces` ramps for each: fewer in a wide pool."""
        columns = rows.shape[1]
        features = [(column, -np.inf, np.inf, 0.0, 1.0) for column in range(columns)]
        if (pieces := min(pieces, _MOST_RAMPS // columns)) > 1:
            sample = rows.T.contiguous().cpu().double().numpy()
            quantiles = np.quantile(sample, np.linspace(0, 1, pieces + 1), axis=1).T
            for column, knots in enumerate(map(np.unique, quantiles)):
                if len(knots) > 2:
                    ramps = sample[column].clip(knots[:-1, None], knots[1:, None])
                    # Together, a column's ramps vary as much as the column.
                    gains = 1 / (ramps.std(1) * np.sqrt(len(ramps))).clip(1e-3)
                    shapes = zip(knots[:-1], knots[1:], -gains * ramps.mean(1), gains, strict=True)
                    features += [(column, *shape) for shape in shapes]
        table = rows.new_tensor(np.transpose(features))
        return cls(table[0].long(), table[1:].contiguous())

    def magnified(self, labelled: Tensor, pool: Tensor) -> Self:
        """Spreads out the columns in which the labelled rows cover little of the pool.

        Otherwise the large weights that such a column needs would not pay their penalty.
        """
        own, whole = (rows.cpu().numpy() for rows in (labelled, pool[:: len(pool) // 512 + 1]))
        width, wanted = own.std(0, np.float64), whole.std(0, np.float64)
        narrow = np.flatnonzero((width < _NARROW * wanted) & (np.ptp(own, axis=0) > 0))
        gain = np.minimum(wanted[narrow] / width[narrow], _MOST_GAIN)
        shape = self.shape.clone()
        shape[2:, narrow] = shape.new_tensor(np.stack([-gain * own[:, narrow].mean(0), gain]))
        return type(self)(self.column, shape)

    def __getitem__(self, kept: Tensor) -> Self:
        return type(self)(self.column[kept], self.shape[:, kept])

    def __call__(self, rows: Tensor) -> Tensor:
        low, high, offset, gain = self.shape
        values = rows.gather(1, self.column.expand(len(rows), -1))
        return values.clamp_(low, high).mul_(gain).add_(offset)
