"""The method in plain PyTorch and float64: the tests' oracle, and the last fallback."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from warfast.backends.interface import rank_type
from warfast.backends.networks import (
    Constraint,
    Critic,
    CriticLayers,
    MemberLayers,
    Members,
    Training,
)

name = "reference"

_BLOCK_ELEMENTS = 1 << 22


def sorted_groups(x: Tensor, size: int = 2, dim: int = 1, descending: bool = True) -> Tensor:
    return _sort(x, size, dim, descending)[0].flatten(dim, dim + 1)


def _sort(x: Tensor, size: int, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    groups = _groups(x, size, dim)
    # On a GPU, torch sorts long groups by their bits, which puts a NaN with a sign first.
    keys = groups.detach().masked_fill(groups.isnan(), torch.nan)
    order = keys.argsort(dim=dim + 1, descending=descending, stable=True)
    return groups.gather(dim + 1, order), order


def _groups(x: Tensor, size: int, dim: int) -> Tensor:
    return torch.unflatten(x, dim, (x.shape[dim] // size, size))


def group_sort(x: Tensor, size: int, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    values, order = _sort(x, size, dim, descending)
    ranks = order.argsort(dim + 1).to(rank_type(size))
    return _laid_out_as(x, values), _laid_out_as(x, ranks)


def group_move(x: Tensor, ranks: Tensor, size: int, dim: int, to_ranks: bool) -> Tensor:
    groups, index = _groups(x, size, dim), _groups(ranks, size, dim).long()
    moved = groups.scatter(dim + 1, index, groups) if to_ranks else groups.gather(dim + 1, index)
    return _laid_out_as(ranks, moved)


def _laid_out_as(model: Tensor, groups: Tensor) -> Tensor:
    return torch.empty_like(model, dtype=groups.dtype).copy_(groups.reshape(model.shape))


def bjorck(w: Tensor, iterations: int | None = None) -> Tensor:
    if w.shape[-2] < w.shape[-1]:
        return bjorck(w.mT, iterations).mT.contiguous()
    if w.numel() == 0:
        return w.clone()
    z = _divide(w.double(), w.detach().abs().amax((-2, -1), keepdim=True))
    z = _divide(z, (z.mT @ z).square().sum((-2, -1), keepdim=True), power=0.25)
    identity = torch.eye(w.shape[-1], dtype=z.dtype, device=z.device)
    for _ in range(iterations or 100):
        gram = z.mT @ z
        z = 1.5 * z - 0.5 * z @ gram
        if iterations is None and not ((gram - identity).abs() > 1e-12).any():
            break
    return z.to(w.dtype)


def _divide(z: Tensor, by: Tensor, power: float = 1) -> Tensor:
    return z / by.masked_fill(by == 0, 1) ** power


@torch.inference_mode(False)
def bjorck_gradient(w: Tensor, gradient: Tensor, iterations: int | None) -> Tensor:
    return _gradient(lambda z: (bjorck(z, iterations) * gradient).sum(), w.clone()).contiguous()


def constrain(layers: CriticLayers, constraint: Constraint) -> CriticLayers:
    """The layers, made 1-Lipschitz."""
    w1, b1, w2, b2, w3 = layers
    if constraint == "bjorck":
        return CriticLayers(bjorck(w1), b1, bjorck(w2), b2, bjorck(w3))
    return CriticLayers(w1 / w1.norm(dim=0), b1, w2 / w2.abs().sum(0), b2, w3 / w3.abs().sum(0))


def critic_forward(layers: CriticLayers, rows: Tensor) -> Tensor:
    w1, b1, w2, b2, w3 = layers
    return (sorted_groups(sorted_groups(rows @ w1 + b1) @ w2 + b2) @ w3).squeeze(-1)


def members_forward(layers: MemberLayers, rows: Tensor) -> Tensor:
    """members x rows x targets"""
    w1, b1, w2, b2, w3, b3, scales = layers
    return (((rows * scales) @ w1 + b1).relu() @ w2 + b2).relu() @ w3.mT + b3


def _gradient(loss: Callable[..., Tensor], parameters: Tensor, *arguments: Tensor) -> Tensor:
    parameters = parameters.detach().requires_grad_()
    return torch.autograd.grad(loss(parameters, *arguments), parameters)[0]


def _adam_step(state: Tensor, gradient: Tensor, step: int, rate: Tensor) -> None:
    parameters, mean, square = state.unbind(-2)
    mean.lerp_(gradient, 1 - 0.9)
    square.lerp_(gradient**2, 1 - 0.999)
    parameters -= rate * (mean / (1 - 0.9**step)) / ((square / (1 - 0.999**step)).sqrt() + 1e-8)


def _copy(*tensors: Tensor) -> list[Tensor]:
    return [tensor.to(torch.float64, copy=True) for tensor in tensors]


# Leaving inference mode also turns gradients on, whatever the caller has set.
@torch.inference_mode(False)
def train_critic(critic: Critic, rows: Tensor, mass: Tensor, rates: Tensor) -> None:
    state, rows, mass = _copy(critic.state, rows, mass)

    def loss(parameters: Tensor) -> Tensor:
        return -mass @ critic_forward(constrain(critic.layers(parameters), critic.constraint), rows)

    for rate in rates:
        critic.steps_done += 1
        _adam_step(state, _gradient(loss, state[0]), critic.steps_done, rate)
        state[0] = constrain(critic.layers(state[0]), critic.constraint).flat()
    critic.state = state.float()


def critic_values(critic: Critic, rows: Tensor) -> Tensor:
    return critic_forward(critic.layers(critic.state[0].double()), rows.double()).float()


def best_row(
    critic: Critic, rows: Tensor, merit: Tensor, candidates: Tensor, beta: float
) -> Tensor:
    def standardised(term: Tensor) -> Tensor:
        term = term[candidates].double()
        deviation = term.std(correction=0)
        return term / deviation if deviation > 0 else torch.zeros_like(term)

    score = standardised(merit) + beta * standardised(critic_values(critic, rows))
    return candidates.nonzero()[score.argmax()]


@torch.inference_mode(False)
def train_committee(members: Members, rows: Tensor, labels: Tensor, training: Training) -> None:
    state, rows, labels, l1, l2 = _copy(members.state, rows, labels, training.l1, training.l2)

    def loss(parameters: Tensor, batch: Tensor) -> Tensor:
        errors = members_forward(members.layers(parameters), rows[batch]) - labels[batch]
        squared = errors.square().mean(dim=(1, 2))
        fit = (squared + 1e-12).sqrt() if training.root else squared
        return fit.sum() + (l1 * parameters.abs() + l2 * parameters.square()).sum()

    for step, rate in enumerate(training.rates):
        members.steps_done += 1
        gradient = _gradient(loss, state[:, 0], training.batches[step % len(training.batches)])
        _adam_step(state, gradient, members.steps_done, rate * training.rate_factors)
    members.state = state.float()


def predict_committee(members: Members, rows: Tensor) -> tuple[Tensor, Tensor]:
    layers = members.layers(members.state[:, 0].double())
    blocks = rows.split(4096)
    return mean_and_spread(torch.cat([members_forward(layers, b.double()) for b in blocks], 1))


def mean_and_spread(predictions: Tensor) -> tuple[Tensor, Tensor]:
    """Over the members of members x rows x targets."""
    mean = predictions.mean(0)
    return mean.float(), (predictions - mean).square().mean(0).sqrt().float()


def _distance_blocks(queries: Tensor, rows: Tensor) -> Iterator[Tensor]:
    rows = rows.double()
    for block in queries.split(max(1, _BLOCK_ELEMENTS // len(rows))):
        yield torch.cdist(block.double(), rows, compute_mode="donot_use_mm_for_euclid_dist")


def mean_distance(queries: Tensor, rows: Tensor, closeness: bool = False) -> Tensor:
    blocks = (1 / (1 + block) if closeness else block for block in _distance_blocks(queries, rows))
    return torch.cat([block.mean(1) for block in blocks]).to(rows.dtype)


def nearest(queries: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    found = [block.min(1) for block in _distance_blocks(queries, rows)]
    distances, positions = map(torch.cat, zip(*found, strict=True))
    return distances.to(rows.dtype), positions


def mean_direction(queries: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    means = []
    for block in queries.split(max(1, _BLOCK_ELEMENTS // rows.numel())):
        differences = block.double()[:, None] - rows
        means.append(weights.double() @ _divide(differences, differences.norm(dim=2, keepdim=True)))
    return (torch.cat(means) / len(rows)).to(rows.dtype)
