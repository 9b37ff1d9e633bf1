"""The same work as a careful PyTorch user would write it, in float32."""

import torch

from warfast.backends import reference
from warfast.backends.networks import MemberLayers


def compiled(function):
    torch.compiler.reset()  # each shape gets its own code, however many came before
    return torch.compile(function, dynamic=False, fullgraph=True)


def eager(function):
    return function


MODES = {"eager": eager, "compiled": compiled}


def _max_min(x):
    # Compiled, this spelling of GroupSort is about twice as fast as maximum and minimum.
    a, b = x.chunk(2, dim=-1)
    mean, half = (a + b) / 2, (a - b).abs() / 2
    return torch.cat([mean + half, mean - half], dim=-1)


def _critic_loss(rows, mass, w1, b1, w2, b2, w3):
    return -(mass * (_max_min(_max_min(rows @ w1 + b1) @ w2 + b2) @ w3)[:, 0]).sum()


def _two_bjorck_iterations(*weights):
    for w in weights:
        for _ in range(2):
            w.copy_(torch.addmm(w, w, w.T @ w, beta=1.5, alpha=-0.5))


def critic_stepper(critic, rows, mass, mode):
    """Returns step(), which gives the objective before the step."""
    parameters = [layer.clone().requires_grad_() for layer in critic.layers()]
    optimiser = torch.optim.Adam(parameters, lr=0.01, fused=True)
    loss_of, constrain = mode(_critic_loss), mode(_two_bjorck_iterations)

    def step():
        optimiser.zero_grad()
        loss = loss_of(rows, mass, *parameters)
        loss.backward()
        optimiser.step()
        with torch.no_grad():
            constrain(*parameters[::2])
        return -loss.detach()

    return step


def _members_forward(layers, rows):
    w1, b1, w2, b2, w3, b3, scales = layers
    hidden = torch.baddbmm(b1, rows.expand(len(w1), -1, -1), w1 * scales.mT).relu_()
    return torch.baddbmm(b3, torch.baddbmm(b2, hidden, w2).relu_(), w3.mT)


def committee_trainer(members, rows, labels, training, mode):
    """Returns train(), which trains all members as one batch and gives their layers."""
    penalised = bool(training.l1.any())

    def loss_function(layers, batch):
        squared = (_members_forward(layers, rows[batch]) - labels[batch]).square().mean((1, 2))
        if not penalised:
            return squared.sum()
        weights = sum(w.square().sum() for w in (layers.weight1, layers.weight2, layers.weight3))
        return squared.sqrt().sum() + (layers.scales.abs().sum() + weights) / len(rows)

    loss_of = mode(loss_function)

    def train():
        layers = MemberLayers(*(layer.clone().requires_grad_() for layer in members.layers()))
        layers.scales.requires_grad_(penalised)
        groups = [{"params": layers[:-1]}, {"params": layers[-1:]}]
        optimiser = torch.optim.Adam(groups, weight_decay=0 if penalised else 0.001, fused=True)
        for step, rate in enumerate(training.rates.tolist()):
            optimiser.param_groups[0]["lr"], optimiser.param_groups[1]["lr"] = rate, 3 * rate
            optimiser.zero_grad()
            loss_of(layers, training.batches[step % len(training.batches)]).backward()
            optimiser.step()
        return MemberLayers(*(layer.detach() for layer in layers))

    return train


def committee_predictor(members, rows, mode, block):
    """Returns predict(), which gives the mean and the spread, a block of rows at a time."""
    layers = MemberLayers(*(layer.clone() for layer in members.layers()))

    def moments(block):
        predictions = _members_forward(layers, block)
        mean = predictions.mean(0)
        return mean, (predictions - mean).square().mean(0).sqrt()

    moments = mode(moments)
    return lambda: tuple(map(torch.cat, zip(*map(moments, rows.split(block)), strict=True)))


def squared_error(layers, rows, labels):
    return float((reference.members_forward(layers, rows) - labels).square().mean())
