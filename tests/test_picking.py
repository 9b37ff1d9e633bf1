"""Faults that users report in similar tools, over every strategy, back end and interface."""

import random
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from warfast import ActiveLearner, select
from warfast.models import Committee, PaperCommittee
from warfast.strategies import FOR_AMOUNTS, WAR

QUICK = Committee(members=3, widths=(16, 16), steps=40)
SETUPS = {
    "war": {},
    "war-inf": {"strategy": WAR(alpha=1, constraint="inf")},
    "war-reference": {"strategy": WAR(alpha=1, steps=5), "backend": "reference", "model": QUICK},
    "paper": {"strategy": WAR.paper(), "model": PaperCommittee()},
    "transport": {"strategy": "transport"},
    **{name: {"strategy": name, "model": QUICK} for name in list(FOR_AMOUNTS)[2:]},
    "random-reference": {"strategy": "random", "backend": "reference", "model": QUICK},
}
war_setups = pytest.mark.parametrize("setup", list(SETUPS)[:5], indirect=True)


@pytest.fixture(params=SETUPS)
def setup(request):
    return SETUPS[request.param]


@pytest.fixture
def make(setup):
    return partial(ActiveLearner, **setup)


@pytest.fixture
def X(rng):
    return rng.random((300, 3))


def truth(X):
    return np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2]


def first(count, y):
    """Labels for the first rows only."""
    y = np.array(y, dtype=float)
    y[count:] = np.nan
    return y


def test_constant_labels_give_a_full_batch(make, X):
    learner = make(X, first(8, np.full(300, 0.1)))
    rows = learner.ask(10)
    assert rows.dtype == np.int64
    assert len(set(rows)) == 10
    assert rows.min() >= 8


@pytest.mark.parametrize("labels", [0, 5])
def test_identical_rows_give_the_lowest_free_ones(setup, labels):
    rows = select(np.full((50, 3), 0.1), first(labels, np.arange(50)), 10, **setup)
    assert rows.tolist() == list(range(labels, labels + 10))


def test_a_batch_larger_than_what_is_left(make, X):
    learner = make(X, first(297, truth(X)))
    assert sorted(learner.ask(10)) == [297, 298, 299]
    rows = learner.ask(10)
    assert (rows.shape, rows.dtype) == ((0,), np.int64)
    learner.tell(rows, [])


def test_rows_are_positions_in_the_pool_as_given(make, X, rng):
    index = rng.permutation(1000)[:300]
    frame, plain = make(pd.DataFrame(X, index=index)), make(X)
    for learner in (frame, plain):
        learner.exclude(range(0, 300, 2))
    for _ in range(2):
        rows = frame.ask(5)
        assert np.array_equal(rows, plain.ask(5))
        assert (rows % 2 == 1).all()
        frame.tell(rows, pd.Series(truth(X), index=index).iloc[rows])
        plain.tell(rows, truth(X)[rows])


@war_setups
@pytest.mark.parametrize("labels", [0, 1, 2])
def test_the_first_batch_is_spread_out(setup, rng, labels):
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    X = corners[np.arange(200) // 50] + rng.normal(0, 0.02, (200, 2))
    rows = select(X, first(labels, X.sum(1)), 8, **setup)
    assert {1, 2, 3} <= set(rows // 50)


def test_missing_label_markers(make, X):
    y = [0.0, -1.0, np.nan, None, pd.NA, *[None] * 295]
    for labels in (y, pd.Series(y, dtype="Float64"), pd.DataFrame({"y": y})):
        assert make(X, labels).labelled.tolist() == [0, 1]
    assert make(X, np.ma.masked_greater(np.arange(300), 1)).labelled.tolist() == [0, 1]
    with pytest.raises(ValueError, match="row 7 is infinite"):
        make(X, np.where(np.arange(300) == 7, -np.inf, 1.0))


@pytest.mark.parametrize("labels", [0, 3])
def test_copies_wait_until_nothing_else_is_left(make, rng, labels):
    X = np.tile(rng.random((20, 3)), (50, 1))
    learner = make(X, first(labels, truth(X)))
    kinds = [*range(labels), *learner.ask(7) % 20, *learner.ask(13 - labels) % 20]
    assert sorted(kinds) == list(range(20))
    assert sorted(np.bincount(learner.ask(45) % 20)) == [2] * 15 + [3] * 5


@war_setups
@pytest.mark.parametrize("labels", [0, 10])
def test_a_second_batch_keeps_away_from_a_pending_one(make, rng, labels):
    X = rng.random((1500, 3))

    def distance_from_first(seed, forget):
        learner = make(X, first(labels, truth(X)), seed=seed)
        one = learner.ask(10)
        if forget:
            learner.release(one)
        two = learner.ask(10)
        assert forget or not set(one) & set(two)
        return cdist(X[two], X[one]).min(1).mean()

    # With the first batch forgotten, the same learner picks at or beside its rows.
    apart, beside = (
        sum(distance_from_first(s, forget) for s in range(6)) for forget in (False, True)
    )
    assert apart > 1.2 * beside


def test_the_seed_alone_decides(make, rng, on_threads):
    X = rng.random((1200, 3))

    def campaign(seed=1):
        learner = make(X, seed=seed)
        rows = learner.ask(6)
        learner.tell(rows, truth(X)[rows])
        return [*rows, *learner.ask(4)]

    def global_states():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return numpy_state[1].tolist(), numpy_state[2], torch.get_rng_state().tolist()

    before = global_states(), random.getstate()
    picks = on_threads(1, campaign)
    assert (global_states(), random.getstate()) == before
    torch.rand(5), np.random.rand(5)  # noqa: NPY002
    assert on_threads(2, campaign) == picks


@pytest.mark.parametrize("strategy", ["war", "random"])
def test_another_seed_gives_other_picks(X, strategy):
    assert set(select(X, None, 9, strategy, seed=1)) != set(select(X, None, 9, strategy, seed=2))


def test_predicting_never_changes_a_pick(make, X):
    def campaign(peek):
        learner = make(X)
        for _ in range(2):
            for row in learner.ask(3):
                learner.tell(row, truth(X)[row])
                if peek:
                    learner.predict(X[:2])
        return learner.ask(3).tolist()

    assert campaign(peek=True) == campaign(peek=False)


def test_units_do_not_matter(make, rng):
    X = rng.integers(0, 1024, (300, 3)) / 1024  # exact in float64 even beside 2^30
    y = first(30, truth(X))
    rescaled = X * [2**20, 1, 2**-600] + [0, 2**30, 0]
    plain, odd = make(X, y), make(rescaled, y)
    np.testing.assert_allclose(odd.predict(rescaled), plain.predict(X), atol=0.02)
    # A shift rounds the centre differently, and training amplifies that. A power of two does not.
    assert np.array_equal(make(X * [2**20, 1, 2**-600], y).ask(3), plain.ask(3))


def test_labels_in_millions(X):
    y = first(40, truth(X))
    plain, large = ActiveLearner(X, y), ActiveLearner(X, 1e6 * y + 1e12)
    mean, spread = large.predict(X, return_std=True)
    expected_mean, expected_spread = plain.predict(X, return_std=True)
    np.testing.assert_allclose((mean - 1e12) / 1e6, expected_mean, atol=0.05)
    assert spread.mean() / 1e6 == pytest.approx(expected_spread.mean(), rel=0.3)


def test_each_target_counts_equally(make, X):
    y = first(30, np.column_stack([truth(X), X[:, 0] ** 2, X[:, 2]]))
    units = np.array([2.0**-20, 1, 2.0**30])
    plain, scaled = make(X, y), make(X, y * units)
    assert np.array_equal(plain.ask(5), scaled.ask(5))
    np.testing.assert_allclose(scaled.predict(X) / units, plain.predict(X))


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "form",
    [
        read_only,
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: X.astype(np.int16),
        lambda X: X.astype(">f4"),
        lambda X: X.tolist(),
        lambda X: torch.tensor(X, requires_grad=True),
        lambda X: torch.tensor(X, dtype=torch.bfloat16),
        lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "float32"}),
    ],
)
def test_users_arrays_are_accepted_and_left_unchanged(form, rng):
    X = rng.integers(0, 100, (200, 3)).astype(float)
    y = read_only(first(10, truth(X)))
    given_X = form(X)
    assert np.array_equal(select(given_X, y, 5, model=QUICK), select(X, y, 5, model=QUICK))
    values = given_X.detach().double() if torch.is_tensor(given_X) else given_X
    assert np.array_equal(np.asarray(values, dtype=float), X)


def test_later_edits_to_users_arrays_do_not_reach_the_learner(X):
    X, y = X.astype(np.float32), first(10, truth(X))
    expected, learner = select(X, y, 5), ActiveLearner(X, y)
    X[:], y[:] = 0, 0
    assert np.array_equal(learner.ask(5), expected)


@given(st.lists(st.tuples(st.sampled_from("aatrx"), st.integers(0, 9)), max_size=12))
def test_any_sequence_of_calls_keeps_the_books(calls):
    X = np.arange(24.0).reshape(-1, 1) % 15
    learner, labelled, pending, excluded = ActiveLearner(X, model=QUICK), set(), set(), set()
    for call, number in calls:
        some = set(range(number, 24, 7))
        if call == "a":
            free, rows = set(range(24)) - labelled - pending - excluded, learner.ask(number)
            assert len(set(rows) & free) == len(rows) == min(number, len(free))
            pending |= set(rows)
            continue
        if call == "t":
            learner.tell(sorted(some), sorted(some))
            labelled |= some
        elif call == "r":
            learner.release(some - labelled)
        else:
            learner.exclude(some)
            excluded |= some
        pending -= some
        assert (set(learner.labelled), set(learner.pending)) == (labelled, pending)
