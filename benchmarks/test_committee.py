"""The committee's training and prediction, against batched PyTorch."""

from dataclasses import replace

import numpy as np
import peers
import pytest
import torch

from warfast.backends import reference
from warfast.models import Committee, PaperCommittee
from warfast.models.committee import new_members

MODELS = {"default": (Committee(), (64, 64)), "paper": (PaperCommittee(), (16, 32))}


def problem(model, size, columns):
    rng = np.random.default_rng(0)
    rows = torch.from_numpy(rng.normal(size=(size, columns))).float().to(peers.DEVICE)
    return (
        rows,
        rows[:, :3].sin().sum(1, keepdim=True),
        new_members(5, rows, MODELS[model][1], 1, rng),
    )


@pytest.mark.parametrize("contender", ["warfast", *peers.MODES])
@pytest.mark.parametrize(
    ("model", "size", "columns"),
    [
        ("default", 37, 5),
        ("default", 512, 16),
        ("default", 5_000, 90),
        ("paper", 100, 13),
        ("paper", 4_000, 16),
    ],
)
def test_train_committee(race, model, size, columns, contender):
    rows, labels, members = problem(model, size, columns)
    training = MODELS[model][0].training(members, size, np.random.default_rng(1))

    def fused():
        trained = replace(members, state=members.state.clone())
        peers.KERNELS.train_committee(trained, rows, labels, training)
        return trained.layers()

    train = fused
    if contender != "warfast":
        train = peers.committee_trainer(members, rows, labels, training, contender)
    predictions = (reference.members_forward(run(), rows) for run in (train, fused))
    error, expected = (float((each - labels).square().mean()) for each in predictions)
    assert error == pytest.approx(expected, rel=0.2, abs=0.01)

    first, second = members.widths
    per_row = 5 * 2 * (2 * columns * first + 3 * first * second + 3 * second)
    flops = per_row * training.batches.shape[1] * len(training.rates)
    group = f"train the {model} committee, {size:,} x {columns}"
    race(group, contender, train, target=5, flops=flops)


@pytest.mark.parametrize("contender", ["warfast", *peers.MODES])
@pytest.mark.parametrize(
    ("model", "size", "columns"),
    [
        ("default", 1_000, 5),
        ("default", 200_000, 16),
        ("default", 50_000, 90),
        ("paper", 200_000, 16),
    ],
)
def test_predict_committee(race, model, size, columns, contender):
    rows, _, members = problem(model, size, columns)
    if contender == "warfast":
        predict = lambda: peers.KERNELS.predict_committee(members, rows)  # noqa: E731
    else:
        predict = peers.committee_predictor(members, rows, contender)
    torch.testing.assert_close(predict(), reference.predict_committee(members, rows))

    first, second = members.widths
    flops = 5 * 2 * (columns * first + first * second + second) * size
    group = f"predict with the {model} committee, {size:,} x {columns}"
    race(group, contender, predict, target=3, flops=flops)
