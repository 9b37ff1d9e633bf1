"""A whole round of the paper's set-up, against its critic steps alone in PyTorch."""

import numpy as np
import peers
import pytest
import torch

import warfast
from warfast.models.critic import new_critic

POOLS = [(400, 13), (1_202, 5), (5_000, 8), (20_000, 16), (70_001, 27), (200_000, 16)]
POOLS += [(1_000_000, 16)] * peers.ON_GPU
STEPS = 100
# The paper picks 2% of the pool. Fewer picks spread a round's fixed costs over fewer steps, which
# can only favour the peer, and keep the largest pools to seconds.
MOST_PICKS = 32


@pytest.mark.parametrize("contender", ["warfast", *peers.MODES])
@pytest.mark.parametrize(("size", "columns"), POOLS)
def test_paper_round(race, size, columns, contender):
    rng = np.random.default_rng(0)
    X = rng.random((size, columns))
    y = np.sin(3 * X).sum(1)
    picks, start = min(size // 50, MOST_PICKS), np.arange(size // 50)
    group = f"paper round, {size:,} x {columns}, {picks} picks"
    # The multiply-adds that the folded critic really does; the plain one needs 1,568 + 32 columns.
    details = {
        "target": 5 if peers.ON_GPU else 8,
        "flops": 2 * (768 + 32 * columns) * size * STEPS * picks,
    }

    if contender == "warfast":
        learner = warfast.ActiveLearner.paper(torch.from_numpy(X).to(peers.DEVICE))
        learner.tell(start, y[start])

        def one_round():
            rows = learner.ask(picks)
            assert len(rows) == picks
            learner.tell(rows, y[rows])

        # The first round also computes the penalty, which test_penalty times.
        race(group, contender, one_round, rounds=3 if size > 50_000 else 10, **details)
    else:
        rows = torch.from_numpy(X).float().to(peers.DEVICE)
        mass = 1 / size - (torch.arange(size).to(rows) < len(start)) / len(start)
        critic = new_critic(rows, "bjorck", rng)
        step = peers.critic_stepper(critic, rows, mass, contender)
        objectives = [float(step()) for _ in range(20)]
        assert objectives[-1] > objectives[0]
        # A GPU is waited for once in many steps, as it is in a round.
        steps = STEPS if peers.ON_GPU else 1
        run = lambda: [step() for _ in range(steps)]  # noqa: E731
        race(group, contender, run, times=STEPS * picks / steps, **details)


@pytest.mark.skipif(not peers.ON_GPU, reason="compares a GPU with the CPU")
@pytest.mark.parametrize("contender", ["warfast", "the CPU kernels"])
@pytest.mark.parametrize(("size", "columns"), [(6_000, 8), (1_000_000, 16)])
def test_default_round(race, size, columns, contender):
    X = np.random.default_rng(0).random((size, columns))
    y = np.sin(3 * X).sum(1)
    learner = warfast.ActiveLearner(X, device=peers.DEVICE if contender == "warfast" else "cpu")
    learner.tell(np.arange(256), y[:256])

    def one_round():
        rows = learner.ask(64)
        learner.tell(rows, y[rows])

    race(f"default round, {size:,} x {columns}, 64 picks", contender, one_round, rounds=4)


@pytest.mark.parametrize("size", [20_000, 200_000])
def test_penalty(race, size):
    rows = torch.rand(size, 16, device=peers.DEVICE)
    group = f"penalty, once for a pool of {size:,} x 16"
    race(group, "warfast", lambda: peers.KERNELS.mean_distance(rows, rows), rounds=2)
