import json

import pytest
from typer.testing import CliRunner

from warfast.backends import cpu
from warfast.cli import app
from warfast.strategies import BY_NAME, FOR_AMOUNTS


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "[bold]$x$.csv"
    path.write_text("a,b,$y$[/]\n" + "".join(f"{i},{i % 7},{i * (i % 7)}\n" for i in range(40)))
    return [path, "--target", "$y$[/]", "--seeds", 2]


def test_the_built_in_pool():
    result = json.loads(run("simulate", "--seeds", 1, "--rounds", 2, "--json").stdout)
    assert (result["backend"], result["pool_rows"], result["labels"]) == ("cpu", 20_000, [32, 64])
    early, late = result["strategies"]["war"]["rmse"]
    assert late["mean"] < early["mean"] < 0.05
    assert late["standard_error"] is None


def test_the_table_and_the_plot_keep_users_text(table, tmp_path):
    result = run("simulate", *table, "--rounds", 2, "--plot", tmp_path / "curves.svg")
    for text in ("[bold]$x$.csv", "RMSE ($y$[/])", "±", "area under curve", "seconds"):
        assert text in result.stdout
    assert "RMSE ($y$[/])" in (plot := (tmp_path / "curves.svg").read_text())
    assert "Oblique" not in plot  # the font of mathematics


def test_a_pool_that_runs_out(table):
    result = run("simulate", *table, "--batch", 20, "--strategy", "random", "--json")
    assert json.loads(result.stdout)["labels"] == [20, 32]
    assert "pool is used up" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--strategy", "best"], "unknown strategy 'best'"),
        (["--backend", "gpu"], "unknown back end 'gpu'"),
        (["--ignore", "c"], "no column named 'c'"),
        (["--plot", "curves.csv"], ".png"),
        (["--plot", "nowhere/curves.png"], "nowhere"),
    ],
)
def test_errors_are_plain(table, arguments, message):
    result = run("simulate", *table, *arguments)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not result.stdout


def test_the_papers_preset(table):
    names = [word for name in FOR_AMOUNTS for word in ("--strategy", name)]
    result = json.loads(
        run("simulate", *table[:3], "--seeds", 1, "--preset", "paper", *names, "--json").stdout
    )
    assert result["labels"] == list(range(1, 33))
    curves = [each["rmse_by_seed"][0] for each in result["strategies"].values()]
    assert len({curve[0] for curve in curves}) == 1  # the same start
    assert len({curve[10] for curve in curves}) == len(FOR_AMOUNTS)
    assert all(name in run("simulate", "--help").stdout for name in BY_NAME)


def test_info():
    facts = json.loads(run("info", "--json").stdout)
    assert facts["backend"] == "cpu"
    assert facts["instruction_sets_available"] == list(cpu.INSTRUCTION_SETS)
    assert facts["cpu_backend"] == "ready"
    assert facts["gpus"] or facts["cuda_backend"].startswith("unavailable: ")
    assert facts["instruction_set"] in run("info").stdout
