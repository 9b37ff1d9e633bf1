"""Real tables, paired splits and statistics for the benchmarks of label quality."""

import functools
import gzip
import multiprocessing
import os
from pathlib import Path

import numpy as np
import torch

from warfast.campaign.candidates import Roles
from warfast.cli.simulate_problem import read_problem
from warfast.simulation import Estimate

# The defaults were chosen on the first list, and confirmed on the second.
LARGE = (
    ["bike", "california", "elevators", "kin8nm", "pol"],
    ["cpu_act", "diamonds", "power", "protein"],
)
ALL_LARGE = [*LARGE[0], *LARGE[1]]
PAPER = ["boston", "airfoil", "energy", "yacht", "slump"]


@functools.cache
def problem(name):
    path = Path(os.environ["WARFAST_TABLES"]) / f"{name}.csv.gz"
    with gzip.open(path, "rt") as file:
        target = file.readline().strip().split(",")[-1]
    return read_problem(path, Roles([target]), note=lambda _: None)


def split(name, seed, most_rows=12_000):
    """The pool and its labels, and up to 4,000 held-out rows and theirs, in a random order."""
    X, y = problem(name).inputs, problem(name).label(slice(None))[:, 0]
    pool, test = np.split(np.random.default_rng(seed).permutation(len(X)), [len(X) * 4 // 5])
    return X[pool[:most_rows]], y[pool[:most_rows]], X[test[:4000]], y[test[:4000]]


def rmse(predictions, truth):
    return float(np.sqrt(np.mean((predictions - truth) ** 2)))


def over(function, *axes):
    """function(a, b, ...) on a grid, as an array. Each process takes one thread."""
    cells = [
        [axis[i] for axis, i in zip(axes, at, strict=True)] for at in np.ndindex(*map(len, axes))
    ]
    with multiprocessing.get_context("fork").Pool(None, torch.set_num_threads, [1]) as pool:
        results = np.array(pool.starmap(function, cells, chunksize=1))
    return results.reshape(*map(len, axes), *results.shape[1:])


def ratio(above, below):
    """The geometric mean of seeds x anything, with its standard error over the seeds."""
    logs = np.log(above / below)
    return "{:.3f} ± {:.3f}".format(*Estimate.of(np.exp(logs.reshape(len(logs), -1).mean(1))))


def table(header, rows):
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
