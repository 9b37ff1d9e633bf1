"""Times contenders with pytest-benchmark, and ends with a table of ratios beside the targets."""

import functools
import time
from pathlib import Path

import peers
import pytest
import results
import torch

from warfast.backends import cpu_backend

RACES, NOTES = {}, []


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
def race(benchmark, request):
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
            entry = results.Race(request.node.originalname, group, target, flops)
            RACES.setdefault(group, entry).seconds[contender] = benchmark.stats.stats.min * times
            if path := request.config.option.table:  # so that a run that is cut short leaves it
                path.write_text(summary(), encoding="utf-8")

    return enter


@pytest.fixture
def note():
    """note(text) adds a line to the closing summary."""
    return NOTES.append


def pytest_addoption(parser):
    parser.addoption("--table", type=Path, help="write the closing table to this Markdown file")
    parser.addoption("--publish", action="store_true", help="rewrite the docs' tables and chart")
    parser.addoption("--smoke", action="store_true", help="run only each benchmark's first case")


def pytest_collection_modifyitems(config, items):
    def case(item):
        params = item.callspec.params if hasattr(item, "callspec") else {}
        return {name: value for name, value in params.items() if name != "contender"}

    if config.option.smoke:
        first = {item.originalname: case(item) for item in reversed(items)}
        items[:] = [item for item in items if case(item) == first[item.originalname]]


def our_races():
    return [race for race in RACES.values() if results.OURS in race.seconds]


def summary():
    if peers.ON_GPU:
        peak, machine = None, torch.cuda.get_device_name()
    else:
        peak = peak_flops()
        machine = f"{torch.get_num_threads()} threads, limit {peak / 1e9:.0f} GFLOP/s"
    parts = [f"PyTorch {torch.__version__}, {machine}", results.table(our_races(), peak), *NOTES]
    return "\n\n".join(parts) + "\n"


def pytest_terminal_summary(terminalreporter, config):
    if not (races := our_races()):
        return
    terminalreporter.write("\n" + summary())
    if config.option.table:
        config.option.table.write_text(summary(), encoding="utf-8")
    if config.option.publish:
        results.publish(races, None if peers.ON_GPU else peak_flops())
