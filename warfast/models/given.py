"""A committee's bare predictions for the pool, standing in for a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from warfast.backends.reference import mean_and_spread
from warfast.models.base import Fitted, Model, Task
from warfast.pool.arrays import as_numbers
from warfast.pool.pool import Inputs
from warfast.pool.scaling import Scaling
from warfast.pool.table import Table


class Given(Model):
    def __init__(self, predictions: Any, pool_size: int) -> None:
        if isinstance(predictions, list | tuple):
            predictions = [as_numbers(member, "predictions") for member in predictions]
        array = as_numbers(predictions, "predictions")
        if array.ndim not in (2, 3) or array.shape[1] != pool_size or len(array) < 2:
            raise ValueError(
                f"predictions must have the shape (members, {pool_size}) or (members, {pool_size}, "
                f"targets), with at least 2 members, not {array.shape}"
            )
        self.members = [
            Table(member.reshape(pool_size, -1), f"predictions[{index}]").read()
            for index, member in enumerate(array)
        ]

    def fit(self, task: Task) -> Fitted:
        given, labelled = self.members[0].shape[1], task.labels.shape[1]
        if given != labelled:
            raise ValueError(f"predictions have {given} target(s), but y has {labelled}")
        scaling = Scaling.standard(np.concatenate(self.members))
        scaled = [scaling.apply(each, task.pool.device) for each in self.members]
        return Fitted(_OfPool(*mean_and_spread(torch.stack(scaled))), scaling)


@dataclass(frozen=True)
class _OfPool:
    """Knows the pool alone, which is all that `select` asks about."""

    mean: Tensor
    spread: Tensor

    def __call__(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        return self.mean[inputs.positions], self.spread[inputs.positions]
