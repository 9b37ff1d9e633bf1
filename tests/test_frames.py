"""DataFrames with text, dates, booleans and gaps as the pool."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from warfast import ActiveLearner, select


@pytest.fixture
def frame(rng):
    columns = {
        "name": [f"s{i}" for i in range(200)],
        "wood": rng.choice(["oak", "ash", "elm"], 200),
        "cut": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(100, size=200), "D"),
        "dried": pd.to_timedelta(rng.integers(9, size=200), "h"),
        "oiled": rng.random(200) < 0.5,
        7: np.where(rng.random(200) < 0.3, np.nan, rng.random(200)),
    }
    return pd.DataFrame(columns, index=rng.integers(50, size=200))


def test_every_kind_of_column_is_learnt_from(frame):
    before = frame.copy()
    effects = [frame.wood == "elm", frame.cut.dt.day_of_year / 50, frame.oiled, frame[7].isna()]
    y = np.sum(effects, 0, dtype=float)
    learner = ActiveLearner(frame)
    learner.tell(rows := learner.ask(80), y[rows])
    predictions = learner.predict(frame)
    np.testing.assert_allclose(predictions, y, atol=0.2)
    assert list(learner.columns.values()) == [
        *("left out: an id", "3 categories", "dates", "numbers", "numbers"),
        f"numbers, {frame[7].isna().sum()} missing",
    ]
    pd.testing.assert_frame_equal(frame, before)

    # One row has one category and no gaps of its own to learn an encoding from.
    np.testing.assert_allclose(learner.predict(frame.iloc[3:4, ::-1]), predictions[3], rtol=1e-5)
    assert np.isfinite(learner.predict(frame.assign(wood="yew", cut=pd.NaT, oiled=None))).all()
    with pytest.raises(TypeError, match="must be a DataFrame"):
        learner.predict(np.zeros((1, 6)))


def test_a_pipeline_gets_the_frame_itself(frame):
    frame, y = frame.drop(columns=7), (frame.wood == "elm").to_numpy(float)
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["wood"])), LinearRegression())
    learner = ActiveLearner(frame, np.where(np.arange(200) < 60, y, np.nan), model=model)
    np.testing.assert_allclose(learner.predict(frame), y, atol=1e-6)


def test_a_frame_of_numbers_keeps_every_column():
    frame = pd.DataFrame({"id": range(9), "one": 1.0, "flag": np.arange(9) > 4})
    assert ActiveLearner(frame).columns == dict.fromkeys(frame, "numbers")


def test_a_stray_word_is_refused():
    with pytest.raises(ValueError, match=r"X, row 2, column 'x': 'high' is not a number.*category"):
        ActiveLearner(pd.DataFrame({"x": [1.5, 2, "high", 4]}))


def test_a_saved_learner_knows_its_frame(frame, tmp_path):
    learner = ActiveLearner(frame, np.where(np.arange(200) < 20, frame.oiled, np.nan))
    learner.save(tmp_path / "saved")
    assert ActiveLearner.load(tmp_path / "saved", frame).ask(3).tolist() == learner.ask(3).tolist()


def test_predictions_for_a_frame_with_text():
    frame, spread = pd.DataFrame({"kind": [*"ab"] * 5, "x": np.arange(10) / 7}), np.arange(10)
    y = [1, 2, *[None] * 8]
    assert select(frame, y, 1, "disagreement", predictions=[spread, -spread]) == [9]
