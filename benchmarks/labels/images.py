"""WAAL against the poster's baselines on images: 1,000 random labels, then five batches of 1,000.

python benchmarks/labels/images.py DATA [--device cuda] [--plot FILE]

DATA is a folder of MNIST-style .gz files, such as /usr/share/datasets/fashion-mnist, or an .npz
file with the arrays x_train, y_train, x_test and y_test.
"""

import argparse
import gzip
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import torch
from common import table
from matplotlib.figure import Figure

from warfast import ActiveLearner
from warfast.models import Classifier
from warfast.simulation import Estimate
from warfast.strategies import FOR_CLASSES, WAAL

BATCH, ROUNDS = 1000, 5
# Each has a strategy and a critic.
CONTENDERS = {
    "waal": ("waal", "lipschitz"),
    **{name: (name, None) for name in ["random", *FOR_CLASSES] if name != "waal"},
    "waal, bound over all classes": (WAAL(likeliest=None), "lipschitz"),
    "waal, log-loss critic": ("waal", "log-loss"),
    "margin, log-loss critic": ("margin", "log-loss"),
}
POSTERS = list(CONTENDERS)[: len(FOR_CLASSES) + 1]


def load(path):
    if path.is_file():
        return [np.load(path)[name] for name in ("x_train", "y_train", "x_test", "y_test")]

    def idx(name):
        raw = gzip.decompress(next(path.glob(f"{name}*.gz")).read_bytes())
        shape = np.frombuffer(raw, ">i4", raw[3], offset=4)
        return np.frombuffer(raw, np.uint8, offset=4 + 4 * len(shape)).reshape(shape)

    return [idx(f"{part}-{kind}") for part in ("train", "t10k") for kind in ("images", "labels")]


def started(options, name, seed, X, y):
    strategy, critic = CONTENDERS[name]
    model = Classifier(critic=critic, epochs=options.epochs)
    learner = ActiveLearner(X, None, strategy, model, seed, options.device)
    rows = np.random.default_rng(seed).choice(len(X), BATCH, replace=False)
    learner.tell(rows, y[rows])
    return learner


def curve(options, name, seed):
    torch.set_num_threads(1)
    X, y, X_test, y_test = load(options.data)
    learner, accuracies = started(options, name, seed, X, y), []
    while True:
        accuracies.append(100 * np.mean(learner.predict(X_test) == y_test.ravel()))
        if len(accuracies) > ROUNDS:
            print(f"{name}, seed {seed}:", *np.round(accuracies, 2), file=sys.stderr, flush=True)
            return accuracies
        rows = learner.ask(BATCH)
        learner.tell(rows, y[rows])


def query_seconds(options):
    """Of a trained model: the best of a few turns, with nothing else running."""
    X, y, _, _ = load(options.data)
    learners = {name: started(options, name, 0, X, y) for name in POSTERS}
    seconds = {name: [] for name in learners}
    for turn, (name, learner) in product(range(8), learners.items()):
        if turn < 2 or name != "deepfool":
            start = time.perf_counter()
            learner.release(learner.ask(BATCH))
            seconds[name].append(time.perf_counter() - start)
    return {name: min(times) for name, times in seconds.items()}


def draw(curves, path):
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name in [*POSTERS, "waal, bound over all classes"]:
        axes.plot(BATCH * np.arange(1, ROUNDS + 2), curves[name].mean(0), marker=".", label=name)
    axes.set(xlabel="labels", ylabel="accuracy (%)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, ncols=2, fontsize="small")
    figure.savefig(path, dpi=110)


def report(curves):
    def cell(samples):
        return "{:.2f} ± {:.2f}".format(*Estimate.of(samples))

    over_curve = {name: accuracies[:, 1:].mean(1) for name, accuracies in curves.items()}
    table(
        ["Accuracy (%)", "1,000 labels", "6,000", "2,000 to 6,000", "The same, less WAAL's"],
        [
            [name, *map(cell, (a[:, 0], a[:, -1], mean, mean - over_curve["waal"]))]
            for (name, a), mean in zip(curves.items(), over_curve.values(), strict=True)
        ],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--epochs", type=int, default=Classifier().epochs)
    parser.add_argument("--seeds", type=int, default=3, help="0 measures only the query times")
    parser.add_argument("--processes", type=int)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()

    if options.seeds:
        with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
            runs = {
                name: [pool.submit(curve, options, name, seed) for seed in range(options.seeds)]
                for name in CONTENDERS
            }
        curves = {name: np.array([run.result() for run in each]) for name, each in runs.items()}
        report(curves)
        if options.plot:
            draw(curves, options.plot)
    seconds = query_seconds(options)
    table(
        ["Query", *seconds],
        [
            ["seconds", *(f"{each:.3g}" for each in seconds.values())],
            ["÷ entropy's", *(f"{each / seconds['entropy']:.2f}" for each in seconds.values())],
        ],
    )
