"""Strategies that cover the space of a classifier's features."""

from dataclasses import dataclass

import torch
from torch import Tensor

from warfast.models import Fitted
from warfast.strategies.greedy import farthest_rows
from warfast.strategies.round import Round
from warfast.strategies.scored import ForClasses
from warfast.strategies.transport import transport_rows


@dataclass(frozen=True)
class CoreSet(ForClasses):
    """`GSx` on the features (Sener and Savarese, 2018)."""

    def pick_by(self, fitted: Fitted, state: Round, count: int) -> Tensor:
        return farthest_rows(state, self.network(fitted).features(state.view.inputs), count)


@dataclass(frozen=True)
class KMedian(ForClasses):
    """`Transport` on the features, with every row of the same weight."""

    def pick_by(self, fitted: Fitted, state: Round, count: int) -> Tensor:
        points = self.network(fitted).features(state.view.inputs)
        return transport_rows(state, points, torch.ones_like(points[:, 0]), count)
