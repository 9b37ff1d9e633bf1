"""Björck at the same final error as its peers, and a training step of a Lipschitz network."""

from functools import partial

import numpy as np
import peers
import pytest
import torch

from warfast import nn, ops

TOLERANCE = 1e-5


def error(factor):
    return float((torch.linalg.svdvals(torch.as_tensor(factor).cpu().double()) - 1).abs().max())


def with_baddbmm(w, iterations):
    z = w / torch.linalg.matrix_norm(w.mT @ w, keepdim=True).sqrt()
    for _ in range(iterations):
        z = torch.baddbmm(z, z, z.mT @ z, beta=1.5, alpha=-0.5)
    return z


def with_numpy(w, iterations):
    w, identity = w.numpy(), 1.5 * np.eye(w.shape[-1], dtype=w.numpy().dtype)
    z = w / np.sqrt(np.linalg.norm(w.swapaxes(1, 2) @ w, axis=(1, 2), keepdims=True))
    for _ in range(iterations):
        z = z @ (identity - 0.5 * (z.swapaxes(1, 2) @ z))
    return z


def with_svd(w, iterations):
    u, _, vh = torch.linalg.svd(w, full_matrices=False)
    return u @ vh


def fewest_iterations(w):
    """The peers are told, free of charge, how many iterations reach the tolerance."""
    singular = torch.linalg.svdvals(w.cpu().double())
    smallest, count = float((singular[:, -1] / singular.norm(4, dim=1)).min()), 0
    while smallest < 1 - TOLERANCE / 2:
        smallest, count = 1.5 * smallest - 0.5 * smallest**3, count + 1
    return count


CONTENDERS = {
    "warfast": lambda w, iterations: ops.bjorck(w),
    "baddbmm": with_baddbmm,
    "SVD": with_svd,
    **({} if peers.ON_GPU else {"NumPy": with_numpy}),
}
# With these, the baddbmm peer also runs in each of the other modes.
MODES = [mode for mode in peers.MODES if peers.ON_GPU and mode != "eager"]


@pytest.mark.parametrize("contender", [*CONTENDERS, *MODES])
@pytest.mark.parametrize(
    "shape",
    [
        (1, 32, 16),
        (64, 32, 16),
        (5_000, 3, 3),
        (100, 45, 37),
        (512, 64, 64),
        (64, 128, 128),
        (1, 256, 256),
        (16, 256, 256),
        (3, 250, 90),
        (1, 512, 512),
        (1, 3_000, 300),
        (1, 1_500, 1_100),
    ],
    ids=str,
)
def test_bjorck(race, shape, contender):
    w = torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(peers.DEVICE)
    iterations = fewest_iterations(w)
    if contender in MODES:
        if "compiled" in contender and shape[1] > 64:
            pytest.skip("compiling leaves nothing but the same large products")
        function = peers.compiled(with_baddbmm, contender)
        run = peers.graphed(partial(function, w, iterations), contender)
    else:
        run = partial(CONTENDERS[contender], w, iterations)
    assert error(run()) < TOLERANCE
    group = f"bjorck, {shape[0]} x ({shape[1]} x {shape[2]})"
    race(group, contender, run, target=2 if shape[1] <= (64 if peers.ON_GPU else 256) else 1)


def torchlip_network(inputs, widths):
    torchlip, layers = pytest.importorskip("deel.torchlip"), []
    for width in widths:
        layers += [torchlip.SpectralLinear(inputs, width), torchlip.GroupSort2()]
        inputs = width
    return torch.nn.Sequential(*layers, torchlip.SpectralLinear(inputs, 1))


@pytest.mark.parametrize("contender", ["warfast", "torchlip"])
@pytest.mark.parametrize(
    ("batch", "inputs", "widths"),
    [(256, 13, (16, 32)), (500, 50, (90, 90)), (256, 64, (256, 256)), (4_096, 20, (128, 128, 128))],
    ids=str,
)
def test_training_step(race, batch, inputs, widths, contender):
    torch.manual_seed(0)
    model = (nn.LipschitzMLP if contender == "warfast" else torchlip_network)(inputs, widths)
    model.to(peers.DEVICE)
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    x = torch.randn(batch, inputs, device=peers.DEVICE)
    y = x.norm(dim=1, keepdim=True)

    def step():
        optimiser.zero_grad()
        loss = torch.nn.functional.mse_loss(model(x), y)
        loss.backward()
        optimiser.step()
        return loss.item()

    losses = [step() for _ in range(100)]  # so that the weights are no longer freshly orthonormal
    assert losses[-1] < losses[0]
    race(f"LipschitzMLP step, {batch} rows, {inputs} -> {widths} -> 1", contender, step, target=2)
