"""The adapters, inside the real libraries."""

import inspect

import numpy as np
import pandas as pd
import pytest
from modAL.models import ActiveLearner, CommitteeRegressor
from skactiveml.pool import SubSamplingWrapper
from skactiveml.regressor import NICKernelRegressor, SklearnRegressor
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import BayesianRidge, LogisticRegression
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_X_y

import warfast
from warfast.integrations.modal import warfast_sampling
from warfast.integrations.skactiveml import WarfastStrategy

X = np.random.default_rng(0).random((120, 3))
TRUTH = np.sin(4 * X).sum(1)
Y = np.where(np.arange(120) < 20, TRUTH, np.nan)


def query(y=Y, missing_label=np.nan, random_state=0, **options):
    strategy = WarfastStrategy(missing_label=missing_label, random_state=random_state)
    return strategy.query(X, y, **{"batch_size": 4} | options)


@pytest.mark.parametrize(
    ("candidates", "allowed", "width"),
    [
        (None, range(20, 120), 120),
        (range(50, 70), range(50, 70), 120),
        (X[50:70] + 1, range(20), 20),
    ],
)
@pytest.mark.parametrize("y", [Y, np.where(np.arange(120) < 20, 1, np.nan)])
def test_candidates_and_utilities(candidates, allowed, width, y):
    picks, utilities = query(y, candidates=candidates, return_utilities=True)
    assert picks.tolist() == query(y, candidates=candidates).tolist()
    assert utilities.shape == (4, width)
    assert np.nanargmax(utilities, 1).tolist() == picks.tolist()
    for done, scores in enumerate(utilities):
        assert set(np.flatnonzero(~np.isnan(scores))) == set(allowed) - set(picks[:done])


@pytest.mark.parametrize("marker", [-99, None])
def test_missing_label(marker):
    assert query(np.where(np.isnan(Y), marker, Y), marker).tolist() == query().tolist()


def test_random_state_and_cloning():
    strategy = WarfastStrategy(
        warfast.strategies.WAR(beta=1), random_state=np.random.RandomState(1)
    )
    picks = [
        each.query(X, Y, batch_size=4).tolist() for each in (strategy, strategy, clone(strategy))
    ]
    assert picks[0] == picks[1] == picks[2]
    assert clone(strategy).strategy.beta == 1
    assert query(random_state=1).tolist() != query().tolist()


@pytest.mark.parametrize(
    "reg", [SklearnRegressor(BayesianRidge()), NICKernelRegressor(), BayesianRidge()]
)
def test_the_users_regressor_decides_and_is_left_alone(reg):
    picks = WarfastStrategy("disagreement").query(X, Y, reg, batch_size=4)
    assert not hasattr(reg, "n_features_in_")
    spread = clone(reg).fit(X[:20], Y[:20]).predict(X[20:], return_std=True)[1]
    assert picks.tolist() == (20 + np.argsort(-spread)[:4]).tolist()


def test_the_ends_of_a_campaign():
    picks, utilities = query(np.full(120, np.nan), return_utilities=True)
    assert np.nanargmax(utilities, 1).tolist() == picks.tolist()
    with pytest.warns(UserWarning, match="batch_size"):
        assert query(candidates=[31, 30]).tolist() == [30, 31]
    with pytest.raises(ValueError, match="must not contain labelled"):
        query(candidates=range(15, 25))


def test_inside_one_of_its_wrappers():
    wrapper = SubSamplingWrapper(WarfastStrategy(random_state=0), max_candidates=30, random_state=0)
    assert len(set(wrapper.query(X, Y, batch_size=4)) - set(range(20))) == 4


def modal(estimator, rows=slice(20), X=X):
    return ActiveLearner(estimator, warfast_sampling, X[rows], TRUTH[rows])


@pytest.mark.parametrize("count", [1, 2, 5])  # modAL unpacks a bare pair of picks as picks, metrics
@pytest.mark.parametrize("X", [X, pd.DataFrame(X, np.arange(120)[::-1], list("abc"))])
def test_modal_picks_for_its_estimator(count, X):
    learner = modal(BayesianRidge(), X=X)
    picks, rows = learner.query(X[20:], n_instances=count, strategy="disagreement")
    spread = learner.predict(X[20:], return_std=True)[1]
    assert picks.tolist() == np.argsort(-spread)[:count].tolist()
    np.testing.assert_array_equal(rows, np.asarray(X)[20 + picks])


def test_a_modal_committee_votes():
    members = [modal(DecisionTreeRegressor(), slice(start, 20, 3)) for start in range(3)]
    committee = CommitteeRegressor(members, warfast_sampling)
    picks, _ = committee.query(X[20:], n_instances=3, strategy="disagreement")
    spread = committee.predict(X[20:], return_std=True)[1]
    np.testing.assert_allclose(spread[picks], np.sort(spread)[:-4:-1], rtol=1e-6)


def test_modal_with_a_classifier():
    classes = np.where(X[:20, 0] > np.median(X[:20, 0]), "high", "low")
    learner = ActiveLearner(LogisticRegression().fit(X[:20], classes), warfast_sampling)
    learner.X_training, learner.y_training = X[:20], classes
    picks, _ = learner.query(X[20:], n_instances=3, strategy="margin")
    assert picks.tolist() == np.argsort(learner.predict_proba(X[20:]).max(1))[:3].tolist()


@pytest.mark.skipif(
    "force_all_finite" not in inspect.signature(check_X_y).parameters,
    reason="modAL's teach needs scikit-learn below 1.8",
)
@pytest.mark.filterwarnings("ignore:'force_all_finite' was renamed")
def test_a_modal_loop_from_no_labels():
    learner, seen = (
        ActiveLearner(RandomForestRegressor(10, random_state=0), warfast_sampling),
        set(),
    )
    for _ in range(4):
        picks, rows = learner.query(X, n_instances=15)
        learner.teach(rows, TRUTH[picks])
        seen.update(picks)
    assert len(seen) == 60
    assert learner.score(X, TRUTH) > 0.7


def test_scikit_activeml_with_classes():
    classes = np.where(np.arange(len(X)) < 20, X[:, 0] > np.median(X[:20, 0]), np.nan)
    strategy = WarfastStrategy("margin", random_state=0)
    picks, utilities = strategy.query(X, classes, LogisticRegression(), None, 3, True)
    assert np.nanargmax(utilities, 1).tolist() == picks.tolist()
