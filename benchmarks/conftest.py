"""Times contenders with pytest-benchmark, and ends with a table of ratios beside the targets."""

import functools
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import peers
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

    torch.compiler.reset()  # each shape gets its own code, however many came before

    def enter(group, contender, run, *, target=None, flops=None, times=1, rounds=None):
        benchmark.group, run = group, peers.finished(run)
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


def pytest_addoption(parser):
    parser.addoption("--table", type=Path, help="write the closing table to this Markdown file")


def describe(group, entry):
    ours = entry.seconds[OURS]
    ratios = {name: peer / ours for name, peer in entry.seconds.items() if name != OURS}
    share = f"{entry.flops / ours / peak_flops():.0%}" if entry.flops and not peers.ON_GPU else ""
    others = ", ".join(f"{name} {ratios[name]:.1f}x" for name in sorted(ratios, key=ratios.get))
    verdict = ""
    if entry.target and ratios:
        # Coming close to a plain copy of the same bytes meets any target.
        near_copy = ratios.pop("copy", 0) >= (0.85 if peers.ON_GPU else 1 / 1.3)
        met = near_copy or min(ratios.values(), default=0) >= entry.target
        wanted = "85% of a copy" if entry.target == math.inf else f"{entry.target}x"
        verdict = f"{wanted}: {'met' if met else '**missed**'}"
    milliseconds = f"{float(f'{ours * 1e3:.3g}'):,g}"
    return f"| {group} | {milliseconds} | {others} | {share} | {verdict} |"


def pytest_terminal_summary(terminalreporter, config):
    rows = [describe(group, entry) for group, entry in RACES.items() if OURS in entry.seconds]
    if not rows:
        return
    limit = f"{torch.get_num_threads()} threads, limit {peak_flops() / 1e9:.0f} GFLOP/s"
    lines = [
        f"PyTorch {torch.__version__}, {torch.cuda.get_device_name() if peers.ON_GPU else limit}",
        "",
        "| Work | ms | Peer's time ÷ ours | Share of the limit | Target |",
        "| --- | --- | --- | --- | --- |",
        *rows,
        "",
        *NOTES,
    ]
    terminalreporter.write("\n".join(["", *lines, ""]))
    if config.option.table:
        config.option.table.write_text("\n".join(lines), encoding="utf-8")
