"""A cold `select` of 256 rows with 512 labels, training included, on long and on wide pools."""

import numpy as np
import pytest
import torch

import warfast


def pool(size, columns):
    X = np.random.default_rng(0).standard_normal((size, columns), np.float32)
    y = np.full(size, np.nan)
    y[:512] = np.sin(X[:512]).sum(1)
    return X, y


@pytest.fixture(scope="module")
def lcmd():
    return pytest.importorskip("labels.lcmd")


@pytest.mark.parametrize("contender", ["warfast", "LCMD"])
@pytest.mark.parametrize("strategy", ["war", "transport"])
@pytest.mark.parametrize(("size", "columns"), [(17_001, 768), (300_000, 40), (20_000, 4096)])
def test_against_lcmd(race, lcmd, size, columns, strategy, contender):
    """LCMD's one network is made outside the timing. Its weights do not change the work."""
    X, y = pool(size, columns)
    rows, network = torch.from_numpy(X), lcmd.network(columns, 64, 64, 1)

    def run():
        if contender == "warfast":
            picks = warfast.select(X, y, 256, strategy)
        else:
            picks = lcmd.select([network], rows[:512], rows[512:], 256)
        assert len(set(picks.tolist())) == 256

    group, target = f"cold {strategy}, {size:,} x {columns}", 20 if columns == 40 else None
    race(group, contender, run, target=target, rounds=3 if contender == "warfast" else 1)


@pytest.mark.parametrize(("size", "columns"), [(2_000_000, 40), (10_000_000, 8)])
def test_one_pass(race, size, columns):
    """Reading, scaling, predicting and drawing, over the multiply-adds of the networks alone."""
    learner = warfast.ActiveLearner(*pool(size, columns))
    inputs = learner._lessons.fitted().predictor.members.columns
    flops = 5 * 2 * (inputs * 64 + 64 * 64 + 64) * size
    group = f"one pass and one pick, {size:,} x {columns}"
    race(group, "warfast", lambda: learner.release(learner.ask(1)), flops=flops, rounds=3)
