"""Rare regions, which the outlier penalty would pass over as if each of their rows stood alone."""

import torch
from torch import Tensor

from warfast.strategies.picking import weighted_sample
from warfast.strategies.round import Round

_PICKS_FOR_A_REGION, _PICKS_FOR_THE_FIRST = 32, 8
_UNCERTAIN_QUANTILE = 0.99
_SAMPLE_ROWS = 1024
_TIGHTNESS = 3
_FEWEST_ROWS, _FEWEST_SEEN = 8, 3
_LEAST_SHARE = 1 / 2000


def rare_regions(state: Round, rows: Tensor, disagreement: Tensor, count: int) -> Tensor:
    """For a small part of a batch of `count`, one row from each region. They are now taken.

    A region is several very uncertain rows, far closer to one of them than to any taken row, that
    hold a fair share of the pool's squared disagreement.
    """
    view, none = state.view, state.taken.nonzero()[:0, 0]
    most = max(count // _PICKS_FOR_A_REGION, int(state.rng.random() < count / _PICKS_FOR_THE_FIRST))
    bar = disagreement[view.typical].quantile(_UNCERTAIN_QUANTILE)
    uncertain = (state.candidates & (disagreement > bar)).nonzero()[:, 0]
    if most == 0 or len(uncertain) == 0:
        return none

    doubts = disagreement.double().square() * view.stands_for
    drawn, shares = weighted_sample(doubts[uncertain] / doubts.sum(), _SAMPLE_ROWS, state.rng)
    seen = uncertain[drawn]
    sizes = shares * doubts.sum() / disagreement[seen].double().square()
    gaps = state.backend.nearest(rows[seen], rows[state.taken])[0]
    near = (_TIGHTNESS * torch.cdist(rows[seen].double(), rows[seen].double()) < gaps).double()
    measures = torch.stack([shares, sizes, torch.ones_like(sizes)], 1)
    least = measures.new_tensor([_LEAST_SHARE, _FEWEST_ROWS, _FEWEST_SEEN])

    picks = [none]
    for _ in range(most):
        totals = near @ measures
        # Rounded, so that equal shares tie whatever the order of their sums.
        share, best = (totals[:, 0].float() * (totals >= least).all(1)).max(0, keepdim=True)
        if share == 0:
            break
        picks.append(seen[best])
        measures *= 1 - near[best].T
        near[best] = 0
    found = torch.cat(picks)
    state.take(found)
    return found
