"""A learner's file."""

import json
import os
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import BayesianRidge

from warfast import ActiveLearner
from warfast.models import Committee, PaperCommittee
from warfast.strategies import FOR_AMOUNTS, WAR

QUICK = Committee(members=np.int64(3), widths=(16, 16), steps=40)
SETUPS = {
    **{name: {"strategy": name, "model": QUICK} for name in FOR_AMOUNTS},
    "defaults": {},
    "paper": {"strategy": WAR.paper(), "model": PaperCommittee()},
}


@pytest.fixture
def X(rng):
    return rng.random((300, 3), np.float32)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "campaign.warfast"


@pytest.fixture
def saved(X, path):
    learner = ActiveLearner(pd.DataFrame(X, columns=[*"abc"]), model=QUICK)
    learner.tell(range(9), X[:9, 0])
    learner.ask(2)
    learner.save(path)
    return learner


@pytest.mark.parametrize("setup", SETUPS.values(), ids=SETUPS)
def test_a_learner_resumed_after_every_call_picks_as_an_unbroken_one(X, path, setup):
    y = pd.DataFrame({"u": X.sum(1), "v": X[:, 0]})
    calls = [
        lambda s: s.ask(6),
        lambda s: s.tell(s.pending[:4], y.iloc[s.pending[:4]]),
        lambda s: s.exclude([*range(100), s.pending[0]]),
        lambda s: s.ask(3),
        lambda s: s.ask(2),
        lambda s: s.tell(s.pending, y.iloc[s.pending][["v", "u"]]),
        lambda s: s.ask(3),
        lambda s: s.predict(X),
    ]
    unbroken, resumed = (ActiveLearner(X, seed=7, **setup) for _ in range(2))
    for call in calls:
        resumed.save(path)
        resumed = ActiveLearner.load(path, X)
        assert np.array_equal(call(resumed), call(unbroken))
    assert os.listdir(path.parent) == [path.name]  # noqa: PTH208


def test_the_same_values_stored_otherwise_are_the_same_pool(X, path, saved):
    np.save(path.parent / "pool.npy", X.astype(float))
    assert np.array_equal(ActiveLearner.load(path, path.parent / "pool.npy").ask(3), saved.ask(3))


def test_columns_are_matched_by_name(X, path, saved):
    swapped = pd.DataFrame(X, columns=[*"abc"])[[*"cab"]]
    assert np.array_equal(ActiveLearner.load(path, swapped).ask(3), saved.ask(3))


def test_images_are_not_their_flat_rows(path):
    ActiveLearner(np.ones((5, 2, 2)), strategy="waal").save(path)
    with pytest.raises(ValueError, match=r"row shapes are \[4\], not \[2, 2\]"):
        ActiveLearner.load(path, np.ones((5, 4)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X[:-1], "rows are 299, not 300"),
        (lambda X: X[:, :2], "columns are 2, not 3"),
        (lambda X: pd.DataFrame(X, columns=[*"abd"]), "column names are"),
        (lambda X: X[::-1], "order of the rows"),
        (lambda X: X[:, ::-1], "some values"),
        (lambda X: X * [-1, -1, 1], "some values"),
        (lambda X: X + 1e-12 * (np.arange(300) == 211)[:, None], "some values"),
    ],
)
def test_a_different_pool_is_refused(X, path, saved, change, message):
    with pytest.raises(ValueError, match=f"different pool.*{message}"):
        ActiveLearner.load(path, change(X))


def test_a_damaged_file_is_refused_or_unharmed(X, path, saved, rng):
    whole, expected, refused = path.read_bytes(), saved.ask(2), 0
    places = [*rng.choice(len(whole), 20), *range(len(whole) - 400, len(whole), 7)]
    flipped = (whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :] for i in places)
    for contents in (b"", b"a,b\n1,2", whole[:-30], *flipped):
        path.write_bytes(contents)
        try:
            assert np.array_equal(ActiveLearner.load(path, X).ask(2), expected)
        except ValueError as error:
            refused += "campaign.warfast is damaged" in str(error) or pytest.fail(str(error))
    assert refused > 30


def test_files_of_the_first_format_still_open():
    X, stored = np.arange(60.0).reshape(30, 2) ** 2 % 17, Path(__file__).parent / "stored"
    days = pd.date_range("2024-01-01", periods=30)
    frame = pd.DataFrame({"x": X[:, 0], "kind": [*"abc"] * 10, "day": days})
    amounts = ActiveLearner.load(stored / "amounts-1.npz", X)
    classes = ActiveLearner.load(stored / "classes-1.npz", frame)
    assert (amounts.labelled.tolist(), amounts.pending.tolist()) == ([1, 4, 9, 20], [5])
    amounts.tell([1, 4, 9, 20], [-1, 2.5, 0, 7])  # a label that differed would be refused
    assert len(amounts.ask(2)) == 2
    assert len(amounts.ask(30)) == 22  # row 0 is excluded
    assert classes.predict(frame.iloc[[1, 4, 9]]).tolist() == ["ash", "oak", "oak"]


def test_a_newer_format_is_refused(X, path):
    header = json.dumps({"format": "warfast learner", "version": 2}).encode()
    with path.open("wb") as file:
        np.savez(file, header=np.frombuffer(header, np.uint8))
    with pytest.raises(ValueError, match="newer format 2"):
        ActiveLearner.load(path, X)


def test_the_file_is_plain_arrays(path, saved):
    assert zipfile.is_zipfile(path)
    with np.load(path, allow_pickle=False) as file:
        assert dict(file)["labelled"].tolist() == list(range(9))


def test_a_failed_save_leaves_the_old_file(path, saved, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    saved.ask(1)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space.*campaign"):
        saved.save(path)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: before}


def test_your_own_model_and_strategy_are_passed_again(X, path):
    def pick(state, count):
        seen = state.memory.setdefault("seen", [(torch.ones(2), {1: np.zeros(1)})])
        seen.append(count)
        return state.candidates.nonzero()[len(seen) : len(seen) + count, 0]

    own = {"strategy": SimpleNamespace(pick=pick), "model": BayesianRidge()}
    learner = ActiveLearner(X, **own)
    learner.tell(learner.ask(5), range(5))
    learner.save(path)
    for role, other in (("model", "strategy"), ("strategy", "model")):
        with pytest.raises(ValueError, match=f"pass it again as {role}="):
            ActiveLearner.load(path, X, **{other: own[other]})
    resumed = ActiveLearner.load(path, X, **own)
    assert np.array_equal(resumed.ask(2), learner.ask(2))
    assert np.array_equal(resumed.predict(X), learner.predict(X))


def test_another_strategy_can_take_over(X, path, saved):
    resumed = ActiveLearner.load(path, X, strategy=WAR(constraint="inf"))
    assert np.array_equal(resumed.pending, saved.pending)
    assert not np.array_equal(resumed.ask(9), saved.ask(9))
