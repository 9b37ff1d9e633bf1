"""Wasserstein active regression (Bobbia and Picard, 2024)."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import torch
from torch import Tensor

from warfast import checks
from warfast.backends.networks import Constraint
from warfast.models.critic import new_critic
from warfast.pool.pool import SMALL_ROWS
from warfast.strategies.kmeans import kmeans_rows
from warfast.strategies.picking import doubt, in_parts, narrowed, weighted_sample, without_outliers
from warfast.strategies.regions import rare_regions
from warfast.strategies.round import (
    FEWEST_LABELS,
    PAPERS_FEWEST_LABELS,
    Round,
    Sampling,
    squared_disagreement,
)

_RATE = 0.01
_FIRST_STEPS = 100
_SHORTLIST_FOR_A_PICK = 4
_SHORTEST_LIST = 128
_PICKS_FROM_A_LIST = 256
_MOST_TAKEN = 4096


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

    @property
    def sampling(self) -> Sampling:
        above = math.inf if self.exact else SMALL_ROWS
        return Sampling(above, squared_disagreement, self.fewest_labels)

    def pick(self, state: Round, count: int) -> Tensor:
        if state.label_count < self.fewest_labels:
            return kmeans_rows(state, count, self.exact)
        rows = state.view.rows if self.exact else narrowed(state.view.rows)
        uncertainty = self._uncertainty(state)
        merit = without_outliers(state, uncertainty, self.alpha, self.exact)
        if "critic" not in state.memory:
            state.memory["critic"] = new_critic(rows, self.constraint, state.rng)

        picks = [] if self.exact else [rare_regions(state, rows, uncertainty, count)]
        for part in in_parts(count - sum(map(len, picks)), _PICKS_FROM_A_LIST):
            free = state.candidates.nonzero()[:, 0]
            listed = free if self.exact else _shortlist(state, free, merit, part)
            picks.append(self._pick_from(state, rows, listed, merit[listed], part))
            state.take(picks[-1])
        return torch.cat(picks)

    def _pick_from(
        self, state: Round, rows: Tensor, listed: Tensor, merit: Tensor, count: int
    ) -> Tensor:
        critic, backend = state.memory["critic"], state.backend
        share, taken = self._masses(state)
        already, seen = int(state.taken.sum()), (share + taken).nonzero()[:, 0]
        # The critic trains on the rows that have a mass, with room behind them for the picks.
        points = torch.cat([rows[seen], rows.new_empty(count, rows.shape[1])])
        share = torch.cat([share[seen], share.new_zeros(count)])
        taken = torch.cat([taken[seen], taken.new_ones(count)])
        options, is_open = rows[listed], torch.ones_like(listed, dtype=torch.bool)

        picks = []
        for done, _ in enumerate(in_parts(count, 1)):
            end = len(seen) + done
            mass = share[:end] - taken[:end] / (already + done)
            steps = self.steps if critic.steps_done else max(self.steps, _FIRST_STEPS)
            backend.train_critic(critic, points[:end], mass, rows.new_full((steps,), _RATE))
            picks.append(row := backend.best_row(critic, options, merit, is_open, self.beta))
            is_open.index_fill_(0, row, False)
            torch.index_select(options, 0, row, out=points[end : end + 1])
        return listed[torch.cat(picks)]

    def _masses(self, state: Round) -> tuple[Tensor, Tensor]:
        """Each row's share of the pool, and how many taken rows it stands for."""
        typical = torch.ones_like(state.taken) if self.exact else state.view.typical
        taken, rows = state.taken.float(), state.taken.nonzero()[:, 0]
        if not self.exact and len(rows) > _MOST_TAKEN:
            kept = rows[state.rng.choice(len(rows), _MOST_TAKEN, replace=False)]
            taken.zero_()[kept] = len(rows) / _MOST_TAKEN
        return typical.float() / typical.sum(), taken

    def _uncertainty(self, state: Round) -> Tensor:
        rows, backend = state.view.rows, state.backend
        values, uncertainty = state.beliefs()
        if self.uncertainty == "loss-bound":
            distance, nearest = backend.nearest(rows, rows[state.labelled])
            uncertainty = ((values - values[state.labelled][nearest]).norm(dim=1) + distance) ** 2
        return uncertainty


def _shortlist(state: Round, free: Tensor, merit: Tensor, count: int) -> Tensor:
    """The highest scores of a whole pool are at its fringes. Drawn rows are more typical."""
    length = max(_SHORTLIST_FOR_A_PICK * count, _SHORTEST_LIST)
    return free[weighted_sample(doubt(state, merit)[free], length, state.rng)[0]]
