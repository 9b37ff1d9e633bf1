"""Each strategy against a hand-worked case, its formula written out, or scikit-activeml."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression

from warfast import select
from warfast.backends import cpu_backend, reference
from warfast.pool.pool import Inputs
from warfast.pool.view import View
from warfast.strategies import (
    BY_NAME,
    IDEAL,
    IGS,
    IRDM,
    WAR,
    Beliefs,
    Density,
    Disagreement,
    GSx,
    Round,
)
from warfast.strategies.picking import weighted_sample
from warfast.strategies.transport import best_gains


@pytest.fixture(params=[cpu_backend(), reference], ids=["cpu", "reference"])
def pick(request):
    """Runs a strategy on rows as they are. The first `labels` rows are labelled."""

    def call(strategy, rows, count, labels=0, values=None, spread=None):
        rows, values, spread = (
            torch.tensor(np.array(each if each is not None else rows), dtype=torch.float32)
            for each in (rows, values, spread)
        )
        rows, values = rows.reshape(len(rows), -1), values.reshape(len(rows), -1)
        ones, known = torch.ones(len(rows)), torch.arange(len(rows)) < labels
        view = View(Inputs(rows, np.arange(len(rows))), ones.bool(), ones)
        beliefs, rng = Beliefs(values, spread), np.random.default_rng(0)
        state = Round(
            view, request.param, known, known.clone(), ~known, lambda: beliefs, None, 0, rng, {}
        )
        return strategy.pick(state, count).tolist()

    return call


@pytest.mark.parametrize(("alpha", "expected"), [(0, 4), (1, 3), (500, 2)])
def test_alpha_passes_over_outliers(pick, alpha, expected):
    # The mean distances are 5.2, 4.6, 4.4, 4.6 and 14.8.
    war = WAR(alpha, beta=0, steps=1, fewest_labels=2)
    assert pick(war, [0, 1, 2, 3, 20], 1, labels=2, spread=[9, 9, 1, 1.5, 3]) == [expected]


def test_the_loss_bound(pick):
    # |prediction - nearest label| + distance: 1 + 1, 0 + 4 and 3 + 2.
    war = WAR(0, 0, steps=1, fewest_labels=2, uncertainty="loss-bound")
    assert pick(war, [0, 10, 1, 4, 8], 2, labels=2, values=[0, 5, 1, 0, 2]) == [4, 3]


def test_disagreement(pick):
    assert pick(Disagreement(), range(6), 3, labels=2, spread=[9, 9, 1, 3, 5, 3]) == [4, 3, 5]


def test_gsx_starts_at_the_centroid(pick):
    assert pick(GSx(), [0, 1, 4, 6, 10], 4) == [2, 4, 0, 3]


@pytest.mark.parametrize("on_a_grid", [False, True])
def test_gsx_picks_as_a_full_search_does(pick, rng, on_a_grid):
    X = rng.integers(0, 40 if on_a_grid else 4000, (1500, 2))
    taken, gaps = [0], cdist(X, X[:1])[:, 0]
    for _ in range(700):
        gaps[taken] = -1
        taken.append(gaps.astype(np.float32).argmax())
        gaps = np.minimum(gaps, cdist(X, X[taken[-1:]])[:, 0])
    assert pick(GSx(), X, 700, labels=1) == taken[1:]


def test_igs(pick):
    # The least products are 3, 8 and 6; then row 2 is at 1 x 3 from row 3, and row 4 at 2 x 3.
    assert pick(IGS(), [0, 10, 3, 4, 8], 2, labels=2, values=[0, 5, -1, 2, 8]) == [3, 4]


@pytest.mark.parametrize("strategy", ["gsx", "igs"])
def test_greedy_sampling_agrees_with_scikit_activeml(pick, rng, strategy):
    pool = pytest.importorskip("skactiveml.pool")
    from skactiveml.regressor import SklearnRegressor

    X = rng.normal(size=(300, 4))
    y = np.where(np.arange(300) < 15, np.sin(X).sum(1), np.nan)
    if strategy == "gsx":
        assert pick(GSx(), X, 12, 15) == pool.GreedySamplingX().query(X, y, batch_size=12).tolist()
    else:
        values = np.where(np.isnan(y), LinearRegression().fit(X[:15], y[:15]).predict(X), y)
        regressor = SklearnRegressor(LinearRegression())
        expected = pool.GreedySamplingTarget().query(X, y, regressor, batch_size=12)
        assert pick(IGS(), X, 12, 15, values) == expected.tolist()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_density(pick, rng, metric):
    X = rng.exponential(size=(200, 3))
    distances = cdist(X, X, metric)
    similarity = 1 - distances if metric == "cosine" else 1 / (1 + distances)
    assert pick(Density(metric), X, 5) == np.argsort(-similarity.mean(1))[:5].tolist()


def test_irdm_moves_picks_apart(pick):
    # k-means takes 1 and 21. Then 0 scores 21 - 1.5 against 1's 20 - 1, and 22 wins likewise.
    assert sorted(pick(IRDM(), [0, 1, 2, 20, 21, 22], 2)) == [0, 5]
    assert pick(IRDM(), [0, 1, 2, 20, 21, 22], 1, labels=1) == [5]


def test_ideal(pick, rng):
    X, values = rng.uniform(-1, 1, (80, 2)), rng.normal(size=80)
    X[:2] = [[-1, -1], [1, 1]]
    density = 1 / np.sort(cdist(X, X), 1)[:, 1:3].mean(1) ** 2
    taken = list(range(6))
    for _ in range(5):
        squares = cdist(X, X[taken], "sqeuclidean") + 1e-30
        weights = np.exp(-squares) / squares
        residuals = ((values[:, None] - values[taken]) / np.ptp(values[:6])) ** 2
        variance = (weights * residuals).sum(1) / weights.sum(1)
        exploration = 2 / np.pi * np.arctan(1 / (1 / squares).sum(1))
        taken.append(np.argmax((1 + 2 * density / density.max()) * (variance + 0.5 * exploration)))
    assert pick(IDEAL(omega=2, delta=0.5), X, 5, 6, values) == taken[6:]


def test_transports_gains_are_those_of_a_full_search(rng):
    points, weights, gaps = rng.normal(size=(150, 3)), rng.random(150), rng.random(150) + 1
    picks = best_gains(*map(torch.tensor, (points, weights, gaps)), 30)
    distances = cdist(points, points)
    for row in picks:
        gains = weights @ np.maximum(gaps[:, None] - distances, 0)
        assert gains[row] == pytest.approx(gains.max())
        gaps = np.minimum(gaps, distances[row])


def test_transport_picks_distinct_rows_when_nothing_is_left_to_gain():
    picks = best_gains(torch.zeros(70, 2), torch.ones(70), torch.ones(70), 70)
    assert sorted(picks.tolist()) == [*range(70)]


def test_a_weighted_sample_stands_for_the_whole(rng):
    weights = torch.tensor(rng.exponential(size=20_000) ** 3)
    drawn, standing = weighted_sample(weights, 2000, rng)
    light = weights < 5
    assert float(standing[light[drawn]].sum() / weights[light].sum()) == pytest.approx(1, abs=0.15)
    assert float(standing.sum() / weights.sum()) == pytest.approx(1, abs=0.05)
    assert torch.equal(weighted_sample(weights[:9], 9, rng)[1], weights[:9])


@pytest.mark.parametrize("strategy", ["war", "transport", "disagreement"])
def test_picks_go_where_given_predictions_disagree(rng, strategy):
    X = rng.random((3000, 2))
    y = np.where(np.arange(3000) < 60, X[:, 1], np.nan)
    predictions = X[:, 1] + np.outer([-1, 0, 1], X[:, 0] > 0.9)
    assert (X[select(X, y, 10, strategy, predictions=predictions), 0] > 0.9).mean() >= 0.7


@pytest.mark.parametrize("strategy", ["war", "transport"])
def test_the_defaults_pass_over_outliers(rng, strategy):
    X = rng.normal(size=(2000, 5))
    y = np.where(np.arange(2000) < 60, np.sin(X).sum(1), np.nan)
    X[-100:] *= 5
    without_penalty = replace(BY_NAME[strategy], alpha=0)
    wild, with_none = ((select(X, y, 30, s) >= 1900).sum() for s in (strategy, without_penalty))
    assert wild < 0.7 * with_none


def test_a_transport_batch_larger_than_its_sample(rng):
    X = rng.random((3000, 2))
    y = np.where(np.arange(3000) < 9, X[:, 1], np.nan)
    assert len(set(select(X, y, 2500, "transport")) - set(range(9))) == 2500


@pytest.mark.parametrize("picks", [[0, 5], [5, 5], [5], [5, 6, 6], [5, -1]])
def test_a_users_strategy_is_held_to_its_contract(picks):
    strategy = SimpleNamespace(pick=lambda state, count: picks)
    with pytest.raises(ValueError, match=r"2 distinct candidates|out of range"):
        select(np.eye(9), [1, *[None] * 8], 2, strategy)


@pytest.mark.parametrize("strategy", ["war", "transport"])
def test_a_rare_region_of_a_large_pool_is_found(rng, strategy):
    X = rng.random((300_000, 2))
    y = np.where(np.arange(len(X)) < 60, X[:, 1], np.nan)
    rare = np.argsort(np.abs(X - 0.3).max(1))[:10]
    spread = rng.random(len(X))
    spread[rare] = 30
    rows = select(X, y, 16, strategy, predictions=X[:, 1] + np.outer([-1, 1], spread))
    assert set(rows) & set(rare)


def test_a_sampled_batch_covers_the_pool_as_well_as_an_exact_one(rng):
    X = rng.random((40_000, 3))
    y = np.where(np.arange(len(X)) < 20, np.sin(4 * X).sum(1), np.nan)
    sampled, exact = (
        cdist(X[:2000], X[[*range(20), *select(X, y, 40, WAR(exact=flag))]]).min(1).mean()
        for flag in (False, True)
    )
    assert sampled < 1.05 * exact


def test_the_first_batch_of_a_large_pool_has_a_row_from_each_cluster(rng):
    X = np.repeat(np.eye(5), 20_000, axis=0) + rng.normal(0, 0.01, (100_000, 5))
    assert sorted(select(X, None, 5) // 20_000) == [0, 1, 2, 3, 4]
