"""What a back end provides.

Tensors are contiguous, but for GroupSort's. The networks' are float32; the distances and Björck
also take float64.
"""

from typing import Protocol

import torch
from torch import Tensor

from warfast.backends.networks import Critic, Members, Training


def rank_type(group_size: int) -> torch.dtype:
    return torch.uint8 if group_size <= 256 else torch.int64


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    def train_critic(self, critic: Critic, rows: Tensor, mass: Tensor, rates: Tensor) -> None:
        """Take one Adam step per rate up sum(mass * critic(rows)). The masses sum to zero."""

    def critic_values(self, critic: Critic, rows: Tensor) -> Tensor:
        """The critic's value at each row."""

    def best_row(
        self, critic: Critic, rows: Tensor, merit: Tensor, candidates: Tensor, beta: float
    ) -> Tensor:
        """The first candidate with the highest merit / std(merit) + beta critic / std(critic).

        Both deviations are over the candidates, a mask. The result has one element.
        """

    def train_committee(
        self, members: Members, rows: Tensor, labels: Tensor, training: Training
    ) -> None:
        """Train every member on the same batches."""

    def predict_committee(self, members: Members, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The members' mean and population standard deviation, each rows x targets."""

    def mean_distance(self, queries: Tensor, rows: Tensor, closeness: bool = False) -> Tensor:
        """Each query's mean Euclidean distance to the rows, or its mean 1 / (1 + distance)."""

    def nearest(self, queries: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Each query's distance to its nearest row, and the first such row's position."""

    def mean_direction(self, queries: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
        """For each query, the mean over the rows of weight * the unit vector from row to query."""

    def bjorck(self, w: Tensor, iterations: int | None) -> Tensor:
        """See `warfast.ops.bjorck`."""

    def bjorck_gradient(self, w: Tensor, gradient: Tensor, iterations: int | None) -> Tensor:
        """The gradient of `w`, from that of its polar factor."""

    def group_sort(self, x: Tensor, size: int, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
        """The sorted values and each input's rank in its group, laid out as `empty_like(x)`."""

    def group_move(self, x: Tensor, ranks: Tensor, size: int, dim: int, to_ranks: bool) -> Tensor:
        """Move values to their ranks in each group, or back. Laid out as `empty_like(ranks)`."""
