"""The baselines that scikit-activeml also has, with the same model for both."""

import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge

import warfast


def theirs(strategy, X, y, count):
    pool = pytest.importorskip("skactiveml.pool")
    from skactiveml.regressor import SklearnRegressor

    if strategy == "igs":
        return pool.GreedySamplingTarget().query(
            X, y, SklearnRegressor(BayesianRidge()), batch_size=count
        )
    if strategy == "disagreement":
        committee = [SklearnRegressor(BayesianRidge(max_iter=n)) for n in range(1, 6)]
        return pool.QueryByCommittee().query(X, y, committee, batch_size=count)
    sampler = pool.GreedySamplingX() if strategy == "gsx" else pool.RandomSampling()
    return sampler.query(X, y, batch_size=count)


def ours(strategy, X, y, count):
    if strategy != "disagreement":
        return warfast.select(X, y, count, strategy, model=BayesianRidge())
    known = ~np.isnan(y)
    predictions = [
        BayesianRidge(max_iter=n).fit(X[known], y[known]).predict(X) for n in range(1, 6)
    ]
    return warfast.select(X, y, count, strategy, predictions=predictions)


@pytest.mark.parametrize("contender", ["warfast", "scikit-activeml"])
@pytest.mark.parametrize("strategy", ["random", "disagreement", "gsx", "igs"])
@pytest.mark.parametrize(("size", "labels", "count"), [(1_200, 100, 24), (6_000, 256, 32)])
def test_baseline(race, size, labels, count, strategy, contender):
    X = np.random.default_rng(0).normal(size=(size, 12))
    y = np.where(np.arange(size) < labels, np.sin(X).sum(1), np.nan)
    select = ours if contender == "warfast" else theirs
    assert len(set(select(strategy, X, y, count)) - set(range(labels))) == count
    group = f"{strategy}, {count} of {size:,} x 12"
    race(group, contender, lambda: select(strategy, X, y, count), target=2, rounds=3)


@pytest.mark.parametrize("contender", ["warfast", "scikit-activeml"])
def test_random_from_a_live_learner(race, contender):
    """`select` also scales the pool and finds its copies, which a learner does only once."""
    X, y = np.random.default_rng(0).normal(size=(6_000, 12)), np.full(6_000, np.nan)
    learner = warfast.ActiveLearner(X, strategy="random")
    runs = {
        "warfast": lambda: learner.release(learner.ask(32)),
        "scikit-activeml": lambda: theirs("random", X, y, 32),
    }
    race("random, 32 of 6,000 x 12, from a live learner", contender, runs[contender], target=2)
