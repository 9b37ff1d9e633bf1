"""Wasserstein active regression (Bobbia and Picard, 2024)."""

from dataclasses import dataclass
from typing import Literal, get_args

import torch
from torch import Tensor

from warfast import checks
from warfast.backends.networks import Constraint
from warfast.models.critic import new_critic
from warfast.strategies.kmeans import kmeans_rows
from warfast.strategies.picking import doubt, pool_sample, weighted_sample, without_outliers
from warfast.strategies.round import FEWEST_LABELS, PAPERS_FEWEST_LABELS, Round

_RATE = 0.01
_FIRST_STEPS = 100
_SHORTLIST_FOR_A_PICK = 4
_SHORTEST_LIST = 128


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
        exact: Score every row and train the critic on every row, as the paper does. By default,
            picks come from a shortlist drawn by uncertainty, and a sample stands for the pool.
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
            return kmeans_rows(state, count, self.exact)

        rows, backend, merit = state.pool.rows, state.pool.backend, self._merit(state)
        candidates = state.candidates if self.exact else _shortlist(state, merit, count)
        stands_for_pool = pool_sample(state, self.exact)
        # The critic needs to see no other rows.
        positions = (stands_for_pool | candidates | state.taken).nonzero()[:, 0]
        rows, merit, candidates = rows[positions], merit[positions], candidates[positions]
        share = stands_for_pool[positions].to(rows.dtype) / stands_for_pool.sum()
        taken, already = state.taken[positions].to(rows.dtype), int(state.taken.sum())
        if "critic" not in state.memory:
            state.memory["critic"] = new_critic(rows, self.constraint, state.rng)
        critic = state.memory["critic"]

        picks = []
        for done in range(count):
            mass = share - taken / (already + done)
            steps = self.steps if critic.steps_done else max(self.steps, _FIRST_STEPS)
            backend.train_critic(critic, rows, mass, rows.new_full((steps,), _RATE))
            row = backend.best_row(critic, rows, merit, candidates, self.beta)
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


def _shortlist(state: Round, merit: Tensor, count: int) -> Tensor:
    """The highest scores of a whole pool are at its fringes. Drawn rows are more typical."""
    free = state.candidates.nonzero()[:, 0]
    length = max(_SHORTLIST_FOR_A_PICK * count, _SHORTEST_LIST)
    drawn, _ = weighted_sample(doubt(merit[free]), length, state.rng)
    return torch.zeros_like(state.candidates).index_fill_(0, free[drawn], True)
