"""ask, status and predict, on files that people and spreadsheets have had their hands on."""

import errno
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from warfast.campaign.batches import Batches
from warfast.campaign.campaign import Campaign
from warfast.campaign.candidates import Candidates, Roles
from warfast.campaign.error_curves import ErrorCurve, Range
from warfast.campaign.reasons import reasons
from warfast.cli import app

FIRST = Path("batches/batch-001.csv")


def run(command, *options, pool="pool.csv", target="y"):
    arguments = [command, pool, "--target", target, *map(str, options)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def load(path=FIRST, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def truth(cells):
    return np.sin(cells.x.astype(float) / 20) + (cells.kind == "oak")


def fill(path=FIRST):
    batch = load(path)
    batch["y"] = truth(batch).round(3).astype(str)
    batch.to_csv(path, index=False)
    return batch


def state(targets=("y",), **roles):
    pool = Candidates.read(Path("pool.csv"), Roles(targets, **roles))
    return Campaign.read(pool, Batches(Path("batches")))


def known(**roles):
    campaign = state(**roles)
    rows = campaign.labels.labelled
    return dict(
        zip(campaign.pool.sheet.cells.code[rows], campaign.labels.values[rows, 0], strict=True)
    )


@pytest.fixture(autouse=True)
def pool(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    cells = {
        "code": [f"{7 * i + 3:05}" for i in range(200)],
        "x": rng.uniform(0, 100, 200).round(6),
        "kind": rng.choice(["oak", "=1+1", "-ash", "@é", "+x"], 200),
        "day": pd.date_range("2024-01-01 08:30:15", periods=200).astype(str),
        "dry": rng.random(200) < 0.5,
        "note": [f"a remark on the sample {i}" for i in range(200)],
    }
    pd.DataFrame(cells).to_csv("pool.csv", index=False)
    return load("pool.csv")


@pytest.fixture
def batch():
    run("ask", "-n", 12)
    return fill()


def test_a_campaign(pool):
    before = Path("pool.csv").read_bytes()
    first = run("ask", "-n", 30)
    assert "batch-001.csv" in first.stdout
    assert "note: left out: free text" in first.stderr
    assert list(load()) == ["row", *pool, "y_predicted", "y_spread", "why", "y"]
    assert load().code.tolist() == pool.code[load().row.astype(int)].tolist()
    assert set(load().y) == set(load().y_predicted) == {""}

    batch = fill()
    batch.loc[0, "y"], batch.loc[1, "y"] = "", " Skip"
    batch.drop(2).to_csv(FIRST, index=False)
    assert state().counts() == {"labelled": 27, "pending": 1, "skipped": 1, "free": 171}

    assert "now used up" in run("ask", "-n", 500).stdout
    rest = load("batches/batch-002.csv")
    assert set(map(str, range(200))) - set(rest.row) == set(batch.row.drop(2))
    errors = abs(rest.y_predicted.astype(float) - truth(rest))
    assert (errors < 2 * rest.y_spread.astype(float)).mean() > 0.8
    assert set(rest.why) == {"uncertain", "unlike what is labelled"}
    assert "used up" in run("ask").stderr
    assert not Path("batches/batch-003.csv").exists()

    fill("batches/batch-002.csv")
    run("predict", "-o", "out.csv")
    result = pd.read_csv("out.csv", dtype={"code": str})
    assert result.code.tolist() == pool.code.tolist()
    assert result.y.isna().sum() == 2
    np.testing.assert_allclose(result.y_predicted, truth(pool), atol=0.15)
    assert "y_predicted, y_spread: left out" in run("ask", "--batches", "b", pool="out.csv").stderr
    assert Path("pool.csv").read_bytes() == before


def test_why():
    rows = np.array([[0.1], [9], *np.linspace(0, 5, 50)[:, None]])
    spread = np.array([[9], [0], *np.ones((50, 1))])
    assert reasons(rows, spread, np.zeros((3, 1)), 2) == ["uncertain", "unlike what is labelled"]


def test_status(pool):
    assert "needs 10 labels" in run("status", "--plot", "map.png").stdout
    for number in (1, 2, 3):
        run("ask", "-n", 16)
        fill(f"batches/batch-00{number}.csv")
    report = json.loads(run("status", "--json").stdout)
    assert (report["labelled"], report["free"]) == (48, 152)
    assert report["errors"]["y"]["labels"] == [6, 8, 12, 17, 24, 34, 48]
    run("predict", "-o", "out.parquet")
    misses = abs(pd.read_parquet("out.parquet").y_predicted - truth(pool))
    now, first = report["errors"]["y"]["rmse"][-1], report["errors"]["y"]["rmse"][0]
    # A few rows decide the true RMSE of so small a pool, so the typical miss bounds it from below.
    assert misses.median() < now["estimate"] < 2 * np.sqrt(np.mean(misses**2))
    assert now["high"] < first["low"]


@pytest.mark.parametrize(
    ("change", "trend"),
    [
        (Range(0.7, 0.6, 0.9), "still falling"),
        (Range(0.9, 0.7, 1.1), "too early to tell"),
        (Range(0.97, 0.96, 0.98), "levelled off"),
    ],
)
def test_the_verdict(change, trend):
    assert ErrorCurve("y", [10], [Range(1, 0.5, 2)], change, None, None).trend == trend


@pytest.mark.parametrize(("noise", "count"), [(0, 10), (1, 200)])
def test_labels_with_nothing_to_learn_level_off(pool, rng, noise, count):
    pool.assign(**{"$y$": pd.Series(noise * rng.normal(size=count))}).to_csv(
        "pool.csv", index=False
    )
    assert "levelled off" in run("status", "--plot", "s.svg", target="$y$").stdout
    assert "RMSE ($y$)" in Path("s.svg").read_text()


def test_text_stays_text(pool):
    pool.rename(columns={"note": "=note"}).assign(x="-" + pool.x).to_csv("pool.csv", index=False)
    run("ask", "-n", 200, target="@y")
    batch = load()
    assert set(batch.kind) == {"oak", "'=1+1", "'-ash", "'@é", "'+x"}
    assert {"'=note", "'@y"} < set(batch)
    assert batch.x.str.startswith("-").all()
    assert state(["@y"]).counts()["pending"] == 200


@pytest.mark.parametrize("digits", ["%.0f", "%.2f", "%.3g", "%.2E"])
@pytest.mark.parametrize("day", ["%d.%m.%Y %H:%M", "%m/%d/%y"])
def test_a_spreadsheet_sorts_and_saves_a_batch(batch, digits, day):
    expected = known(key="code")
    assert expected == dict(zip(batch.code, batch.y.astype(float), strict=True))
    batch.assign(
        code=batch.code.str.lstrip("0"),
        x=[(digits % float(x)).replace(".", ",") for x in batch.x],
        kind=batch.kind.str.lstrip("'"),
        day=pd.to_datetime(batch.day).dt.strftime(day),
        dry=batch.dry.str.upper(),
        note="seen to",
        y=batch.y.str.replace(".", ","),
        mine="a new column",
    ).sort_values("y").iloc[:, ::-1].to_csv(FIRST, sep=";", index=False)
    assert known() == known(key="code") == expected


def test_a_batch_saved_beside_itself_as_a_workbook(batch):
    expected = known()
    pd.read_csv(FIRST, parse_dates=["day"]).to_excel("batches/batch-001 done.xlsx", index=False)
    batch.assign(y="").to_csv(FIRST, index=False)
    assert known() == expected


def test_a_pool_with_decimal_commas_gets_batches_with_them(pool):
    pool.assign(y=[0.5, 1.5, 1] + [None] * 197, x=pool.x.astype(float)).to_csv(
        "pool.csv", sep=";", decimal=",", index=False
    )
    run("ask")
    assert pd.read_csv(FIRST, sep=";", decimal=",")[["x", "y_spread"]].dtypes.eq(float).all()


def test_labels_follow_their_rows_or_the_command_stops(pool, batch):
    expected = known()
    pd.concat([pool, pool[:5].assign(code=list("12456"))]).assign(new=1.5).to_csv(
        "pool.csv", index=False
    )
    assert known() == expected
    pool.sort_values("x").to_csv("pool.csv", index=False)
    assert known(key="code") == expected
    result = run("ask")
    assert result.exit_code == 1
    assert (
        f"line 2 has code = '{batch.code[0]}', but the pool's row {batch.row[0]} " in result.stderr
    )
    pool[pool.code != batch.code[3]].to_csv("pool.csv", index=False)
    assert f"line 5 has code = '{batch.code[3]}'" in run("status", "--id", "code").stderr


@pytest.mark.parametrize(
    ("column", "cell"), [("x", "2.3"), ("x", ""), ("kind", "elm"), ("day", "2030-01-01")]
)
def test_an_edit_is_not_taken_for_rounding(pool, column, cell):
    pool.assign(x=["2", *pool.x[1:]]).to_csv("pool.csv", index=False)
    run("ask", "-n", 200)
    pool.loc[0, "x"] = "2"
    pool.loc[0, column] = cell
    pool.to_csv("pool.csv", index=False)
    with pytest.raises(ValueError, match=f"has {column} = .*row 0 .pool.csv, line 2. has '{cell}'"):
        state()


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("y", "failed", "batch-001.csv, line 4, column 'y': 'failed' is not a number.*skip"),
        ("y", "inf", "line 4, column 'y'"),
        ("y", "1,250", "line 4, column 'y': '1,250' may be"),
        ("row", "200", "line 4, column 'row': '200' is not one of the pool's 200 rows"),
        ("row", "", "line 4, column 'row'"),
    ],
)
def test_a_bad_cell_in_a_batch(batch, column, cell, message):
    batch.loc[2, column] = cell
    batch.to_csv(FIRST, index=False)
    with pytest.raises(ValueError, match=message):
        state()


def test_a_shift_is_not_taken_for_rounding():
    doses = pd.DataFrame({"dose": np.arange(2, 22) / 2})
    FIRST.parent.mkdir()
    FIRST.write_text("row,dose,y\n4,3,30\n10,6,60\n")
    doses.to_csv("pool.csv", index=False)
    assert state().counts()["labelled"] == 2
    pd.concat([doses[:1] / 2, doses]).to_csv("pool.csv", index=False)
    assert "names the pool's row 4, but has the values of row 5" in run("status").stderr


def test_replicates_are_told_apart_by_names_with_spaces():
    mice = pd.DataFrame({"name": [f"Mouse {i}" for i in range(40)], "dose": np.arange(40) // 20})
    FIRST.parent.mkdir()
    FIRST.write_text("row,name,dose,y\n0,Mouse 0,0,111\n")
    mice.sort_values(["dose", "name"], ascending=[True, False]).to_csv("pool.csv", index=False)
    assert "has name = 'Mouse 0', but" in run("status").stderr


@pytest.mark.parametrize("name", ["Copy of batch_001.csv", "batch-001.dat", "round 1, done.csv"])
def test_a_renamed_batch_is_still_read(batch, name):
    before = known()
    FIRST.rename(FIRST.with_name(name))
    FIRST.with_name("notes.txt").write_text("why not?")
    FIRST.with_name("~$batch-001.xlsx").write_text("a spreadsheet's lock")
    assert known() == before != {}


def test_labels_that_would_go_unread_or_be_misread(batch):
    batch.assign(y="", y_predicted=1.5).to_csv(FIRST, index=False)
    assert "but none under y: move it" in run("status").stderr
    batch.assign(y=["76%", *["87"] * (len(batch) - 1)]).to_csv(FIRST, index=False)
    assert "has a % in batches/batch-001.csv, line 2, but none in" in run("status").stderr
    with pd.ExcelWriter(FIRST.with_suffix(".xlsx")) as book:
        batch[:3].to_excel(book, sheet_name="north", index=False)
        batch[3:].to_excel(book, sheet_name="south", index=False)
    assert "on the sheets ['north', 'south']" in run("status").stderr


def test_ids_alone_say_which_rows_a_batch_has(pool, batch):
    before = known()
    batch[["code", "y"]].to_csv(FIRST, index=False)
    assert known(key="code") == before
    batch.to_csv(FIRST, index=False)
    pool[pool.code != batch.code[0]].to_csv("pool.csv", index=False)
    assert "which the pool lacks" in run("status", "--id", "code").stderr


def test_parquet_predictions_hold_numbers_as_numbers(pool, batch):
    run("predict", "-o", "out.parquet", "--id", "code")
    out = pd.read_parquet("out.parquet")
    assert (out.x.tolist(), out.code.tolist()) == (
        pool.x.astype(float).tolist(),
        pool.code.tolist(),
    )


def test_a_batch_with_every_line_deleted(batch):
    batch[:0].to_csv(FIRST, index=False)
    assert state(key="code").counts()["free"] == 200


def test_labels_that_conflict(batch):
    batch[3:4].to_csv("batches/batch-002.csv", index=False)
    assert len(known()) == 12
    batch[3:4].assign(y=7).to_csv("batches/batch-002.csv", index=False)
    with pytest.raises(ValueError, match=r"001.csv, line 5 and 7 in .*002.csv, line 2"):
        state()


def test_several_targets_come_in_parts_and_from_the_pool(pool):
    y, z = ["1", "0", "-1", "skip"] + [""] * 196, ["2", "3"] + [""] * 198
    pool.assign(y=y, z=z, row=["A", "B"] * 100).to_csv("pool.csv", index=False)
    assert state(["y", "z"]).counts() == {"labelled": 2, "pending": 0, "skipped": 1, "free": 197}
    run("ask", "--target", "z", "-n", 200)
    load().assign(z=5).to_csv(FIRST, index=False)
    assert state(["y", "z"]).counts() == {"labelled": 3, "pending": 196, "skipped": 1, "free": 0}
    assert set(load()["row (pool)"]) == {"A", "B"}


def test_parquet_and_npy_pools(pool, rng):
    typed = pd.read_csv("pool.csv", parse_dates=["day"]).astype({"x": "f4", "kind": "category"})
    typed.assign(day=typed.day.dt.tz_localize("Asia/Tokyo")).to_parquet("pool.parquet")
    np.save("pool.npy", rng.random((50, 3), np.float32))
    for name in ("pool.parquet", "pool.npy"):
        run("ask", "--batches", name[5:], pool=name)
        load(path := f"{name[5:]}/batch-001.csv").assign(y=range(20)).to_csv(path, index=False)
        assert (
            "20 labelled" in run("predict", "--batches", name[5:], "-o", "o.tsv", pool=name).stderr
        )
        assert load("o.tsv", sep="\t").y_predicted.astype(float).notna().all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "-o", "pool.csv"], "is the pool or a batch file"),
        (["predict", "-o", "batches/../batches/batch-001.csv"], "is the pool or a batch file"),
        (["predict", "-o", "out.csv"], "no labels to predict from"),
        (["status", "--batches", "bathces"], "does not exist"),
        (["ask", "--id", "kind"], "comes twice"),
        (["ask", "--target", "z"], "batch-001.csv has no column named 'z'"),
        (["ask", "--target", "why"], "rename the target"),
        (["ask", "--strategy", "best"], "unknown strategy"),
    ],
)
def test_a_refusal_changes_no_file(arguments, message):
    run("ask", "-n", 2)
    before = {path: path.read_bytes() for path in Path().rglob("*.csv")}
    result = run(*arguments)
    assert result.exit_code
    assert message in result.stderr
    assert {path: path.read_bytes() for path in Path().rglob("*.csv")} == before


@pytest.mark.parametrize("name", ["strength (MPa)", "strenght"])
def test_a_misspelt_target_does_not_become_an_input(pool, name):
    pool.assign(**{name: [1, 2] + [None] * 198}).to_csv("pool.csv", index=False)
    assert f"Did you mean '{name}'?" in run("ask", target="strength").stderr


def test_a_full_disk_leaves_nothing(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left on device: 'batches/batch-001.csv'" in run("ask").stderr
    assert {path.name for path in Path("batches").iterdir()} <= {".warfast.lock"}


def test_a_kill_and_two_asks_at_once():
    def ask(before=""):
        code = f"import os\n{before}\nfrom warfast.cli import app\napp()"
        return subprocess.run(
            [sys.executable, "-c", code, "ask", "pool.csv", "--target", "y"],
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)},
            timeout=120,
        ).returncode

    assert ask("os.fsync = lambda _: os.kill(os.getpid(), 9)") == -signal.SIGKILL
    assert not list(Path("batches").glob("batch*"))
    slow_disk = "import time; os.fsync = lambda _: time.sleep(1)"
    assert list(ThreadPoolExecutor().map(ask, [slow_disk] * 2)) == [0, 0]
    assert len({*load().row, *load("batches/batch-002.csv").row}) == 40
