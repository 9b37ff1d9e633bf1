"""Inverse-distance based exploration (Bemporad, 2023)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from warfast import checks
from warfast.strategies.kmeans import kmeans_rows
from warfast.strategies.picking import distances_to, one_by_one
from warfast.strategies.round import PAPERS_FEWEST_LABELS, Round


@dataclass(frozen=True)
class IDEAL:
    """Picks the highest (1 + omega density) (residual variance + delta exploration).

    Predictions stand in for the labels that are not known. It starts with k-means.
    """

    omega: float = 1.0
    delta: float = 3.0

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
            for part, distances in distances_to(rows, added):
                squares = distances.square_().clamp_(min=1e-30)
                log_weights = -squares - squares.log()
                before, log_total = log_total, torch.logaddexp(log_total, log_weights.logsumexp(0))
                residuals = (values[part, None] - values).square().sum(2)
                variance = variance * (before - log_total).exp()
                variance += (residuals * (log_weights - log_total).exp()).sum(0)
                closeness = closeness + (1 / squares).sum(0)
            exploration = 2 / torch.pi * torch.atan(1 / closeness)
            return torch.as_tensor(boost * (variance + self.delta * exploration))

        return one_by_one(state, count, scores_after)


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
    blocks = distances_to(distinct, everything)
    reach = torch.cat([d.topk(nearest, largest=False).values[:, 1:].sum(1) for _, d in blocks])
    reach = reach.clamp(min=1e-30)
    return torch.as_tensor((reach.min() / reach)[original] ** columns)
