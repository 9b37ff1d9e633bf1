"""Compiled kernels as a back end: allocates their results and calls them."""

from typing import Any

import torch
from torch import Tensor

from warfast.backends.interface import rank_type
from warfast.backends.networks import Critic, Members, Training

_WORK_BETWEEN_INTERRUPTS = 1 << 30
SORT, TO_RANKS, FROM_RANKS = range(3)


class Native:
    """`kernels` write into tensors that they are given: see csrc/bindings and triton_kernels."""

    def __init__(self, name: str, kernels: Any) -> None:
        self.name, self.kernels = name, kernels

    def train_critic(self, critic: Critic, rows: Tensor, mass: Tensor, rates: Tensor) -> None:
        by_bjorck = critic.constraint == "bjorck"
        # Python sees Ctrl-C only between calls.
        most = max(1, _WORK_BETWEEN_INTERRUPTS // rows.numel())
        for part in rates.split(most) if rates.shape[0] > most else [rates]:
            self.kernels.train_critic(critic.state, critic.steps_done, by_bjorck, rows, mass, part)
            critic.steps_done += len(part)

    def critic_values(self, critic: Critic, rows: Tensor) -> Tensor:
        values = rows.new_empty(len(rows))
        self.kernels.critic_values(critic.state, rows, values)
        return values

    def best_row(
        self, critic: Critic, rows: Tensor, merit: Tensor, candidates: Tensor, beta: float
    ) -> Tensor:
        row = rows.new_empty(1, dtype=torch.int64)
        self.kernels.best_row(critic.state, rows, merit, candidates, beta, row)
        return row

    def train_committee(
        self, members: Members, rows: Tensor, labels: Tensor, training: Training
    ) -> None:
        self.kernels.train_committee(
            members.state, members.steps_done, members.widths, rows, labels, *training
        )
        members.steps_done += len(training.rates)

    def predict_committee(self, members: Members, rows: Tensor) -> tuple[Tensor, Tensor]:
        mean, spread = rows.new_empty(2, len(rows), members.targets)
        self.kernels.predict_committee(members.state, members.widths, rows, mean, spread)
        return mean, spread

    def mean_distance(self, queries: Tensor, rows: Tensor, closeness: bool = False) -> Tensor:
        means = queries.new_empty(len(queries))
        self.kernels.mean_distance(queries, rows, closeness, means)
        return means

    def nearest(self, queries: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        distances = queries.new_empty(len(queries))
        positions = queries.new_empty(len(queries), dtype=torch.int64)
        self.kernels.nearest(queries, rows, distances, positions)
        return distances, positions

    def mean_direction(self, queries: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
        means = torch.empty_like(queries)
        self.kernels.mean_direction(queries, rows, weights, means)
        return means

    def bjorck(self, w: Tensor, iterations: int | None) -> Tensor:
        return self.bjorck_gradient(w, None, iterations)

    def bjorck_gradient(self, w: Tensor, gradient: Tensor | None, iterations: int | None) -> Tensor:
        out = w.new_empty(w.shape)
        self.kernels.bjorck(w, gradient, iterations or 0, out)
        return out

    def group_sort(self, x: Tensor, size: int, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
        ranks = torch.empty_like(x, dtype=rank_type(size))
        return self._move(SORT, x, ranks, size, dim, descending), ranks

    def group_move(self, x: Tensor, ranks: Tensor, size: int, dim: int, to_ranks: bool) -> Tensor:
        return self._move(TO_RANKS if to_ranks else FROM_RANKS, x, ranks, size, dim, False)

    def _move(
        self, move: int, x: Tensor, ranks: Tensor, size: int, dim: int, descending: bool
    ) -> Tensor:
        """The kernel works in memory order, whichever order of the dimensions that is."""
        result = out = torch.empty_like(ranks, dtype=x.dtype)
        strides = out.stride()
        if x.stride() != strides:
            x = torch.empty_like(out).copy_(x)
        if not out.is_contiguous():
            order = sorted(range(out.ndim), key=strides.__getitem__, reverse=True)
            x, ranks, out = x.permute(order), ranks.permute(order).contiguous(), out.permute(order)
        inner = strides[dim] if size > 1 else 1
        self.kernels.move_groups(move, x, size, inner, descending, ranks, out)
        return result
