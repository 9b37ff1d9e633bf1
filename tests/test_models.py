"""The default model, users' own models, and the spread."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from torch import nn

from warfast import ActiveLearner, select
from warfast.models import Committee, Modules


@pytest.fixture
def X(rng):
    return rng.uniform(1, 3, (400, 2))


def first(count, y):
    y = np.array(y, dtype=float)
    y[count:] = np.nan
    return y


def network(columns, targets=1):
    return nn.Sequential(
        nn.Linear(columns, 32), nn.Tanh(), nn.Dropout(0.01), nn.Linear(32, targets)
    )


MODELS = {
    "forest": RandomForestRegressor(20),
    "pipeline": make_pipeline(StandardScaler(), ExtraTreesRegressor(20)),
    "boosting": GradientBoostingRegressor(n_estimators=40),
    "process": make_pipeline(
        GaussianProcessRegressor(alpha=1e-4, normalize_y=True, optimizer=None)
    ),
    "linear": LinearRegression(),
    "modules": Modules(lambda columns, targets: network(columns, targets), members=2, steps=100),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_users_model_learns_and_is_left_unchanged(X, name):
    y = np.column_stack([X @ [100, 50], 1e-3 * X[:, 0]])
    before = repr(vars(MODELS[name])), np.random.get_state()[2], torch.get_rng_state()  # noqa: NPY002

    def campaign():
        learner = ActiveLearner(
            pd.DataFrame(X, columns=["a", "b"]), first(40, y), model=MODELS[name]
        )
        rows = learner.ask(10)
        learner.tell(rows, y[rows])
        return rows, learner.predict(pd.DataFrame(X, columns=["a", "b"]))

    rows, predictions = campaign()
    assert (np.abs(predictions - y).mean(0) < 0.2 * y.std(0)).all()
    assert np.array_equal(campaign()[0], rows)
    assert (repr(vars(MODELS[name])), np.random.get_state()[2]) == before[:2]  # noqa: NPY002
    assert torch.equal(torch.get_rng_state(), before[2])


def test_a_fitted_model_stays_as_it_was(X):
    forest = RandomForestRegressor(5).fit(X, X[:, 0])
    before = pickle.dumps(forest)
    select(X, first(20, X[:, 1]), 3, model=forest)
    assert pickle.dumps(forest) == before


def test_a_pipeline_sees_the_users_own_columns_and_units(X):
    frame = pd.DataFrame(X, columns=["a", "b"], index=np.arange(400)[::-1])
    logarithm = make_column_transformer((FunctionTransformer(np.log), ["b"]))
    y = np.log(X[:, 1])
    learner = ActiveLearner(frame, first(9, y), model=make_pipeline(logarithm, LinearRegression()))
    np.testing.assert_allclose(learner.predict(frame), y, atol=1e-6)


def test_each_kind_of_regressor_gives_its_own_spread(X):
    y = first(30, np.sin(3 * X).sum(1))

    def most_uncertain(model):
        return select(X, y, 1, "disagreement", model=model)[0] - 30

    forest = ExtraTreesRegressor(10, random_state=0).fit(X[:30], y[:30])
    assert most_uncertain(forest) == np.std([t.predict(X[30:]) for t in forest], 0).argmax()
    process = GaussianProcessRegressor(optimizer=None).fit(X[:30], y[:30])
    assert most_uncertain(process) == process.predict(X[30:], return_std=True)[1].argmax()
    # Bootstrapped planes differ most in a corner.
    assert (np.abs(X[30 + most_uncertain(LinearRegression())] - 2) > 0.7).all()


@pytest.mark.parametrize("make", [lambda: nn.Linear(2, 1), network, nn.Linear])
def test_a_function_takes_as_many_sizes_as_it_needs(X, make):
    learner = ActiveLearner(X, first(30, X[:, 0]), model=make)
    assert np.abs(learner.predict(X) - X[:, 0]).mean() < 0.1


SHARED = nn.Linear(2, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": SHARED}, "a function that makes a module"),
        ({"model": lambda: SHARED}, "a new module on each call"),
        ({"model": lambda: 3}, "must return a torch module"),
        ({"model": lambda: nn.Linear(2, 3)}, r"1 number\(s\) a row"),
        ({"model": RidgeClassifier()}, "needs predict_proba"),
        ({"model": LinearRegression}, "model must be"),
        ({"predictions": np.ones((400, 3))}, r"shape \(members, 400\)"),
        ({"predictions": np.ones((1, 400))}, "at least 2 members"),
        ({"predictions": np.ones((2, 400, 2))}, r"2 target\(s\), but y has 1"),
        ({"predictions": np.full((2, 400), np.nan)}, r"predictions\[0\] has NaN in row 0"),
        ({"predictions": np.ones((2, 400)), "model": Committee()}, "not both"),
    ],
)
def test_a_bad_model_names_its_cause(X, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        select(X, first(9, X[:, 0]), 1, **options)


@pytest.mark.parametrize("model", [None, MODELS["forest"], MODELS["linear"]])
def test_two_deviations_cover_about_95_percent(rng, model):
    X = rng.uniform(-1, 1, (4000, 3))
    y = np.column_stack([np.sin(3 * X[:, 0]), 1e6 * X[:, 1]]) + rng.normal(0, [0.3, 1e4], (4000, 2))
    mean, deviation = ActiveLearner(X, first(400, y), model=model).predict(X[400:], return_std=True)
    np.testing.assert_allclose((np.abs(mean - y[400:]) < 2 * deviation).mean(0), 0.95, atol=0.03)


def test_one_label_says_nothing_of_the_error(X):
    assert np.isinf(ActiveLearner(X, first(1, X[:, 0])).predict(X, return_std=True)[1]).all()
    assert not ActiveLearner(X, first(3, np.ones(400))).predict(X, return_std=True)[1].any()


def test_one_wild_cell_does_not_flatten_its_column(rng):
    X = rng.random((1000, 4))
    y = np.sin(3 * X).sum(1)
    X[999, 0] = -999_999
    assert np.abs(ActiveLearner(X, first(200, y)).predict(X[:999]) - y[:999]).mean() < 0.05


def test_a_rare_indicator_is_kept(rng):
    X = np.column_stack([rng.random(50_000), np.arange(50_000) < 5])
    learner = ActiveLearner(X, first(50, X.sum(1)))
    np.testing.assert_allclose(learner.predict([[0.5, 0], [0.5, 1]]), [0.5, 1.5], atol=0.15)


def test_a_transformer_that_works_in_place_spoils_nothing(X):
    def predictions(copies):
        model = make_pipeline(StandardScaler(copy=copies), LinearRegression())
        learner = ActiveLearner(X, first(20, X[:, 0] ** 2), model=model)
        rows = learner.ask(5)
        learner.tell(rows, X[rows, 0] ** 2)
        return learner.predict(X, return_std=True)

    np.testing.assert_allclose(predictions(copies=False), predictions(copies=True))


def test_a_shuffling_splitter_is_seeded(X):
    search = GridSearchCV(Ridge(), {"alpha": [1, 0.1]}, cv=KFold(3, shuffle=True))
    before = np.random.get_state()[2]  # noqa: NPY002
    select(X, first(12, X[:, 0]), 2, model=search)
    assert np.random.get_state()[2] == before  # noqa: NPY002
    assert search.cv.random_state is None


def test_copies_of_one_module_still_disagree(X):
    original = nn.Linear(2, 1)
    model = Modules(lambda: copy.deepcopy(original), steps=100)
    row = select(X, first(30, np.sin(3 * X).sum(1)), 1, "disagreement", model=model)
    assert (np.abs(X[row] - 2) > 0.7).all()


@pytest.mark.parametrize(("shift", "labels", "most"), [(5, 30, 0.1), (2, 10, 0.3), (50, 30, 0.1)])
def test_labels_from_a_corner_of_the_pool_are_learnt(rng, shift, labels, most):
    X = rng.random((2000, 3)) + shift * (np.arange(2000) >= 1000)[:, None]
    mean, deviation = ActiveLearner(X, first(labels, X.sum(1))).predict(X, return_std=True)
    assert np.std(mean[:1000] - X[:1000].sum(1)) < most
    assert deviation[1000:].mean() > 2 * deviation[:1000].mean()


def test_a_target_of_noise_does_not_hide_a_plain_one(rng):
    X = rng.random((300, 5))
    y = np.column_stack([10 * X[:, 0], rng.normal(size=300)])
    assert np.corrcoef(ActiveLearner(X, first(10, y)).predict(X)[:, 0], y[:, 0])[0, 1] > 0.8
