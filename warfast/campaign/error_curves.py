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
_LUCK_OF_AN_RMSE, _LUCK_OF_AN_ERROR_RATE, _LUCK_OF_A_CHANGE = 2.0, 6.0, 0.5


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
    errors: list[Range]
    """The RMSE or, for classes, the share of wrong ones."""
    change: Range
    """The error now, as a share of that with half the labels."""
    measured: Floats
    held_out: Floats

    @property
    def accuracies(self) -> list[Range]:
        return [Range(*(max(0, 1 - e) for e in (own, high, low))) for own, low, high in self.errors]

    @property
    def trend(self) -> str:
        if self.change.low > _WORTHWHILE or self.errors[-1].estimate == 0:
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
    judge = _of_classes if labels.classes else _of_amounts
    for stage, count in enumerate(counts):
        learner = campaign.new_learner(np.concatenate([inputs[:count], sample]), campaign.seed)
        learner.tell(np.arange(count), measured[:count])
        predicted[stage] = learner.predict(inputs).reshape(measured.shape)
        predicted[stage, :count], of_picks, of_pool = judge(learner, sample)

    # Rows are picked for being hard. The model's own doubts say by how much.
    ease = np.divide(of_pool, of_picks, out=np.ones_like(of_pool), where=of_picks > 0)
    losses, power, luck = (predicted - measured) ** 2, 0.5, _LUCK_OF_AN_RMSE
    if labels.classes:  # half a mistake is added, as none so far does not mean none to come
        losses, power, luck = (predicted != measured) + 0.5 / len(rows), 1, _LUCK_OF_AN_ERROR_RATE
    return [
        ErrorCurve(
            target,
            counts,
            *_levels(losses[..., i], power, ease[i], luck),
            measured[:, i],
            predicted[-1, :, i],
        )
        for i, target in enumerate(campaign.pool.targets)
    ]


def _of_amounts(learner: ActiveLearner, sample: Floats) -> tuple[Floats, Floats, Floats]:
    """Each label as it is predicted when held out, and the mean doubt of those and of the pool."""
    held_out, deviations = learner.held_out()
    return held_out, deviations.mean(0), learner.predict(sample, return_std=True)[1].mean(0)


def _of_classes(learner: ActiveLearner, sample: Floats) -> tuple[Floats, Floats, Floats]:
    held_out, of_pool = learner.held_out()[0], learner.predict_proba(sample)
    doubts = [np.sqrt(1 - each.max(1, keepdims=True)).mean(0) for each in (held_out, of_pool)]
    return learner.classes[held_out.argmax(1), None], doubts[0], doubts[1]


def _levels(losses: Floats, power: float, ease: float, luck: float) -> tuple[list[Range], Range]:
    """Each stage's (mean loss)^power, and its change since half the labels."""
    means = losses.mean(1)
    divisors = np.where(means > 0, means, 1)
    influences = losses / divisors[:, None] * power
    levels = [
        Range.around(ease * mean**power, influence, luck)
        for mean, influence in zip(means, influences, strict=True)
    ]
    share = (divisors[-1] / divisors[-3]) ** power
    return levels, Range.around(share, influences[-1] - influences[-3], _LUCK_OF_A_CHANGE)
