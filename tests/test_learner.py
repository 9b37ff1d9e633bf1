"""The learner's results, and its answers to bad input."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import torch

from warfast import ActiveLearner, select
from warfast.backends import cpu_backend
from warfast.models import Committee
from warfast.strategies import WAR


@pytest.fixture
def X(rng):
    return rng.uniform(-1, 1, (400, 2))


def truth(X):
    return 10 + 3 * X[:, 0] ** 2 - X[:, 1]


def started(X, count=60, make=ActiveLearner):
    learner = make(X)
    rows = learner.ask(count)
    learner.tell(rows, truth(X)[rows])
    return learner


def test_predictions_are_in_the_labels_units(X, rng):
    new = rng.uniform(-1, 1, (100, 2))
    mean, spread = started(X).predict(new, return_std=True)
    assert mean.shape == spread.shape == (100,)
    assert np.sqrt(np.mean((mean - truth(new)) ** 2)) < 0.1
    assert 0 < spread.mean() < 0.1


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_predictions_have_the_labels_shape(X, shape):
    learner = ActiveLearner(X)
    learner.tell(5, np.full(shape, 7.5))
    assert np.array_equal(learner.predict(X[:4]), np.full((4, *shape), 7.5))
    assert learner.predict(X[:0]).shape == (0, *shape)


def test_data_frames_are_matched_by_column_name(X):
    frame = pd.DataFrame(X, columns=["a", "b"])
    labels = pd.DataFrame({"u": truth(X), "v": X[:, 0]})
    straight, swapped = ActiveLearner(frame), ActiveLearner(frame)
    straight.tell(range(20), labels[:20])
    swapped.tell(range(10), labels[:10])
    swapped.tell(range(10, 19), labels[10:19][["v", "u"]])
    swapped.tell(19, labels.loc[19, ["v", "u"]])
    assert np.array_equal(swapped.predict(frame[["b", "a"]].assign(c="x")), straight.predict(X))
    with pytest.raises(ValueError, match=r"must have the columns \['a', 'b'\]"):
        straight.predict(frame.rename(columns={"b": "c"}))


def test_released_rows_return_and_excluded_rows_never_do(X):
    learner = ActiveLearner(X[:6])
    learner.ask(6)
    learner.exclude([0])
    learner.release([0, 1])
    learner.tell([2, 3], [None, 1.0])
    assert sorted(learner.ask(6)) == [1, 2]


def test_a_label_changes_only_on_request(X):
    learner = ActiveLearner(X)
    learner.tell([3, 3], [1.0, 1.0])
    learner.tell([3], [1.0])
    assert learner.predict(X[:1]) == 1
    learner.tell([3], [2.0], overwrite=True)
    assert learner.predict(X[:1]) == 2
    learner.tell([3], [np.nan], overwrite=True)
    assert learner.labelled.size == 0


def test_the_papers_committee_is_never_reset(X):
    learner = started(X, 8, ActiveLearner.paper)
    errors = []
    for _ in range(8):
        errors.append(np.abs(learner.predict(X) - truth(X)).mean())
        rows = learner.ask(2)
        learner.tell(rows, truth(X)[rows])
    assert errors[0] > 5  # 100 steps at a rate of 0.001 cannot reach unscaled labels near 10
    assert errors[-1] < 1.5


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_as_the_original(X, clone):
    learner = started(X, 10)
    learner.ask(2)
    assert np.array_equal(clone(learner).ask(4), learner.ask(4))


def test_an_interrupted_ask_changes_nothing(X, monkeypatch):
    learner, twin = started(X, 10), started(X, 10)
    assert np.array_equal(learner.ask(2), twin.ask(2))
    with monkeypatch.context() as patch:
        patch.setattr(
            cpu_backend(), "best_row", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt)
        )
        with pytest.raises(KeyboardInterrupt):
            learner.ask(5)
    assert np.array_equal(learner.ask(5), twin.ask(5))


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_torchs_global_modes_change_nothing(X, backend):
    y = np.where(np.arange(400) < 9, truth(X), np.nan)

    def picks():
        return select(X, y, 2, WAR(1, steps=2), model=Committee(steps=9), backend=backend).tolist()

    expected = picks()
    for mode in (torch.no_grad(), torch.inference_mode(), torch.autocast("cpu")):
        with mode:
            assert picks() == expected
    torch.set_default_dtype(torch.float64)
    try:
        assert picks() == expected
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.tell([10, 11], [1.0]), r"shape \(2,\)"),
        (lambda s: s.tell([10, 400], [1, 2]), "row 400 is out of range"),
        (lambda s: s.tell([10, -1], [1, 2]), "row -1 is out of range"),
        (lambda s: s.tell([10, 11, 10], [1, 2, 3]), "row 10 is given twice, as 1.0 and as 3.0"),
        (lambda s: s.tell([10, 0], [1, 2]), "row 0 is already labelled 5.0, not 2.0"),
        (lambda s: s.tell([10, 0], [1, None]), "row 0 is already labelled"),
        (lambda s: s.tell([10, 11], [1, np.inf]), "row 11 is infinite"),
        (lambda s: s.tell([10, 11], [1, "high"]), "'high' in row 1: not a number"),
        (lambda s: s.tell([10], [[1, 2]]), "2 column.*earlier labels have 1"),
        (lambda s: s.tell([10], [[1, None]]), "row 10 has only some"),
        (lambda s: s.tell([11, 10], pd.Series([1, 2], [10, 11])), "in another order"),
        (lambda s: s.tell({10}, [1]), "a set has no order"),
        (lambda s: s.tell([10.5], [1]), "integer positions"),
        (lambda s: s.exclude(np.ones(400, bool)), "flatnonzero"),
        (lambda s: s.exclude([[1], [2]]), "list of positions"),
        (lambda s: s.exclude([5, 999]), "row 999"),
        (lambda s: s.release([*s.pending, 1]), "row 1 is labelled"),
        (lambda s: s.ask(-1), "count must be at least 0"),
        (lambda s: s.ask(2.5), "count must be a whole number"),
        (lambda s: s.predict(np.ones((2, 3))), "3 columns, but the pool has 2"),
        (lambda s: s.predict([[0, 0], [0, np.nan]]), "NaN in row 1, column 1"),
    ],
)
def test_a_bad_call_names_its_cause_and_changes_nothing(X, call, message):
    learner, twin = pair = [ActiveLearner(X, model=Committee(steps=20)) for _ in range(2)]
    for each in pair:
        each.tell([0, 1, 2], [5, 6, 7])
        each.ask(2)
    with pytest.raises((ValueError, TypeError), match=message):
        call(learner)
    assert np.array_equal(learner.pending, twin.pending)
    assert np.array_equal(learner.predict(X), twin.predict(X))
    assert np.array_equal(learner.ask(400), twin.ask(400))


GOOD = np.eye(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ActiveLearner(np.empty((0, 3))), "no rows"),
        (lambda: ActiveLearner(np.empty((3, 0))), "no columns"),
        (lambda: ActiveLearner([]), "X is empty"),
        (lambda: ActiveLearner(np.ones(3)), r"rows x columns.*\(3,\)"),
        (lambda: ActiveLearner([[1, 2], [3]]), "equal length"),
        (lambda: ActiveLearner([[1, 2], [np.inf, 3]]), "infinity in row 1, column 0"),
        (lambda: ActiveLearner(pd.DataFrame({"a": [1, np.inf]})), "infinity in row 1, column 'a'"),
        (lambda: ActiveLearner([[1, "x"]]), "'x' in row 0, column 1"),
        (lambda: ActiveLearner(GOOD * 1j), "real numbers, not complex128"),
        (lambda: ActiveLearner(__file__), "not a whole Parquet file.*as a DataFrame"),
        (lambda: ActiveLearner(GOOD, [1, 2]), r"shape \(3,\)"),
        (lambda: ActiveLearner(GOOD, strategy="wra"), "unknown strategy 'wra'.*'war'"),
        (lambda: ActiveLearner(GOOD, strategy=WAR), "an object such as"),
        (lambda: ActiveLearner(GOOD, backend="gpu"), "unknown back end 'gpu'"),
        (lambda: ActiveLearner(GOOD, device="cuda:99"), "cuda:99"),
        (lambda: ActiveLearner(GOOD, model="forest"), "model must be"),
        (lambda: ActiveLearner(GOOD, seed=-1), "seed must be at least 0"),
        (lambda: ActiveLearner(GOOD).predict(GOOD), "no labels"),
        (lambda: WAR(alpha=float("nan")), "alpha must be finite"),
        (lambda: ActiveLearner(pd.DataFrame(GOOD), pd.Series([1, 2, 3])[::-1]), "different order"),
        (
            lambda: ActiveLearner(GOOD, [1, 2, 3], model=Committee(rate=1e30)).predict(GOOD),
            "diverged",
        ),
        (lambda: WAR(beta=-1), "beta must be finite and not negative"),
        (lambda: WAR(constraint="l2"), "unknown constraint 'l2'"),
        (lambda: Committee(widths=(64, 50)), "multiples of 16"),
    ],
)
def test_bad_arguments_name_their_cause(call, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        call()
