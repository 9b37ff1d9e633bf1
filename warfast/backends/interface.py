"""What a back end provides. Tensors are contiguous, and rows are float32."""

from typing import Protocol

from torch import Tensor

from warfast.backends.networks import Critic, Members, Training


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

    def mean_distance(self, queries: Tensor, rows: Tensor) -> Tensor:
        """Each query's mean Euclidean distance to the rows."""

    def nearest(self, queries: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Each query's distance to its nearest row, and the first such row's position."""
