"""Wasserstein active regression (Bobbia and Picard, 2024)."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import torch
from torch import Tensor

from warfast import checks
from warfast.backends.networks import Constraint
from warfast.models.critic import new_critic
from warfast.strategies.kmeans import kmeans_rows
from warfast.strategies.picking import doubt, weighted_sample, without_outliers
from warfast.strategies.round import FEWEST_LABELS, PAPERS_FEWEST_LABELS, Round

_RATE = 0.01
_FIRST_STEPS = 100
_LARGEST_UNSAMPLED = 1 << 15
_SAMPLE_ROWS = 1 << 13


class _WorkingSet(NamedTuple):
    """The rows that the critic sees."""

    positions: Tensor
    share: Tensor
    """How much of the pool each stands for."""
    merit_deviation: float
    """The merit's deviation among the pool's candidates, over that among the set's."""


@dataclass(frozen=True)
class WAR:
    """Picks rows on which the committee disagrees and that the labelled rows represent badly.

    Args:
        alpha: How strongly outliers are passed over.
        beta: The weight of the critic, which spreads a batch out, against the disagreement.
        constraint: How the critic is kept 1-Lipschitz: "bjorck" or "inf".
        steps: The critic's training steps before each pick. Its very first has at least 100.
        fewest_labels: With fewer labels than this, k-means picks the batch.
        uncertainty: The committee's "disagreement", or the "loss-bound" of the authors' earlier
            code: (|prediction - the nearest label| + the distance to that label's row)².
        exact: Use every row for the penalty and the critic, where a large pool would be sampled.
    """

    alpha: float = 2.0
    beta: float = 2.0
    constraint: Constraint = "bjorck"
    steps: int = 10
    fewest_labels: int = FEWEST_LABELS
    uncertainty: Literal["disagreement", "loss-bound"] = "disagreement"
    exact: bool = False

    def __post_init__(self) -> None:
        checks.not_negative("alpha", self.alpha)
        checks.not_negative("beta", self.beta)
        checks.one_of("constraint", self.constraint, get_args(Constraint))
        checks.whole_number("steps", self.steps, 1)
        checks.whole_number("fewest_labels", self.fewest_labels, 1)
        checks.one_of("uncertainty", self.uncertainty, ("disagreement", "loss-bound"))

    @classmethod
    def paper(cls, alpha: float = 2, beta: float = 3) -> "WAR":
        """As published: 100 steps for each pick, on every row."""
        return cls(alpha, beta, steps=100, fewest_labels=PAPERS_FEWEST_LABELS, exact=True)

    def pick(self, state: Round, count: int) -> Tensor:
        if state.label_count < self.fewest_labels:
            return kmeans_rows(state, count)

        merit, backend = self._merit(state), state.pool.backend
        whole = self.exact or len(merit) <= _LARGEST_UNSAMPLED
        positions, share, deviation = _everything(merit) if whole else _sampled(state, merit, count)
        rows = state.pool.rows if whole else state.pool.rows[positions]
        merit, candidates = merit[positions], state.candidates[positions]
        taken, already = state.taken[positions].to(rows.dtype), int(state.taken.sum())
        if "critic" not in state.memory:
            state.memory["critic"] = new_critic(rows, self.constraint, state.rng)
        critic = state.memory["critic"]

        picks = []
        for done in range(count):
            mass = share - taken / (already + done)
            steps = self.steps if critic.steps_done else max(self.steps, _FIRST_STEPS)
            backend.train_critic(critic, rows, mass, rows.new_full((steps,), _RATE))
            row = backend.best_row(critic, rows, merit, candidates, self.beta * deviation)
            taken.index_fill_(0, row, 1)
            candidates.index_fill_(0, row, False)
            picks.append(row)
        return positions[torch.cat(picks)]

    def _merit(self, state: Round) -> Tensor:
        rows, backend = state.pool.rows, state.pool.backend
        values, uncertainty = state.beliefs()
        if self.uncertainty == "loss-bound":
            distance, nearest = backend.nearest(rows, rows[state.labelled])
            uncertainty = ((values - values[state.labelled][nearest]).norm(dim=1) + distance) ** 2
        return without_outliers(state, uncertainty, self.alpha, self.exact)


def _everything(merit: Tensor) -> _WorkingSet:
    positions = torch.arange(len(merit), device=merit.device)
    return _WorkingSet(positions, torch.full_like(merit, 1 / len(merit)), 1)


def _sampled(state: Round, merit: Tensor, count: int) -> _WorkingSet:
    """A uniform sample stands for the pool. Drawing by merit too keeps rare regions in reach."""
    uniform = torch.zeros_like(state.taken)
    uniform[state.rng.choice(len(merit), _SAMPLE_ROWS, replace=False)] = True
    free, kept = state.candidates.nonzero()[:, 0], uniform | state.taken
    drawn, _ = weighted_sample(doubt(merit[free]), max(_SAMPLE_ROWS, 2 * count), state.rng)
    kept[free[drawn]] = True
    in_pool, in_set = (
        float(merit[m].double().std().float()) for m in (free, kept & state.candidates)
    )
    share = uniform[kept].to(merit.dtype) / _SAMPLE_ROWS
    return _WorkingSet(kept.nonzero()[:, 0], share, in_pool / in_set if in_set else 1)
