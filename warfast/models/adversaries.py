"""WAAL's critics, which tell unlabelled rows from labelled ones by their features."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from warfast import ops
from warfast.backends import Backend
from warfast.models.critic import new_critic

_RATE = 0.003
_PENALTY = 10


class Adversary(ABC):
    @abstractmethod
    def __call__(self, features: Tensor) -> Tensor:
        """g: one number a row, which is high for those that look unlabelled."""

    @abstractmethod
    def ascend(self, features: Tensor, labelled: int) -> None:
        """One update on a batch whose first rows are the `labelled` ones."""

    def terms(self, features: Tensor, labelled: int) -> tuple[Tensor, Tensor]:
        """The means of g over the labelled and the unlabelled rows, as the loss takes them.

        The loss weighs the unlabelled more, so raising g everywhere would raise it without end.
        g is therefore measured from its mean over the unlabelled rows.
        """
        values = self(features)
        level = values[labelled:].mean()
        return values[:labelled].mean() - level, torch.zeros_like(level)


class Lipschitz(Adversary):
    """The network of `LipschitzMLP(columns)`, which one fused call updates and constrains."""

    def __init__(self, features: Tensor, backend: Backend, rng: np.random.Generator) -> None:
        self.critic, self.backend = new_critic(features, "bjorck", rng), backend
        self._rates = features.new_full((1,), _RATE)

    def __call__(self, features: Tensor) -> Tensor:
        if not features.requires_grad:
            return self.backend.critic_values(self.critic, features.contiguous())
        w1, b1, w2, b2, w3 = self.critic.layers()
        hidden = ops.group_sort(torch.addmm(b1, features, w1))
        return (ops.group_sort(torch.addmm(b2, hidden, w2)) @ w3)[:, 0]

    def ascend(self, features: Tensor, labelled: int) -> None:
        mass = features.new_full((len(features),), 1 / (len(features) - labelled))
        mass[:labelled] = -1 / labelled
        self.backend.train_critic(self.critic, features.contiguous(), mass, self._rates)


class Trained(Adversary):
    """A module that is 1-Lipschitz by its own design."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module
        self._optimiser = torch.optim.Adam(module.parameters(), _RATE, maximize=True, fused=True)

    def __call__(self, features: Tensor) -> Tensor:
        values: Tensor = self.module(features)
        return values.reshape(len(features))

    def ascend(self, features: Tensor, labelled: int) -> None:
        self._optimiser.zero_grad()
        self._objective(features, labelled).backward()
        self._optimiser.step()

    def _objective(self, features: Tensor, labelled: int) -> Tensor:
        of_labelled, of_unlabelled = self.terms(features, labelled)
        return of_unlabelled - of_labelled


class GradientPenalty(Trained):
    """The authors' way: a slope other than 1, between a labelled row and another, is fined."""

    def _objective(self, features: Tensor, labelled: int) -> Tensor:
        pairs = min(labelled, len(features) - labelled)
        shares = torch.rand_like(features[:pairs, :1])
        between = features[:pairs].lerp(features[-pairs:], shares).requires_grad_()
        (slopes,) = torch.autograd.grad(self(between).sum(), between, create_graph=True)
        fine: Tensor = (slopes.norm(dim=1) - 1).square().mean()
        return super()._objective(features, labelled) - _PENALTY * fine


class LogLoss(Trained):
    """A plain discriminator, which measures the H-divergence in place of Wasserstein's."""

    def terms(self, features: Tensor, labelled: int) -> tuple[Tensor, Tensor]:
        logits = self(features)
        return -logsigmoid(-logits[:labelled]).mean(), logsigmoid(logits[labelled:]).mean()


def unconstrained(columns: int) -> nn.Module:
    """The same shape as the Lipschitz critic."""
    first, second, last = nn.Linear(columns, 16), nn.Linear(16, 32), nn.Linear(32, 1)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)
