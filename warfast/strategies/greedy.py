"""Greedy sampling (Wu, Lin and Huang, 2019)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from warfast.progress import progress
from warfast.strategies.round import PAPERS_FEWEST_LABELS, Round

_LEADERS = 512
_BLOCK_ROWS, _BLOCK_CELLS = 2048, 1 << 17


@dataclass(frozen=True)
class GSx:
    """Picks the row farthest from every taken row; from nothing, the row nearest the centroid."""

    def pick(self, state: Round, count: int) -> Tensor:
        return farthest_rows(state, state.view.rows, count)


@dataclass(frozen=True)
class IGS:
    """Picks the row with the highest least product of input distance and label distance.

    Predictions stand in for the labels that are not known. It starts as `GSx`.
    """

    def pick(self, state: Round, count: int) -> Tensor:
        if state.label_count < PAPERS_FEWEST_LABELS or not (values := state.beliefs().values).any():
            return GSx().pick(state, count)
        points, columns = torch.cat([state.view.rows, values], 1).double(), state.view.rows.shape[1]

        def least_products(queries: Tensor, taken: Tensor) -> Tensor:
            least = queries.new_full((len(queries),), torch.inf)
            for block, out in zip(
                queries.split(_BLOCK_ROWS), least.split(_BLOCK_ROWS), strict=True
            ):
                for part in taken.split(_BLOCK_CELLS // len(block)):
                    products = torch.cdist(part[:, :columns], block[:, :columns])
                    labels = part[:, None, columns:] - block[:, columns:]
                    products *= labels.norm(dim=2) if values.shape[1] > 1 else labels[..., 0].abs_()
                    torch.minimum(out, products.amin(0), out=out)
            return least

        return _widest_gaps(state, points, least_products, count)


def farthest_rows(state: Round, points: Tensor, count: int) -> Tensor:
    def gaps(queries: Tensor, taken: Tensor) -> Tensor:
        return state.backend.nearest(queries, taken)[0]

    if state.taken.any():
        return _widest_gaps(state, points, gaps, count)
    to_centroid = gaps(points, points.double().mean(0, keepdim=True).float())
    state.take(first := to_centroid.masked_fill(~state.candidates, torch.inf).argmin(0, True))
    return torch.cat([first, _widest_gaps(state, points, gaps, count - 1)])


def _widest_gaps(
    state: Round, points: Tensor, gaps_to: Callable[[Tensor, Tensor], Tensor], count: int
) -> Tensor:
    """One by one, the point with the widest gap to those taken. Ties go to the lowest row.

    Gaps only shrink. So only the leaders' are updated after each pick, for as long as one of them
    stays ahead of what the others had.
    """
    gaps, added = points.new_full((len(points),), torch.inf), state.taken.nonzero()[:, 0]
    picks: list[int] = []
    with progress("Picking", count, "rows") as report:
        while len(picks) < count:
            torch.minimum(gaps, gaps_to(points, points[added]), out=gaps)
            gaps.masked_fill_(~state.candidates, -torch.inf)
            bar = float(gaps.topk(min(_LEADERS, len(gaps)), sorted=False).values.min())
            leading = (gaps > bar).index_fill_(0, gaps.argmax(0, True), True).nonzero()[:, 0]
            leaders, leads, before = points[leading], gaps[leading], len(picks)
            best = int(leads.argmax())
            while len(picks) == before or (len(picks) < count and leads[best] > bar):
                picks.append(int(leading[best]))
                torch.minimum(leads, gaps_to(leaders, leaders[best : best + 1]), out=leads)
                leads[best] = -torch.inf
                best = int(leads.argmax())
            state.take(added := added.new_tensor(picks[before:]))
            report(len(picks))
    return added.new_tensor(picks)
