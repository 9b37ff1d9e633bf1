"""Inverse-distance based exploration (Bemporad, 2023)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from warfast import checks
from warfast.pool.pool import SMALL_ROWS
from warfast.strategies.kmeans import kmeans_rows
from warfast.strategies.picking import in_parts
from warfast.strategies.round import PAPERS_FEWEST_LABELS, Round, Sampling

_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class IDEAL:
    """Picks the highest (1 + omega density) (residual variance + delta exploration).

    Predictions stand in for the labels that are not known. It starts with k-means.
    """

    omega: float = 1.0
    delta: float = 3.0

    sampling = Sampling(SMALL_ROWS)  # the density takes all pairs

    def __post_init__(self) -> None:
        checks.not_negative("omega", self.omega)
        checks.not_negative("delta", self.delta)

    def pick(self, state: Round, count: int) -> Tensor:
        if state.label_count < PAPERS_FEWEST_LABELS:
            return kmeans_rows(state, count)
        rows, values = state.view.rows.double(), state.beliefs().values.double()
        rows, values = 2 * rows / _range(rows), values / _range(values[state.labelled])
        if self.omega and "density" not in state.view.cache:
            state.view.cache["density"] = _density(rows)
        boost = 1 + self.omega * state.view.cache.get("density", 0)
        # The weights exp(-d²) / d² underflow in wide pools, so their sum is kept as a logarithm.
        log_total, variance, closeness = rows.new_zeros(3, len(rows))
        log_total -= torch.inf

        def scores_after(added: Tensor) -> Tensor:
            nonlocal log_total, variance, closeness
            for part, distances in _distances_to(rows, added):
                squares = distances.square_().clamp_(min=1e-30)
                log_weights = -squares - squares.log()
                before, log_total = log_total, torch.logaddexp(log_total, log_weights.logsumexp(0))
                residuals = (values[part, None] - values).square().sum(2)
                variance = variance * (before - log_total).exp()
                variance += (residuals * (log_weights - log_total).exp()).sum(0)
                closeness = closeness + (1 / squares).sum(0)
            exploration = 2 / torch.pi * torch.atan(1 / closeness)
            return torch.as_tensor(boost * (variance + self.delta * exploration))

        return _one_by_one(state, count, scores_after)


def _range(values: Tensor) -> Tensor:
    extent = values.amax(0) - values.amin(0)
    return extent.masked_fill(extent == 0, 1)


def _density(rows: Tensor) -> Tensor:
    """1 / (the mean distance to the d nearest rows)^d over d columns, scaled to at most 1."""
    columns = rows.shape[1]
    distinct, original = rows.unique(dim=0, return_inverse=True)
    everything, nearest = (
        torch.arange(len(distinct), device=rows.device),
        min(columns + 1, len(distinct)),
    )
    blocks = _distances_to(distinct, everything)
    reach = torch.cat([d.topk(nearest, largest=False).values[:, 1:].sum(1) for _, d in blocks])
    reach = reach.clamp(min=1e-30)
    return torch.as_tensor((reach.min() / reach)[original] ** columns)


def _one_by_one(state: Round, count: int, scores_after: Callable[[Tensor], Tensor]) -> Tensor:
    """Greedy picks. `scores_after` is given the taken rows, and then each pick in turn."""
    picks = [state.taken.nonzero()[:, 0]]
    for _ in in_parts(count, 1):
        scores = scores_after(picks[-1])
        picks.append(scores.masked_fill(~state.candidates, -torch.inf).argmax(0, keepdim=True))
        state.candidates.index_fill_(0, picks[-1], False)
    return torch.cat(picks[1:])


def _distances_to(points: Tensor, others: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Some of the positions `others` at a time, with the distances from those points to all."""
    for part in others.split(max(1, _BLOCK_CELLS // len(points))):
        yield part, torch.cdist(points[part], points)
