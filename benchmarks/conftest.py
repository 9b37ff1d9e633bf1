"""Times contenders with pytest-benchmark, and ends with a table of ratios beside the targets."""

import functools
import time
from collections import defaultdict
from dataclasses import dataclass, field

import pytest
import torch

from warfast.backends import cpu_backend

OURS = "warfast"


@dataclass
class Race:
    seconds: dict = field(default_factory=dict)
    target: float | None = None
    flops: float | None = None


RACES = defaultdict(Race)
NOTES = []


@functools.cache
def peak_flops():
    """The rate of a loop of nothing but multiply-adds, on the kernels' threads."""

    def rate():
        start = time.perf_counter()
        return cpu_backend().kernels.spin_multiply_adds(10**7) / (time.perf_counter() - start)

    return max(rate() for _ in range(10))


@pytest.fixture(scope="session", autouse=True)
def _settled_allocator():
    """Once glibc has freed a large block, it keeps smaller ones instead of mapping them anew.

    Without this, whoever runs first pays for page faults that the others do not.
    """
    torch.empty(31 << 20, dtype=torch.uint8)


@pytest.fixture
def race(benchmark):
    """race(group, contender, run) enters the best time of `run`, multiplied by `times`."""

    def enter(group, contender, run, *, target=None, flops=None, times=1, rounds=None):
        benchmark.group = group
        benchmark.extra_info["times"] = times
        if rounds:
            benchmark.pedantic(run, rounds=rounds)
        else:
            benchmark(run)
        if benchmark.stats:
            entry = RACES[group]
            entry.seconds[contender] = benchmark.stats.stats.min * times
            entry.target, entry.flops = target, flops

    return enter


@pytest.fixture
def note():
    """note(text) adds a line to the closing summary."""
    return NOTES.append


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    if RACES:
        terminalreporter.section("peer's time / warfast's")
        write(f"Multiply-add limit: {peak_flops() / 1e9:.0f} GFLOP/s")
    for group, entry in RACES.items():
        if OURS not in entry.seconds:
            continue
        ours = entry.seconds[OURS]
        ratios = {name: peer / ours for name, peer in entry.seconds.items() if name != OURS}
        parts = [f"{ours * 1e3:.4g} ms", *(f"{name} {r:.1f}x" for name, r in ratios.items())]
        if entry.flops:
            parts.append(f"{entry.flops / ours / peak_flops():.0%} of the limit")
        if entry.target and ratios:
            # Matching a plain copy of the same bytes meets any target.
            near_copy = ratios.pop("copy", 0) >= 1 / 1.3
            met = near_copy or min(ratios.values()) >= entry.target
            parts.append(f"target {entry.target}x {'met' if met else 'MISSED'}")
        write(f"{group}: {', '.join(parts)}")
    for line in NOTES:
        write(line)
