"""WAR's bound without a critic.

If labelled rows may carry any weights, the Wasserstein distance from the pool to them is the mean
distance to the nearest one. So the drop from adding a row is known exactly.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from warfast import checks
from warfast.pool.pool import SMALL_ROWS
from warfast.strategies.kmeans import kmeans_rows
from warfast.strategies.picking import doubt, in_parts, narrowed, weighted_sample, without_outliers
from warfast.strategies.regions import rare_regions
from warfast.strategies.round import FEWEST_LABELS, Round, Sampling, squared_disagreement

_SAMPLE_ROWS = 2048
_PICKS_FROM_A_SAMPLE = 256
_LEADERS = 32


@dataclass(frozen=True)
class Transport:
    """Picks the rows that most shorten the way from uncertain rows to their nearest label.

    Args:
        alpha: How strongly outliers are passed over, as in `WAR`.
    """

    alpha: float = 2.0

    sampling = Sampling(SMALL_ROWS, squared_disagreement)

    def __post_init__(self) -> None:
        checks.not_negative("alpha", self.alpha)

    def pick(self, state: Round, count: int) -> Tensor:
        if state.label_count < FEWEST_LABELS:
            return kmeans_rows(state, count)
        rows, (values, disagreement) = narrowed(state.view.rows), state.beliefs()
        weights = doubt(state, without_outliers(state, disagreement, self.alpha))
        # The predictions count for as much as all the inputs together.
        points = torch.cat([_normalised(state, each) for each in (rows, values)], 1)

        rare = rare_regions(state, rows, disagreement, count)
        return torch.cat([rare, transport_rows(state, points, weights, count - len(rare))])


def transport_rows(state: Round, points: Tensor, weights: Tensor, count: int) -> Tensor:
    picks = [torch.empty_like(weights[:0], dtype=torch.int64)]
    for part in in_parts(count, _PICKS_FROM_A_SAMPLE):
        free = state.candidates.nonzero()[:, 0]
        drawn, standing = weighted_sample(weights[free], _SAMPLE_ROWS, state.rng)
        sample = points[free[drawn]]
        gaps = state.backend.nearest(sample, points[state.taken])[0]
        picks.append(free[drawn[best_gains(sample, standing, gaps, part)]])
        state.take(picks[-1])
    return torch.cat(picks)


def _normalised(state: Round, points: Tensor) -> Tensor:
    typical = state.view.typical.nonzero()[:, 0]
    size = points[typical[:: len(typical) // 1024 + 1]].double().var(0).sum().sqrt().float()
    return points / size if size > 0 else points


def best_gains(points: Tensor, weights: Tensor, gaps: Tensor, count: int) -> Tensor:
    """Greedily, the points c with the highest sum over x of weight * max(0, gap - |x - c|).

    Gains only shrink. So only the leaders' are updated after each pick, for as long as one of them
    stays ahead of what the others had.
    """
    points, weights, gaps = points.double(), weights.double(), gaps.double()

    def gains(distances: Tensor) -> Tensor:
        # Rounded, so that equal gains tie whatever the order of their sums.
        return ((gaps - distances).relu_() @ weights).float()

    bounds = torch.cat([gains(torch.cdist(block, points)) for block in points.split(2 * _LEADERS)])
    picks: list[int] = []
    while len(picks) < count:
        ranked = bounds.argsort(descending=True, stable=True)[: len(points) - len(picks)]
        leaders = ranked[:_LEADERS].sort().values
        bar = float(bounds[ranked[_LEADERS]]) if len(ranked) > _LEADERS else 0
        distances, spent = torch.cdist(points[leaders], points), bounds.new_zeros(len(leaders))
        while True:
            leads = gains(distances) + spent
            if len(picks) == count or leads[best := int(leads.argmax())] < bar:
                break
            picks.append(int(leaders[best]))
            gaps, spent[best] = torch.minimum(gaps, distances[best]), -torch.inf
        bounds[leaders] = leads
    return torch.tensor(picks, device=points.device)
