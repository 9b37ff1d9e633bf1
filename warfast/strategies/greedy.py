"""Greedy sampling (Wu, Lin and Huang, 2019)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from warfast.strategies.picking import distances_to, one_by_one
from warfast.strategies.round import PAPERS_FEWEST_LABELS, Round


@dataclass(frozen=True)
class GSx:
    """Picks the row farthest from every taken row; from nothing, the row nearest the centroid."""

    def pick(self, state: Round, count: int) -> Tensor:
        return farthest_rows(state, state.view.rows, count)


def farthest_rows(state: Round, points: Tensor, count: int) -> Tensor:
    nearest, gaps = state.backend.nearest, points.new_full((len(points),), torch.inf)

    def scores_after(added: Tensor) -> Tensor:
        if len(added) == 0:
            return -nearest(points, points.double().mean(0, keepdim=True).float())[0]
        return torch.minimum(gaps, nearest(points, points[added])[0], out=gaps)

    return one_by_one(state, count, scores_after)


@dataclass(frozen=True)
class IGS:
    """Picks the row with the highest least product of input distance and label distance.

    Predictions stand in for the labels that are not known. It starts as `GSx`.
    """

    def pick(self, state: Round, count: int) -> Tensor:
        if (
            state.label_count < PAPERS_FEWEST_LABELS
            or not (values := state.beliefs().values.double()).any()
        ):
            return GSx().pick(state, count)
        rows = state.view.rows.double()
        gaps = rows.new_full((len(rows),), torch.inf)

        def scores_after(added: Tensor) -> Tensor:
            for part, distances in distances_to(rows, added):
                label_gaps = (values[part, None] - values).square_().sum(2).sqrt_()
                torch.minimum(gaps, distances.mul_(label_gaps).amin(0), out=gaps)
            return gaps

        return one_by_one(state, count, scores_after)
