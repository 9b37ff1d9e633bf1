"""Pools that are sampled and streamed."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.linear_model import BayesianRidge

from warfast import ActiveLearner, ParquetFiles, limits, progress, select
from warfast.models import Committee
from warfast.pool import table
from warfast.strategies import FOR_AMOUNTS, WAR, Sampling
from warfast.strategies.picking import without_outliers

QUICK = Committee(members=3, widths=(16, 16), steps=40)
ROWS = 40_000
NAMES = ["a", "b", "c"]


@pytest.fixture
def X(rng):
    return rng.random((ROWS, 3), np.float32)


def labels(X, count=30):
    return np.where(np.arange(len(X)) < count, np.sin(4 * X[:, :3]).sum(1), np.nan)


def as_npy(X, folder):
    np.save(folder / "pool.npy", X)
    return folder / "pool.npy"


def as_parquet_files(X, folder):
    """Uneven files and row groups, one of them empty, one with its columns in another order."""
    frame = pd.DataFrame(X, columns=NAMES, index=np.arange(len(X)) ** 2)
    parts = frame[:7], frame[7:7], frame[7:25_000][["c", "a", "b"]], frame[25_000:]
    for index, part in enumerate(parts):
        part.to_parquet(folder / f"part-{index}.parquet", row_group_size=9_001, index=True)
    (folder / "_SUCCESS").touch()
    (folder / "_temporary").mkdir()
    frame[:9].to_parquet(folder / "_temporary" / "leftover.parquet")
    (folder / ".part-0.parquet.crc").touch()
    return folder


def with_other_columns(X, folder):
    pd.DataFrame(X, columns=NAMES).assign(id="x").to_parquet(folder / "pool.parquet")
    return ParquetFiles(folder / "pool.parquet", NAMES)


FORMS = {
    "npy": as_npy,
    "npy by columns": lambda X, folder: str(as_npy(np.asfortranarray(X, ">f8"), folder)),
    "memory map": lambda X, folder: np.load(as_npy(X, folder), mmap_mode="r"),
    "folder": as_parquet_files,
    "pattern": lambda X, folder: f"{as_parquet_files(X, folder)}/part-*.parquet",
    "list": lambda X, folder: sorted(as_parquet_files(X, folder).glob("part*")),
    "chosen columns": with_other_columns,
}
forms = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@forms
def test_a_pool_on_disk_gives_what_it_gives_in_memory(X, form, tmp_path):
    stored = form(X, tmp_path)
    on_disk, in_memory = pair = [ActiveLearner(each, model=QUICK) for each in (stored, X)]
    for _ in range(2):
        rows = on_disk.ask(9)
        assert np.array_equal(rows, in_memory.ask(9))
        for learner in pair:
            learner.tell(rows, X[rows, 0])
    assert np.array_equal(on_disk.predict(stored), in_memory.predict(X))


@forms
def test_a_nan_deep_in_the_pool_is_reported_with_its_row(X, form, tmp_path):
    X[38_765, 1] = np.nan
    with pytest.raises(ValueError, match=r"NaN in row 38765, column (1|'b')"):
        ActiveLearner(form(X, tmp_path))


def test_embeddings_partitions_and_repeated_files(tmp_path, rng):
    values, years = rng.random((60, 4)), np.arange(60) // 30 + 2023
    frame = pd.DataFrame({"x": values[:, 0], "embedding": list(values[:, 1:]), "year": years})
    frame.to_parquet(tmp_path / "hive", partition_cols=["year"])
    assert np.array_equal(table.Table(tmp_path / "hive", "X").read(), np.c_[values, years])

    a, b = sorted(tmp_path.glob("hive/*/*"))
    repeated, expected = table.Table([a, b, a], "X"), values[np.arange(90) % 60]
    assert np.array_equal(repeated.read(), expected)
    assert np.array_equal(repeated.take(np.array([3, 30, 89])), expected[[3, 30, 89]])
    assert ParquetFiles([a, b, a]).locate(31) == (b, 1)
    learner = ActiveLearner(ParquetFiles(a, "embedding"), values[:30, 1], model=QUICK)
    assert learner.predict(b).shape == (30,)

    pd.DataFrame({"x": [0, 0], "embedding": [[1.0, 2], [3.0]]}).to_parquet(a)
    with pytest.raises(ValueError, match="has changed"):
        repeated.read()
    with pytest.raises(ValueError, match="must have 2 numbers"):
        ActiveLearner(a)


def test_parquet_types(tmp_path):
    columns = {
        "count": pa.array([2**40 + 1, 2**40 + 2, 2**40]),
        "flag": pa.array([True, False, True]),
        "price": pa.array([1, 2, 3]).cast(pa.decimal128(22, 2)),
    }
    pq.write_table(pa.table(columns), tmp_path / "good")
    expected = [[2**40 + 1, 1, 1], [2**40 + 2, 0, 2], [2**40, 1, 3]]
    assert table.Table(tmp_path / "good", "X").read().tolist() == expected
    for column, message in [
        ([1, None, 2], "NaN in row 1, column 'odd'"),
        ([*"abc"], "holds string"),
    ]:
        pq.write_table(pa.table(columns | {"odd": column}), tmp_path / "bad")
        with pytest.raises(ValueError, match=message):
            ActiveLearner(tmp_path / "bad")
    with pytest.raises(ValueError, match="good has no column 'odd'"):
        ParquetFiles(tmp_path / "good", ["odd"])
    with pytest.raises(ValueError, match="bad has the columns"):
        ActiveLearner([tmp_path / "good", tmp_path / "bad"])


@pytest.mark.parametrize("name", ["pool.npy", "part-3.parquet"])
def test_a_missing_or_cut_off_file_is_named(X, tmp_path, name):
    with pytest.raises(FileNotFoundError, match=name):
        ActiveLearner(tmp_path / name)
    as_npy(X, as_parquet_files(X, tmp_path))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:5000])
    with pytest.raises(ValueError, match=f"{name} is not a whole"):
        ActiveLearner(tmp_path / name)


def test_a_pool_is_never_copied_whole(tmp_path, rng):
    X = rng.random((1_000_000, 16), np.float32)
    path, y = as_npy(X, tmp_path), labels(X)
    tracemalloc.start()  # sees NumPy's arrays, through which every row passes
    try:
        learner = ActiveLearner(path, y, model=QUICK)
        learner.ask(9), learner.predict(path)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 3
    finally:
        tracemalloc.stop()


def test_a_pool_that_changes_under_the_learner_is_refused(X):
    learner = ActiveLearner(X)
    X -= X.mean(0)
    with pytest.raises(ValueError, match="X has changed"):
        learner.ask(1)


@pytest.mark.parametrize("strategy", FOR_AMOUNTS)
def test_every_strategy_picks_from_a_drawn_view(strategy, rng):
    X = rng.random((140_000, 2))
    learner = ActiveLearner(X, labels(X), strategy, QUICK)
    learner.exclude(np.flatnonzero(np.arange(len(X)) % 1000))
    rows = [*learner.ask(5), *learner.ask(5)]
    assert len(set(rows) & set(range(1000, len(X), 1000))) == 10


def test_the_picks_do_not_depend_on_the_blocks(X, monkeypatch, on_threads):
    expected = on_threads(2, lambda: select(X, labels(X), 9))
    monkeypatch.setattr(table, "_THREAD_CELLS", 1)
    monkeypatch.setattr(table, "_THREAD_ROWS", 777)
    assert np.array_equal(on_threads(1, lambda: select(X, labels(X), 9)), expected)


def test_a_users_regressor_gets_its_frame(X):
    frame = pd.DataFrame(X, columns=NAMES)
    learner = ActiveLearner(frame, labels(X), "disagreement", BayesianRidge())
    spread = BayesianRidge().fit(frame[:30], labels(X)[:30]).predict(frame[30:], True)[1]
    assert learner.ask(1) == 30 + spread.argmax()


def test_disagreement_finds_the_very_highest(X, rng):
    spread = rng.permutation(ROWS) / ROWS + 1
    rows = select(X, labels(X), 20, "disagreement", predictions=[spread, -spread])
    assert rows.tolist() == (30 + np.argsort(-spread[30:])[:20]).tolist()


def test_drawn_rows_stand_for_the_pool(X):
    views = []
    spy = SimpleNamespace(
        sampling=Sampling(0, lambda fitted, inputs: inputs.scaled[:, 0].exp()),
        pick=lambda state, _: views.append(state.view) or state.candidates.nonzero()[0],
    )
    select(X, labels(X), 1, spy, model=QUICK)
    [view] = views
    low = view.rows[:, 0] < 0
    assert low[view.stands_for > 0].float().mean() < 0.25
    assert float(view.stands_for[low].sum()) == pytest.approx(ROWS / 2, rel=0.1)
    assert float(view.stands_for[~low].sum()) == pytest.approx(ROWS / 2, rel=0.1)


@pytest.mark.parametrize("columns", [1, 8, 768])
def test_the_sampled_penalty_is_within_three_percent(rng, columns):
    X, errors = rng.standard_normal((20_000, columns), np.float32), []

    def pick(state, count):
        rows = state.view.rows
        inverse = without_outliers(state, torch.ones(len(rows)), 1)[:100].numpy()
        products = inverse * torch.cdist(rows[:100], rows).mean(1).numpy()
        errors.extend(products / products.mean() - 1)
        return state.candidates.nonzero()[0]

    select(X, None, 1, SimpleNamespace(pick=pick))
    assert 0 < np.abs(errors).max() < 0.03


@pytest.mark.parametrize("strategy", ["war", "transport", "random"])
@pytest.mark.parametrize("known", [0, 3])
def test_copies_wait_for_a_row_that_occurs_once(rng, strategy, known):
    kinds = np.arange(200_000) % 19
    kinds[123_456] = 19
    X = rng.random((20, 3))[kinds]
    learner = ActiveLearner(X, labels(X, known), strategy, QUICK)
    rows = [*range(known), *learner.ask(7), *learner.ask(13 - known)]
    assert sorted(kinds[rows]) == list(range(20))
    assert len(set(learner.ask(9000)) - set(rows)) == 9000


@pytest.fixture(scope="module")
def ten_million():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((10_000_000, 4), np.float32)
    rare = rng.choice(np.arange(512, len(X)), 1000, replace=False)
    return X, rare


@pytest.mark.parametrize(
    ("strategy", "centre"),
    [("war", [3, 3, 3, 3]), ("war", [9, 0, 0, 0]), ("transport", [9, 0, 0, 0])],
)
def test_a_rare_region_of_ten_million_rows_is_found(ten_million, strategy, centre):
    X, rare = ten_million
    X[rare] = centre + np.random.default_rng(1).normal(0, 0.1, (1000, 4))
    y = np.full(len(X), np.nan, np.float32)
    y[:512] = np.sin(X[:512]).sum(1)
    found = len(np.intersect1d(select(X, y, 256, strategy), rare))
    assert 1 <= found <= 8


@pytest.mark.parametrize("columns", [768, 4096])
def test_a_batch_of_wide_rows_is_spread_over_their_clusters(rng, columns):
    clusters = np.arange(2000) % 8
    X = rng.normal(size=(8, columns))[clusters] + rng.normal(0, 0.1, (2000, columns))
    y = np.where((np.arange(2000) < 80) & (clusters < 2), X[:, 0], np.nan)
    spread = 1 + 0.01 * rng.random(2000)
    assert len(set(clusters[select(X, y, 48, predictions=[spread, -spread])]) - {0, 1}) == 6


def test_a_large_batch_with_many_labels_keeps_away_from_them(rng):
    X = rng.random((30_000, 2))
    X[:6000, 0] /= 2
    rows = select(X, labels(X, 6000), 600, predictions=[np.ones(30_000), -np.ones(30_000)])
    assert len(set(rows)) == 600
    assert (X[rows, 0] > 0.5).mean() > 0.9
    assert cdist(X[6000:8000], X[[*range(6000), *rows]]).min(1).max() < 0.3


def test_ctrl_c_in_the_middle_of_a_pass_changes_nothing(X, monkeypatch):
    learner, twin = (ActiveLearner(X, labels(X), model=QUICK) for _ in range(2))
    blocks = table.Table.blocks

    def interrupted(*arguments):
        yield next(blocks(*arguments))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(table.Table, "blocks", interrupted)
        with pytest.raises(KeyboardInterrupt):
            learner.ask(5)
    assert np.array_equal(learner.ask(5), twin.ask(5))


def test_only_long_work_shows_progress(X, monkeypatch, capsys):
    monkeypatch.setattr("tqdm.tqdm.monitor_interval", 0)  # its thread would outlive the test
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 600)
    learner = ActiveLearner(X, labels(X), model=QUICK)
    learner.ask(2)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    learner.ask(2), learner.predict(X)
    out, err = capsys.readouterr()
    assert not out
    assert all(word in err for word in ("Scoring", "Picking", "Predicting", "40.0k"))


def many(rows, columns=1):
    return np.broadcast_to(np.float32(0), (rows, columns))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ActiveLearner(many(10**9, limits.COLUMNS + 1)), "262,145 columns"),
        (lambda: ActiveLearner(many(3), many(3, limits.TARGETS + 1)), "4,097 targets"),
        (lambda: select(many(10**10), None, 10**6), "1,000,000 rows in a batch"),
        (lambda: select(many(10**10), None, 1, WAR(exact=True)), "drop exact=True"),
    ],
)
def test_input_past_a_limit_is_refused_before_it_is_read(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_asking_for_more_than_is_left_is_no_large_batch():
    assert len(select(np.eye(5), None, 10**9)) == 5
