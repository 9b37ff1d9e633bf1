"""Committees of small networks: their mean is the prediction, their spread the disagreement."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from warfast import checks
from warfast.backends import Backend
from warfast.backends.networks import PADDING, MemberLayers, Members, Training, flat_size
from warfast.pool.arrays import Floats, Table
from warfast.pool.scaling import Scaling


@dataclass(frozen=True)
class Fitted:
    """A trained committee. It takes scaled rows."""

    members: Members
    label_scaling: Scaling
    backend: Backend

    def predict(self, rows: Tensor) -> tuple[Floats, Floats]:
        """The members' mean and standard deviation in the labels' units, each rows x targets."""
        mean, spread = self.backend.predict_committee(self.members, rows)
        scaling = self.label_scaling
        return scaling.invert(mean.cpu().numpy()), scaling.unit * spread.cpu().numpy()

    def disagreement(self, rows: Tensor) -> Tensor:
        """The members' spread at each row, in which every target that varies counts equally."""
        _, spread = self.backend.predict_committee(self.members, rows)
        varies = spread.new_tensor(self.label_scaling.unit > 0)
        return (spread.square() * varies).sum(1).sqrt()


@dataclass(frozen=True)
class Committee:
    """The default model: ReLU networks with a learned scale on each input, trained afresh.

    Args:
        members: How many networks.
        widths: The two hidden layers, in multiples of 16.
        steps: Adam steps for each fit.
        rate: The first step's learning rate, which falls linearly to zero.
        batch_size: Rows in each step.
    """

    members: int = 5
    widths: tuple[int, int] = (64, 64)
    steps: int = 800
    rate: float = 0.01
    batch_size: int = 128

    carries_over: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for name in ("members", "steps", "batch_size"):
            checks.whole_number(name, getattr(self, name), 1)
        checks.not_negative("rate", self.rate)
        if len(self.widths) != 2 or any(
            checks.whole_number("a width", width, PADDING) % PADDING for width in self.widths
        ):
            raise ValueError(f"widths must be two multiples of {PADDING}, not {self.widths}")

    def input_scaling(self, pool: Table) -> Scaling:
        return Scaling.standard(pool, clip=5)

    def fit(
        self,
        rows: Tensor,
        labels: Table,
        backend: Backend,
        rng: np.random.Generator,
        previous: Fitted | None,
    ) -> Fitted:
        members = new_members(self.members, rows, self.widths, labels.columns, rng)
        scaling = Scaling.standard(labels)
        training = self.training(members, len(rows), rng)
        backend.train_committee(members, rows, scaling.apply(labels, rows.device), training)
        return Fitted(members, scaling, backend)

    def training(self, members: Members, count: int, rng: np.random.Generator) -> Training:
        """The root mean squared error + (sum |scales| + sum weights²) / labels."""
        state = members.state
        rate_factors, l1, l2 = state.new_zeros(3, state.shape[-1])
        rate_factors.fill_(1)
        members.layers(rate_factors).scales.fill_(3)
        members.layers(l1).scales.fill_(1 / count)
        penalised = members.layers(l2)
        for weights in (penalised.weight1, penalised.weight2, penalised.weight3):
            weights.fill_(1 / count)
        batches = torch.from_numpy(self._batches(count, rng)).to(state.device)
        rates = state.new_tensor(np.linspace(self.rate, 0, self.steps, endpoint=False))
        return Training(batches, rates, rate_factors, l1, l2, root=True)

    def _batches(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if count <= self.batch_size:
            return np.arange(count)[None]
        needed = self.steps * self.batch_size
        epochs = np.tile(np.arange(count), (math.ceil(needed / count), 1))
        return rng.permuted(epochs, axis=1).ravel()[:needed].reshape(self.steps, -1)


@dataclass(frozen=True)
class PaperCommittee:
    """The paper's model: five small networks that train for 100 more steps each round."""

    carries_over: ClassVar[bool] = True

    def input_scaling(self, pool: Table) -> Scaling:
        return Scaling.min_max(pool)

    def fit(
        self,
        rows: Tensor,
        labels: Table,
        backend: Backend,
        rng: np.random.Generator,
        previous: Fitted | None,
    ) -> Fitted:
        if previous is not None and previous.members.targets == labels.columns:
            members = replace(previous.members, state=previous.members.state.clone())
        else:
            members = new_members(5, rows, (16, 32), labels.columns, rng)
        # The paper has one target and leaves it unscaled. Several must count equally.
        scaling = Scaling.identity(1) if labels.columns == 1 else Scaling.standard(labels)
        training = self.training(members, len(rows), rng)
        backend.train_committee(members, rows, scaling.apply(labels, rows.device), training)
        return Fitted(members, scaling, backend)

    def training(self, members: Members, count: int, rng: np.random.Generator) -> Training:
        """Full-batch steps on the mean squared error, with a weight decay of 0.001."""
        state = members.state
        rate_factors = state.new_ones(state.shape[-1])
        members.layers(rate_factors).scales.zero_()
        batches = torch.arange(count, device=state.device)[None]
        l1, l2 = torch.zeros_like(rate_factors), rate_factors * 0.001 / 2
        return Training(batches, state.new_full((100,), 0.001), rate_factors, l1, l2, root=False)


Model = Committee | PaperCommittee


def new_members(
    count: int, rows: Tensor, widths: tuple[int, int], targets: int, rng: np.random.Generator
) -> Members:
    """Networks for these rows, drawn as `torch.nn.Linear` draws them, with scales of 1."""
    columns = rows.shape[1]
    size = flat_size(MemberLayers.shapes(columns, widths, targets))
    members = Members(columns, widths, targets, rows.new_zeros(count, 3, size))
    *layers, scales = members.layers()
    for layer, inputs in zip(layers, np.repeat([columns, *widths], 2), strict=True):
        layer.copy_(torch.from_numpy(rng.uniform(-1, 1, layer.shape) / math.sqrt(inputs)))
    scales.fill_(1)
    return members
