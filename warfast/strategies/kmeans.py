"""A spread-out batch for when there is no model yet: the rows nearest to k-means centres."""

import numpy as np
import torch
from torch import Tensor

from warfast.strategies.picking import weighted_sample
from warfast.strategies.round import Round

_MOST_SEEDING_PASSES = 64
_MOST_ITERATIONS = 30
_SAMPLE_ROWS = 1 << 15
_TICK = 2**-24


def kmeans_rows(state: Round, count: int, exact: bool = False) -> Tensor:
    """Rows that are already taken count as centres that cannot move.

    Unless `exact`, the centres of a large pool are found from a sample of it.
    """
    rows, backend = state.view.rows, state.backend
    fixed = rows[state.taken]
    free, most = state.candidates.nonzero()[:, 0], max(_SAMPLE_ROWS, 32 * count)
    if not exact and len(free) > most:
        free = free[state.rng.choice(len(free), most, replace=False)]
    points = rows[free]
    to_fixed = backend.nearest(points, fixed)[0] if len(fixed) else None

    ticks = (points / _TICK).long()  # whole numbers add up alike in any order, on a GPU too
    centres = _seed_centres(state, points, to_fixed, count)
    for _ in range(_MOST_ITERATIONS):
        distances, owners = backend.nearest(points, centres)
        if to_fixed is not None:
            owners[to_fixed < distances] = count
        sums = ticks.new_zeros(count + 1, points.shape[1]).index_add_(0, owners, ticks).float()
        sizes = owners.bincount(minlength=count + 1)[:count, None]
        previous, centres = centres, torch.where(sizes > 0, sums[:count] * _TICK / sizes, centres)
        if torch.equal(previous, centres):
            break
    return _nearest_distinct(state, centres)


def _seed_centres(state: Round, points: Tensor, distances: Tensor | None, count: int) -> Tensor:
    """k-means++, which draws several centres in a pass when there are many."""
    centres: list[Tensor] = []
    for share in np.array_split(np.arange(count), min(count, _MOST_SEEDING_PASSES)):
        weights = points.new_ones(len(points)) if distances is None else distances.square()
        centres.append(points[weighted_sample(weights, len(share), state.rng)[0]])
        to_new = state.backend.nearest(points, centres[-1])[0]
        distances = to_new if distances is None else torch.minimum(distances, to_new)
    return torch.cat(centres)


def _nearest_distinct(state: Round, centres: Tensor) -> Tensor:
    """A candidate for each centre. Where two want the same row, the later one looks again."""
    picks = []
    while len(centres):
        free = state.candidates.nonzero()[:, 0]
        wanted = free[state.backend.nearest(centres, state.view.rows[free])[1]]
        wins = np.zeros(len(wanted), bool)
        wins[np.unique(wanted.cpu().numpy(), return_index=True)[1]] = True
        picks.append(wanted[wins])
        state.candidates[picks[-1]] = False
        centres = centres[~wins]
    return torch.cat(picks)
