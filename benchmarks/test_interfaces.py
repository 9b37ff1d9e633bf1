"""What users call, on sizes that nothing was tuned to: time, and memory beyond the pool."""

import subprocess
import sys

import numpy as np
import peers
import pytest

import warfast

SIZES = [(53, 1, 3), (3_001, 11, 20), (2_500, 700, 20), (250_000, 23, 50), (2_000_000, 6, 50)]


def pool(size, columns):
    X = np.random.default_rng(0).normal(size=(size, columns))
    return X, np.where(np.arange(size) < min(size // 5, 300), np.sin(X).sum(1), np.nan)


@pytest.mark.parametrize("call", ["first batch", "war", "random", "predict"])
@pytest.mark.parametrize(("size", "columns", "count"), SIZES)
def test_cold_call(race, size, columns, count, call):
    X, y = pool(size, columns)
    run = {
        "first batch": lambda: warfast.select(X, None, count, device=peers.DEVICE),
        "war": lambda: warfast.select(X, y, count, device=peers.DEVICE),
        "random": lambda: warfast.select(X, y, count, "random", device=peers.DEVICE),
        "predict": lambda: warfast.ActiveLearner(X, y, device=peers.DEVICE).predict(X),
    }[call]
    assert len(run()) == (size if call == "predict" else count)
    race(f"cold {call}, {size:,} x {columns}, {count} picks", "warfast", run, rounds=2)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak resident size")
def test_memory_grows_with_the_rows(note):
    code = """
import sys, numpy as np, warfast
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
def rounds(X):
    learner = warfast.ActiveLearner.paper(X)
    for count in (64, 2):
        rows = learner.ask(count)
        learner.tell(rows, X[rows, 0])
X = np.random.default_rng(0).random((int(sys.argv[1]), 16))
rounds(X[:500])
before = peak()
rounds(X)
print((peak() - before) / len(X))
"""
    sizes = (40_000, 160_000)
    small, large = (
        float(subprocess.check_output([sys.executable, "-c", code, str(n)])) for n in sizes
    )
    note(f"exact WAR: {small:.0f} bytes a row at 40,000 x 16, and {large:.0f} at 160,000 x 16")
    assert large < 1.5 * small
