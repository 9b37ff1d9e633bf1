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
from warfast.models.base import Fitted, Model, Task
from warfast.models.ramps import Ramps
from warfast.pool.arrays import Floats, Positions
from warfast.pool.pool import Inputs
from warfast.pool.scaling import Scaling

_BLOCK_CELLS = 1 << 21
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class Networks:
    members: Members
    backend: Backend
    ramps: Ramps | None = None

    def __call__(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        if self.ramps is None:
            return self.backend.predict_committee(self.members, inputs.scaled)
        blocks = map(self.ramps, inputs.scaled.split(_BLOCK_CELLS // self.members.columns + 1))
        results = [self.backend.predict_committee(self.members, block) for block in blocks]
        mean, spread = map(torch.cat, zip(*results, strict=True))
        return mean, spread


@dataclass(frozen=True)
class Committee(Model):
    """The default model: ReLU networks that learn which inputs matter, trained afresh each round.

    Args:
        members: How many networks.
        widths: The two hidden layers, in multiples of 16.
        steps: Adam steps for each fit.
        rate: The first step's learning rate, which falls linearly to zero.
        batch_size: Rows in each step, or a 32nd of the labels (up to 512) if that is more.
        pieces: How many piecewise-linear features each column also gives. 0 for none.
    """

    members: int = 5
    widths: tuple[int, int] = (64, 64)
    steps: int = 1000
    rate: float = 0.03
    batch_size: int = 64
    pieces: int = 8

    def __post_init__(self) -> None:
        for name in ("members", "steps", "batch_size"):
            checks.whole_number(name, getattr(self, name), 1)
        checks.whole_number("pieces", self.pieces, 0)
        checks.not_negative("rate", self.rate)
        if len(self.widths) != 2 or any(
            checks.whole_number("a width", width, PADDING) % PADDING for width in self.widths
        ):
            raise ValueError(f"widths must be two multiples of {PADDING}, not {self.widths}")

    def fit(self, task: Task) -> Fitted:
        pool, labels, backend, rng = task.pool, task.labels, task.backend, task.rng
        ramps, columns = Ramps.between_quantiles(pool.sample.scaled, self.pieces), pool.columns
        ramps = ramps.magnified(task.inputs.scaled, pool.sample.scaled)
        features = ramps(task.inputs.scaled)
        members = new_members(self.members, features, self.widths, labels.shape[1], rng)
        # The ramps start switched off, and come on only where they pay their penalty.
        members.layers().scales[..., columns:] = 0
        members.layers().weight1.mul_(math.sqrt(members.columns / columns))
        scaling = Scaling.standard(labels)
        training = self.training(members, len(labels), rng)
        backend.train_committee(members, features, scaling.apply(labels, features.device), training)

        # Most stay off, and predictions need not compute those.
        layers = members.layers()
        used = ~((layers.scales[:, 0].abs() * layers.weight1.norm(dim=2)).amax(0) < _NEGLIGIBLE)
        used[0] = True
        return Fitted(Networks(_with_inputs(members, used), backend, ramps[used]), scaling)

    def training(self, members: Members, count: int, rng: np.random.Generator) -> Training:
        """The root mean squared error + (sum |scales| + sum weights²) / (labels x targets)."""
        state, penalty = members.state, 1 / (count * members.targets)
        rate_factors, l1, l2 = state.new_zeros(3, state.shape[-1])
        rate_factors.fill_(1)
        members.layers(rate_factors).scales.fill_(5)
        members.layers(l1).scales.fill_(penalty)
        penalised = members.layers(l2)
        for weights in (penalised.weight1, penalised.weight2, penalised.weight3):
            weights.fill_(penalty)
        size = max(self.batch_size, min(count // 32, 512))
        batches = torch.from_numpy(shuffled_batches(count, size, self.steps, rng)).to(state.device)
        rates = state.new_tensor(np.linspace(self.rate, 0, self.steps, endpoint=False))
        return Training(batches, rates, rate_factors, l1, l2, root=True)


@dataclass(frozen=True)
class PaperCommittee(Model):
    """The paper's model: five small networks that train for 100 more steps each round."""

    carries_over: ClassVar[bool] = True

    def input_scaling(self, rows: Floats) -> Scaling:
        return Scaling.min_max(rows)

    def fit(self, task: Task) -> Fitted:
        inputs, labels, carried = task.inputs, task.labels, task.carried
        backend, rng = task.backend, task.rng
        if carried and carried.targets == labels.shape[1]:
            members = replace(carried, state=carried.state.clone())
        else:
            members = new_members(5, inputs.scaled, (16, 32), labels.shape[1], rng)
        # The paper has one target and leaves it unscaled. Several must count equally.
        scaling = Scaling.identity(1) if labels.shape[1] == 1 else Scaling.standard(labels)
        training = self.training(members, len(labels), rng)
        backend.train_committee(
            members, inputs.scaled, scaling.apply(labels, task.pool.device), training
        )
        return Fitted(Networks(members, backend), scaling, members)

    def training(self, members: Members, count: int, rng: np.random.Generator) -> Training:
        """Full-batch steps on the mean squared error, with a weight decay of 0.001."""
        state = members.state
        rate_factors = state.new_ones(state.shape[-1])
        members.layers(rate_factors).scales.zero_()
        batches = torch.arange(count, device=state.device)[None]
        l1, l2 = torch.zeros_like(rate_factors), rate_factors * 0.001 / 2
        return Training(batches, state.new_full((100,), 0.001), rate_factors, l1, l2, root=False)


def shuffled_batches(count: int, size: int, steps: int, rng: np.random.Generator) -> Positions:
    """Batches x positions, to be taken in turn."""
    if count <= size:
        return np.arange(count)[None]
    epochs = np.tile(np.arange(count), (math.ceil(steps * size / count), 1))
    return rng.permuted(epochs, axis=1).ravel()[: steps * size].reshape(steps, size)


def new_members(
    count: int, rows: Tensor, widths: tuple[int, int], targets: int, rng: np.random.Generator
) -> Members:
    """Networks for these rows, drawn as `torch.nn.Linear` draws them, with scales of 1."""
    members = _zero_members(count, rows.shape[1], widths, targets, rows)
    *layers, scales = members.layers()
    for layer, inputs in zip(layers, np.repeat([members.columns, *widths], 2), strict=True):
        layer.copy_(torch.from_numpy(rng.uniform(-1, 1, layer.shape) / math.sqrt(inputs)))
    scales.fill_(1)
    return members


def _zero_members(
    count: int, columns: int, widths: tuple[int, int], targets: int, like: Tensor
) -> Members:
    size = flat_size(MemberLayers.shapes(columns, widths, targets))
    return Members(columns, widths, targets, like.new_zeros(count, 3, size))


def _with_inputs(members: Members, kept: Tensor) -> Members:
    state, layers = members.state, members.layers()
    smaller = _zero_members(len(state), int(kept.sum()), members.widths, members.targets, state)
    layers = layers._replace(weight1=layers.weight1[:, kept], scales=layers.scales[..., kept])
    for target, source in zip(smaller.layers(), layers, strict=True):
        target.copy_(source)
    return smaller
