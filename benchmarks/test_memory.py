"""The memory of exact WAR, beyond the pool. scaling.py measures that of the defaults."""

import subprocess
import sys

import pytest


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
