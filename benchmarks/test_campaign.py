"""`warfast ask` beside what any such command must wait for, and the adapters beside `select`."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from modAL.models import ActiveLearner
from sklearn.linear_model import BayesianRidge

import warfast
from warfast.integrations.modal import warfast_sampling
from warfast.integrations.skactiveml import WarfastStrategy


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def table(size, kind):
    """Ten inputs, and a target of which 200 cells are filled."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(size, 10)).round(4)
    cells = pd.DataFrame(X, columns=list("abcdefghij"))
    if kind == "mixed":
        cells["g"] = cells.g.mask(cells.a > 1.5)
        cells["h"] = rng.choice(["steel", "brass", "oak", "glass", "nylon"], size)
        cells["i"] = np.datetime64("2020-01-01") + rng.integers(2000, size=size)
        cells["j"] = [f"S{row:07}" for row in range(size)]
    return cells.assign(y=np.where(np.arange(size) < 200, np.sin(X).sum(1), np.nan))


@pytest.fixture(
    scope="module",
    params=[(size, kind) for size in (1_000, 1_000_000) for kind in ("numbers", "mixed")],
    ids="{0[0]}-{0[1]}".format,
)
def pool(request, tmp_path_factory):
    table(*request.param).to_csv(path := tmp_path_factory.mktemp("pool") / "pool.csv", index=False)
    return path, *request.param


@pytest.mark.parametrize("contender", ["warfast", "the allowance"])
def test_ask(race, pool, contender):
    path, size, kind = pool

    def ask():
        python("-m", "warfast", "ask", path, "--target", "y", "--batches", path.parent)

    def half_the_allowance():
        python("-c", "import torch")
        return size > 1_000 and pd.read_csv(path)

    run, times = (ask, 1) if contender == "warfast" else (half_the_allowance, 2)
    run()  # so that there is an earlier batch to read
    race(f"ask, {size:,} rows, {kind}", contender, run, target=1, times=times, rounds=3)


@pytest.mark.parametrize("contender", ["warfast", "select"])
@pytest.mark.parametrize("library", ["scikit-activeml", "modAL"])
def test_adapter(race, library, contender):
    cells = table(100_000, "numbers")
    X, y = np.ascontiguousarray(cells.drop(columns="y")), cells.y.to_numpy()
    model = BayesianRidge() if library == "modAL" else None
    learner = ActiveLearner(BayesianRidge(), warfast_sampling, X[:200], y[:200])
    run = {
        "select": lambda: warfast.select(X, y, 20, model=model),
        "scikit-activeml": lambda: WarfastStrategy(random_state=0).query(X, y, batch_size=20),
        "modAL": lambda: learner.query(X[200:], n_instances=20),
    }[library if contender == "warfast" else contender]
    race(f"{library} adapter, 100,000 rows", contender, run, target=0.91, rounds=20)
