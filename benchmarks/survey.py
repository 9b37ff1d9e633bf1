"""Times what a user can call on awkward inputs, beside the same call on the reference back end.

python benchmarks/survey.py [WORD]    # only the cases that mention WORD
"""

import os
import signal
import sys
import tempfile
import time
from functools import partial

import numpy as np
import pandas as pd
import torch
from labels.common import table
from sklearn.ensemble import RandomForestRegressor

import warfast
from warfast import ActiveLearner, backends, nn, ops
from warfast.strategies import BY_NAME, FOR_CLASSES

PATIENCE = 4  # seconds for the reference


def pool(rows, columns, labels, classes=False):
    """float64, and strided."""
    X = np.random.default_rng(0).standard_normal((rows, 2 * columns))[:, ::2]
    y = np.full(rows, np.nan)
    y[:labels] = np.sin(X[:labels, :5]).sum(1)
    return X, np.sign(y) if classes else y


def selecting(rows, columns, labels, count, strategy="war", **options):
    X, y = pool(rows, columns, labels, strategy in FOR_CLASSES)
    return lambda backend: warfast.select(X, y, count, strategy, backend=backend, **options)


def from_a_frame():
    X, y = pool(200_000, 5, 300)
    frame = pd.DataFrame(X).assign(kind=np.where(X[:, 0] > 0, "oak", "ash"))
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(100 * X[:, 1], "D")
    return lambda backend: warfast.select(frame, y, 50, backend=backend)


def learner_call(call):
    X, y = pool(200_000, 9, 300)
    return lambda backend: call(ActiveLearner(X, y, backend=backend), X)


def save_and_load(learner, X):
    with tempfile.TemporaryDirectory() as folder:
        learner.save(f"{folder}/saved")
        ActiveLearner.load(f"{folder}/saved", X, backend=learner.backend)


def op(function, *shapes):
    tensors = [torch.from_numpy(pool(*shape, 0)[0]) for shape in shapes]
    return lambda backend: function(*tensors, backend=backend)


def mlp_step(x, backend):
    nn.LipschitzMLP(x.shape[1], dtype=x.dtype, backend=backend)(x).sum().backward()


AWKWARD = [
    (50, 1, 10, 1),
    (10**7, 1, 10, 1),
    (3000, 2000, 10, 5),
    (10**5, 7, 300, 5000),
    (120_000, 7, 50_000, 100),
]
usual = partial(selecting, 20_000, 9, 300, 50)
CASES = {
    **{
        "{4}: {3:,} of {0:,} x {1:,}, {2:,} labels".format(*case, name): partial(
            selecting, *case, name
        )
        for name in ("war", "transport")
        for case in AWKWARD
    },
    "first batch: 5,000 of 1,000,000 x 7": partial(selecting, 10**6, 7, 0, 5000),
    "war: 50 of a frame of 200,000 with text and dates": from_a_frame,
    **{f"{name}: 50 of 20,000 x 9": partial(usual, name) for name in BY_NAME},
    "the same by war, with a forest": partial(usual, model=RandomForestRegressor(30)),
    "the same by war, with torch modules": partial(usual, model=torch.nn.Linear),
    "predict 200,000 x 9": partial(learner_call, ActiveLearner.predict),
    "the same, with return_std": partial(learner_call, lambda it, X: it.predict(X, True)),
    "save and load its learner": partial(learner_call, save_and_load),
    "wasserstein, 3,000 x 7": partial(op, warfast.wasserstein, (3000, 7), (50, 7)),
    **{
        f"{function.__name__}, {shapes[0][0]:,} x {shapes[0][1]:,}": partial(op, function, *shapes)
        for function, *shapes in [
            (ops.group_sort, (50, 2)),
            (ops.group_sort, (5000, 2000)),
            (ops.bjorck, (50, 1)),
            (ops.bjorck, (2000, 50)),
            (ops.mean_distance, (10**6, 1), (50, 1)),
            (ops.mean_distance, (500, 2000), (500, 2000)),
            (ops.nearest, (10**6, 1), (50, 1)),
            (ops.nearest, (500, 2000), (500, 2000)),
            (mlp_step, (50, 1)),
            (mlp_step, (5000, 2000)),
        ]
    },
}


def milliseconds(run, threads=2, instructions="", backend="cpu"):
    torch.set_num_threads(threads)
    if os.environ.get("WARFAST_ISA", "") != instructions:
        os.environ["WARFAST_ISA"] = instructions
        backends.resolve.cache_clear()
    times = []
    while len(times) < 5 and sum(times) < 0.3:
        start = time.perf_counter()
        run(backend)
        times.append(time.perf_counter() - start)
    return 1000 * times[0], 1000 * min(times)


def row(name, run):
    first, _ = milliseconds(run)
    others = [milliseconds(run, *setting)[1] for setting in ([2], [1], [2, "avx2"])]
    signal.alarm(PATIENCE)
    try:
        lead = f"{milliseconds(run, backend='reference')[1] / others[0]:.1f}x"
    except KeyboardInterrupt:
        lead = f"over {1000 * PATIENCE / others[0]:.0f}x"
    signal.alarm(0)
    return [name, *(f"{float(f'{each:.2g}'):,g}" for each in (first, *others)), lead]


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    chosen = {name: make for name, make in CASES.items() if "".join(sys.argv[1:]) in name}
    table(
        [
            "Milliseconds",
            "First call",
            "Again",
            "One thread",
            "AVX2",
            "The reference's time ÷ ours",
        ],
        [row(name, make()) for name, make in chosen.items()],
    )
