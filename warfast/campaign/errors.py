"""Estimates the error on the whole pool, and its trend, from the labelled rows alone."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from warfast.campaign.campaign import Campaign
from warfast.learner import ActiveLearner
from warfast.pool.arrays import Floats

FEWEST_LABELS = 10
FALLING, LEVEL, UNCLEAR = "still falling", "levelled off", "too early to tell"

_MOST_POINTS = 7
_WORTHWHILE = 0.85  # of the error, after doubling the labels
# Over root n, the luck of the fits themselves, which no set of residuals shows.
_LUCK_OF_A_LEVEL, _LUCK_OF_A_CHANGE = 2.0, 0.5


class Range(NamedTuple):
    estimate: float
    low: float
    high: float

    @classmethod
    def around(cls, estimate: float, influences: Floats, luck: float) -> Self:
        """Two standard errors of the logarithm, to which each row adds its influence."""
        reach = 2 * np.hypot(influences.std(), luck) / np.sqrt(len(influences))
        return cls(*map(float, estimate * np.exp([0, -reach, reach])))


@dataclass(frozen=True)
class ErrorCurve:
    """Of one target."""

    target: str
    labels: list[int]
    rmse: list[Range]
    change: Range
    """The error now, as a share of that with half the labels."""
    measured: Floats
    held_out: Floats

    @property
    def trend(self) -> str:
        if self.change.low > _WORTHWHILE or self.rmse[-1].estimate == 0:
            return LEVEL
        return FALLING if self.change.high < 1 else UNCLEAR


def error_curves(campaign: Campaign) -> list[ErrorCurve]:
    """Replays the labels in the order in which they came. Too few labels give no curves."""
    labels = campaign.labels
    rows = np.random.default_rng(campaign.seed).permutation(np.flatnonzero(labels.labelled))
    rows = rows[labels.stages[rows].argsort(kind="stable")]
    if len(rows) < FEWEST_LABELS:
        return []
    inputs, sample = campaign.pool.features[rows], campaign.pool.features[campaign.sample()]
    measured = labels.values[rows]
    counts = [round(len(rows) / 2 ** (step / 2)) for step in reversed(range(_MOST_POINTS))]
    counts = [count for count in counts if count >= FEWEST_LABELS // 2]

    # Every stage is judged on the same rows, by fits that did not see them.
    predicted = np.empty((len(counts), *measured.shape))
    for stage, count in enumerate(counts):
        pool = np.concatenate([inputs[:count], sample])
        learner = ActiveLearner(pool, seed=campaign.seed, backend=campaign.backend)
        learner.tell(np.arange(count), measured[:count])
        predicted[stage] = learner.predict(inputs)
        predicted[stage, :count], deviations = learner.held_out()

    # Rows are picked for being hard. The model's own deviations say by how much.
    of_pool, of_picks = learner.predict(sample, return_std=True)[1].mean(0), deviations.mean(0)
    ease = np.divide(of_pool, of_picks, out=np.ones_like(of_pool), where=of_picks > 0)
    return [
        _curve(target, counts, measured[:, index], predicted[..., index], ease[index])
        for index, target in enumerate(campaign.pool.targets)
    ]


def _curve(
    target: str, counts: list[int], measured: Floats, predicted: Floats, ease: float
) -> ErrorCurve:
    squares = (predicted - measured) ** 2
    means = squares.mean(1)
    divisors = np.where(means > 0, means, 1)
    influences = squares / divisors[:, None] / 2
    rmse = [
        Range.around(ease * mean**0.5, influence, _LUCK_OF_A_LEVEL)
        for mean, influence in zip(means, influences, strict=True)
    ]
    share = (divisors[-1] / divisors[-3]) ** 0.5
    change = Range.around(share, influences[-1] - influences[-3], _LUCK_OF_A_CHANGE)
    return ErrorCurve(target, counts, rmse, change, measured, predicted[-1])
