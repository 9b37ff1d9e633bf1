"""Wasserstein active regression (Bobbia and Picard, 2024)."""

from dataclasses import dataclass
from typing import Literal, get_args

import torch
from torch import Tensor

from warfast import checks
from warfast.backends.networks import Constraint
from warfast.models.critic import new_critic
from warfast.strategies.kmeans import kmeans_rows
from warfast.strategies.picking import PENALTY_ROWS, without_outliers
from warfast.strategies.round import FEWEST_LABELS, Round

_RATE = 0.01
_FIRST_STEPS = 100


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
        penalty_rows: How many rows stand for the pool in the outlier penalty. None for all.
    """

    alpha: float = 2.0
    beta: float = 2.0
    constraint: Constraint = "bjorck"
    steps: int = 10
    fewest_labels: int = FEWEST_LABELS
    uncertainty: Literal["disagreement", "loss-bound"] = "disagreement"
    penalty_rows: int | None = PENALTY_ROWS

    def __post_init__(self) -> None:
        checks.not_negative("alpha", self.alpha)
        checks.not_negative("beta", self.beta)
        checks.one_of("constraint", self.constraint, get_args(Constraint))
        checks.whole_number("steps", self.steps, 1)
        checks.whole_number("fewest_labels", self.fewest_labels, 1)
        checks.one_of("uncertainty", self.uncertainty, ("disagreement", "loss-bound"))
        if self.penalty_rows is not None:
            checks.whole_number("penalty_rows", self.penalty_rows, 2)

    @classmethod
    def paper(cls, alpha: float = 2, beta: float = 3) -> "WAR":
        """As published: 100 steps for each pick, and the exact penalty."""
        return cls(alpha, beta, steps=100, fewest_labels=2, penalty_rows=None)

    def pick(self, state: Round, count: int) -> Tensor:
        if state.label_count < self.fewest_labels:
            return kmeans_rows(state, count)

        rows, backend = state.pool.rows, state.pool.backend
        merit = self._merit(state)
        if "critic" not in state.memory:
            state.memory["critic"] = new_critic(rows, self.constraint, state.rng)
        critic = state.memory["critic"]
        taken, already = state.taken.to(rows.dtype), int(state.taken.sum())
        picks = []
        for done in range(count):
            mass = 1 / len(rows) - taken / (already + done)
            steps = self.steps if critic.steps_done else max(self.steps, _FIRST_STEPS)
            backend.train_critic(critic, rows, mass, rows.new_full((steps,), _RATE))
            row = backend.best_row(critic, rows, merit, state.candidates, self.beta)
            taken.index_fill_(0, row, 1)
            state.candidates.index_fill_(0, row, False)
            picks.append(row)
        return torch.cat(picks)

    def _merit(self, state: Round) -> Tensor:
        rows, backend = state.pool.rows, state.pool.backend
        values, uncertainty = state.beliefs()
        if self.uncertainty == "loss-bound":
            distance, nearest = backend.nearest(rows, rows[state.labelled])
            uncertainty = ((values - values[state.labelled][nearest]).norm(dim=1) + distance) ** 2
        return without_outliers(state, uncertainty, self.alpha, self.penalty_rows)
