"""The commands, on a target of classes."""

import json

import numpy as np
import pandas as pd
import pytest
from test_campaign import FIRST, load, run, state


@pytest.fixture(autouse=True)
def pool(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(rng.random((300, 2)).round(4), columns=["a", "b"]).to_csv("pool.csv", index=False)
    return load("pool.csv")


def truth(cells, names=("none", "=crack", "$p_i$t$")):
    return np.array(names)[(cells.a.astype(float) * 3).astype(int)]


def with_labels(pool, labels):
    pool.assign(y=[*labels, *[""] * (len(pool) - len(labels))]).to_csv("pool.csv", index=False)


def test_a_campaign(pool):
    for number in (1, 2):
        assert run("ask", "-n", 25).exit_code == 0
        batch = load(path := FIRST.with_stem(f"batch-00{number}"))
        batch.assign(y=truth(batch)).to_csv(path, index=False)
    assert batch.y_probability.astype(float).between(0.33, 1).all()
    assert (batch.why == "uncertain").mean() > 0.5

    assert "Classes: $p_i$t$ (" in run("predict", "-o", "out.csv").stderr
    out = load("out.csv")
    accuracy = (out.y_predicted.str.lstrip("'") == truth(pool)).mean()
    assert accuracy > 0.93
    assert set(out.y) == {"", "none", "'=crack", "$p_i$t$"}
    report = json.loads(run("status", "--json", "--plot", "status.png").stdout)
    assert report["errors"]["y"]["accuracy"][-1]["estimate"] == pytest.approx(accuracy, abs=0.07)


@pytest.mark.parametrize(
    ("cells", "declared", "expected"),
    [
        (
            ["Cat", "cat ", "Cat", "DOG.", "DOG.", "NA", "skip"],
            False,
            ["Cat", "Cat", "Cat", "DOG.", "DOG.", "", ""],
        ),
        (["+", "-", "'+", "-", "+"], False, ["+", "-", "+", "-", "+"]),
        (["none", "minor", "None"], True, ["none", "minor", "none"]),
        (["1", "1.0", "01", "0"], True, ["1", "1", "1", "0"]),
        (["ok"], True, ["ok"]),
        (["1", "0", "none"], False, None),
        ([], False, None),
    ],
)
def test_what_is_a_class(pool, cells, declared, expected):
    with_labels(pool, cells)
    labels = state(classes=declared).labels
    assert (labels.classes and labels.classes.spelt(labels.values[: len(cells)])) == expected


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["failed", "broken"], [], "line 2, column 'y': 'failed' is not a number"),
        (["failed", "burnt", "1.5"], [], "for classes, pass --classes"),
        (["<0.1", "3 mg"], [], "'<0.1' is not a number"),
        (["1", "2.5"], ["--classes"], "line 3, column 'y': '2.5' is continuous"),
        (["1", "2.5"], ["--strategy", "waal"], "'2.5' is continuous"),
        (["x"], ["--classes", "--target", "z"], "one --target at a time"),
    ],
)
def test_what_is_refused(pool, cells, options, message):
    with_labels(pool, cells)
    assert message in run("ask", *options).stderr


def test_classes_that_conflict(pool):
    with_labels(pool, ["oak", *["ash"] * 4])
    FIRST.parent.mkdir()
    pool[:1].assign(row=0, y="Ash").to_csv(FIRST, index=False)
    assert "conflict: oak in pool.csv, line 2 and ash in" in run("status").stderr


def test_simulate_reports_accuracy(pool):
    with_labels(pool, truth(pool, [3, 5, 4]))
    options = "--classes", "--seeds", 1, "--rounds", 2, "--batch", 20
    strategies = json.loads(run("simulate", *options, "--json").stdout)["strategies"]
    assert list(strategies) == ["waal", "random"]
    assert 0.85 < strategies["waal"]["accuracy"][-1]["mean"] <= 1
    assert "accuracy (y)" in run("simulate", *options, "--strategy", "war").stdout
