"""Turns a committee's spread into a standard deviation of the error, by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from warfast.pool.arrays import Floats, Mask

_FOLDS = 5
_COVERAGE = 0.95


@dataclass(frozen=True)
class Calibration:
    """For each target, deviation = gain * hypot(spread, floor)."""

    gain: Floats
    floor: Floats
    held_out: tuple[Floats, Floats]
    """Each label's prediction and spread from the fit that did not see it."""

    @classmethod
    def cross_validated(
        cls,
        labels: Floats,
        predict_held_out: Callable[[Mask], tuple[Floats, Floats]],
        rng: np.random.Generator,
    ) -> Self:
        """Two deviations cover 95% of the labels when each is held out."""
        count, targets = labels.shape
        if count < 2:
            return cls(np.ones(targets), np.full(targets, np.inf), (labels * np.nan, labels * 0))
        folds = rng.permutation(count) % _FOLDS
        mean, spread = np.empty((2, count, targets))
        for fold in range(min(count, _FOLDS)):
            mean[folds == fold], spread[folds == fold] = predict_held_out(folds == fold)
        errors = np.abs(mean - labels)

        # The floor stands for noise, which no disagreement shows. Keep the likeliest of a few.
        typical = errors.mean(0)
        floors = typical * 2.0 ** np.arange(-4, 4)[:, None]
        scales = np.hypot(spread, floors[:, None]).clip(np.finfo(float).tiny)
        ratios = errors / scales
        cost = np.log(scales).mean(1) + np.log(ratios.mean(1).clip(np.finfo(float).tiny))
        best, columns = cost.argmin(0), np.arange(targets)
        # Too few labels cannot show so high a quantile, and their largest error is widened instead.
        level, needed = min(1, _COVERAGE * (count + 1) / count), 1 / (1 - _COVERAGE)
        widening = max(1, needed / count) ** 0.5
        reach = np.quantile(ratios[best, :, columns], level, axis=1)
        return cls(widening * reach / 2, floors[best, columns], (mean, spread))

    def __call__(self, spread: Floats) -> Floats:
        return np.asarray(self.gain * np.hypot(spread, self.floor))
