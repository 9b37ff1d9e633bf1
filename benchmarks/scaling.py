"""Time and memory by the size of a pool on disk, and by the number of ranks. Linux only.

python benchmarks/scaling.py FOLDER [PLOT.png]    # needs 7 GB in FOLDER
"""

import multiprocessing
import os
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import torch.distributed as dist
from labels.common import table
from matplotlib.figure import Figure

import warfast.learner

SIZES, COLUMNS, CHUNK = [10**5, 10**6, 10**7, 10**8], 8, 10**6


def write_pool(folder, size):
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float32, (size, COLUMNS))
    y = np.lib.format.open_memmap(folder / "y.npy", "w+", np.float32, (size,))
    rng, names = np.random.default_rng(0), [f"x{i}" for i in range(COLUMNS)]
    schema = pa.schema((name, pa.float32()) for name in names)
    with pq.ParquetWriter(folder / "X.parquet", schema) as parquet:
        for start in range(0, size, CHUNK):
            block = X[start : start + CHUNK]
            rng.standard_normal(dtype=np.float32, out=block)
            parquet.write_table(pa.table(list(block.T.copy()), names))
    y[:] = np.nan
    y[:512] = np.sin(X[:512]).sum(1)


def evict(path):
    """From the page cache, so that it really comes from the disk."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def private_bytes():
    return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) * 1024


def cold_select(path):
    """Its seconds, and how far it raises the private memory."""
    evict(path)
    sizes, done = [private_bytes()], threading.Event()

    def watch():
        while not done.wait(0.01):
            sizes.append(private_bytes())

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    warfast.select(path, path.with_name("y.npy"), 256)
    done.set()
    return time.perf_counter() - start, max(sizes) - sizes[0]


def sharded_select(folder, rank, count):
    """The best seconds on one thread, and the bytes that this rank adds to a round's gathers."""
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{folder}/{count}", rank=rank, world_size=count)
    X, y = (np.array_split(np.load(folder / f"{n}.npy", "r"), count)[rank] for n in "Xy")
    seconds = []
    for _ in range(3):
        dist.barrier()
        start = time.perf_counter()
        warfast.select(X, y, 256, group=dist.group.WORLD)
        seconds.append(time.perf_counter() - start)

    learner, sent = warfast.ActiveLearner(X, y, group=dist.group.WORLD), []
    gather = dist.all_gather_object
    dist.all_gather_object = lambda out, own, *rest: sent.append(own[2]) or gather(out, own, *rest)
    learner.tell(learner.ask(256), np.zeros(256))
    dist.destroy_process_group()
    return min(seconds), sum(map(len, sent))


def in_new_processes(function, *calls):
    with ProcessPoolExecutor(len(calls), multiprocessing.get_context("spawn")) as processes:
        return list(processes.map(function, *zip(*calls, strict=True)))


def draw(results, path):
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    time_axes, memory_axes = figure.subplots(1, 2)
    for name, measured in results.items():
        seconds, memory = np.transpose(measured)
        time_axes.loglog(SIZES, seconds, marker="o", label=name)
        memory_axes.loglog(SIZES, memory / 1e6, marker="o")
    memory_axes.loglog(SIZES, np.multiply(SIZES, 4 * COLUMNS / 1e6), ":k", label="the pool itself")
    for axes, title in ((time_axes, "seconds"), (memory_axes, "private memory (MB)")):
        axes.set(xlabel=f"rows of {COLUMNS} columns", ylabel=title)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    results = {"npy": [], "parquet": []}
    for size in SIZES:
        with tempfile.TemporaryDirectory(dir=sys.argv[1]) as name:
            write_pool(folder := Path(name).resolve(), size)
            for kind, measured in results.items():
                measured += in_new_processes(cold_select, [folder / f"X.{kind}"])
            if size == 10**7:
                ranks = [
                    in_new_processes(sharded_select, *([folder, r, n] for r in range(n)))
                    for n in (1, 2)
                ]
    table(
        ["Rows", *(f"{kind}, {unit}" for kind in results for unit in ("s", "MB"))],
        [
            [f"{size:,}", *(cell for s, b in row for cell in (f"{s:.2f}", f"{b / 1e6:.0f}"))]
            for size, *row in zip(SIZES, *results.values(), strict=True)
        ],
    )
    table(
        ["Ranks, 10,000,000 rows", "s", "kB from a rank in a round"],
        [[len(r), f"{max(r)[0]:.2f}", f"{max(b for _, b in r) / 1e3:.0f}"] for r in ranks],
    )
    for path in sys.argv[2:]:
        draw(results, path)
