"""The two networks as flat buffers, laid out as in csrc/core/problems.h."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

Constraint = Literal["bjorck", "inf"]
Shapes = list[tuple[int, ...]]

PADDING = 16
"""Hidden widths and buffer sizes are multiples of this, so that they fill any SIMD vector."""


def flat_size(shapes: Shapes) -> int:
    return math.ceil(sum(map(math.prod, shapes)) / PADDING) * PADDING


def _views(flat: Tensor, shapes: Shapes) -> list[Tensor]:
    sizes = [math.prod(shape) for shape in shapes]
    pieces = flat[..., : sum(sizes)].split(sizes, dim=-1)
    return [piece.unflatten(-1, shape) for piece, shape in zip(pieces, shapes, strict=True)]


class CriticLayers(NamedTuple):
    """Weights are inputs x outputs."""

    weight1: Tensor
    bias1: Tensor
    weight2: Tensor
    bias2: Tensor
    weight3: Tensor

    @staticmethod
    def shapes(columns: int) -> Shapes:
        return [(columns, 16), (16,), (16, 32), (32,), (32, 1)]

    def flat(self) -> Tensor:
        return torch.cat([layer.flatten() for layer in self])


@dataclass
class Critic:
    """A 1-Lipschitz GroupSort network, columns -> 16 -> 32 -> 1, with its optimiser's state."""

    columns: int
    constraint: Constraint
    state: Tensor
    """3 x size: the parameters and Adam's two moments."""
    steps_done: int = 0

    def layers(self, flat: Tensor | None = None) -> CriticLayers:
        """Views of the parameters, or of another buffer of their size."""
        flat = self.state[0] if flat is None else flat
        return CriticLayers(*_views(flat, CriticLayers.shapes(self.columns)))


class MemberLayers(NamedTuple):
    """Weights are inputs x outputs, but for the last, which is outputs x inputs."""

    weight1: Tensor
    bias1: Tensor
    weight2: Tensor
    bias2: Tensor
    weight3: Tensor
    bias3: Tensor
    scales: Tensor

    @staticmethod
    def shapes(columns: int, widths: tuple[int, int], targets: int) -> Shapes:
        first, second = widths
        hidden: Shapes = [(columns, first), (1, first), (first, second), (1, second)]
        return [*hidden, (targets, second), (1, targets), (1, columns)]


@dataclass
class Members:
    """A committee's ReLU networks, with their optimiser's state."""

    columns: int
    widths: tuple[int, int]
    targets: int
    state: Tensor
    """members x 3 x size: the parameters and Adam's two moments."""
    steps_done: int = 0

    def layers(self, flat: Tensor | None = None) -> MemberLayers:
        """Views of the parameters, or of another buffer whose last dimension has their size."""
        flat = self.state[:, 0] if flat is None else flat
        shapes = MemberLayers.shapes(self.columns, self.widths, self.targets)
        return MemberLayers(*_views(flat, shapes))


class Training(NamedTuple):
    """Adam descent on the (root) mean squared error + sum(l1 |p| + l2 p²) over the parameters."""

    batches: Tensor
    """Each of its rows holds the positions of one batch. The steps take them in turn."""
    rates: Tensor
    """One a step."""
    rate_factors: Tensor
    """One a parameter, like `l1` and `l2`."""
    l1: Tensor
    l2: Tensor
    root: bool
