"""The same work as a careful PyTorch user would write it, in float32."""

import os
import time

import torch

from warfast import backends
from warfast.backends.networks import MemberLayers

DEVICE = backends.find_device(os.environ.get("WARFAST_DEVICE", "cpu"), None, "auto")
ON_GPU = DEVICE.type == "cuda"
KERNELS = backends.resolve(DEVICE.type, DEVICE)
MODES = ["compiled", "eager", *(["CUDA graphs", "compiled CUDA graphs"] if ON_GPU else [])]


def finished(run):
    """`run`, waiting for the device."""
    return (lambda: (run(), torch.cuda.synchronize())[0]) if ON_GPU else run


def fastest(runs):
    """Lets a peer use its best setting."""

    def seconds(run):
        start = time.perf_counter()
        finished(run)()
        return time.perf_counter() - start

    return min(runs, key=lambda run: min(seconds(run) for _ in range(3)))


def compiled(function, mode="compiled"):
    return (
        torch.compile(function, dynamic=False, fullgraph=True) if "compiled" in mode else function
    )


def graphed(step, mode):
    if "graphs" not in mode:
        return step
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step()
    # `step` owns the tensors that the graph works on, so it has to live as long.
    return lambda: (graph.replay(), result, step)[1]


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
    optimiser = torch.optim.Adam(parameters, lr=0.01, fused=True, capturable="graphs" in mode)
    loss_of, constrain = compiled(_critic_loss, mode), compiled(_two_bjorck_iterations, mode)

    def step():
        optimiser.zero_grad()
        loss = loss_of(rows, mass, *parameters)
        loss.backward()
        optimiser.step()
        with torch.no_grad():
            constrain(*parameters[::2])
        return -loss.detach()

    return graphed(step, mode)


def _members_forward(layers, rows):
    w1, b1, w2, b2, w3, b3, scales = layers
    hidden = torch.baddbmm(b1, rows.expand(len(w1), -1, -1), w1 * scales.mT).relu_()
    return torch.baddbmm(b3, torch.baddbmm(b2, hidden, w2).relu_(), w3.mT)


def committee_trainer(members, rows, labels, training, mode):
    """Returns train(), which trains all members as one batch and gives their layers."""
    layers = MemberLayers(*(layer.clone().requires_grad_() for layer in members.layers()))
    layers.scales.requires_grad_(training.root)
    # What changes between steps is copied into these, as a CUDA graph needs.
    batch, rates = training.batches[0].clone(), rows.new_ones(2)
    schedule = torch.stack([training.rates, training.rate_factors.max() * training.rates], 1)
    optimiser = torch.optim.Adam(
        [{"params": layers[:-1], "lr": rates[0]}, {"params": layers[-1:], "lr": rates[1]}],
        weight_decay=0 if training.root else 0.001,
        fused=True,
        capturable="graphs" in mode,
    )

    def loss():
        squared = (_members_forward(layers, rows[batch]) - labels[batch]).square().mean((1, 2))
        if not training.root:
            return squared.sum()
        weights = sum(w.square().sum() for w in (layers.weight1, layers.weight2, layers.weight3))
        return squared.sqrt().sum() + (layers.scales.abs().sum() + weights) / len(rows)

    def one_step():
        optimiser.zero_grad()
        loss_of().backward()
        optimiser.step()

    loss_of = compiled(loss, mode)
    step = graphed(one_step, mode)

    def train():
        for layer, start in zip(layers, members.layers(), strict=True):
            layer.data.copy_(start)
            for moment in optimiser.state[layer].values():
                moment.zero_()
        for index, pair in enumerate(schedule):
            rates.copy_(pair)
            batch.copy_(training.batches[index % len(training.batches)])
            step()
        return MemberLayers(*(layer.detach() for layer in layers))

    return train


def committee_predictor(members, rows, mode):
    """Returns predict(), which gives the mean and the spread, in the best size of block."""
    layers = MemberLayers(*(layer.clone() for layer in members.layers()))

    def moments(block):
        predictions = _members_forward(layers, block)
        mean = predictions.mean(0)
        return mean, (predictions - mean).square().mean(0).sqrt()

    def in_blocks(size):
        return lambda: tuple(map(torch.cat, zip(*map(of_block, rows.split(size)), strict=True)))

    of_block = compiled(moments, mode)
    return graphed(fastest(map(in_blocks, (1_000, 5_000, 25_000, len(rows)))), mode)
