"""The `warfast` command. Each command imports what it needs, so that `--help` is instant."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

app = typer.Typer(
    help="Wasserstein active regression: which rows to label next.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

# Users' text is never read as markup.
out = Console(markup=False, highlight=False, emoji=False)
log = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


class Preset(StrEnum):
    default = "default"
    paper = "paper"


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, ImportError, OSError) as error:
        log.print(f"Error: {error}", style="red")
        raise typer.Exit(1) from error


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@app.command()
def simulate(
    table: Annotated[
        Path | None,
        typer.Argument(
            exists=True,
            dir_okay=False,
            metavar="TABLE",
            help="A CSV or TSV file, gzipped or not. Without one, a piston simulator is used.",
        ),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="The column to predict. May be repeated."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column to leave out. May be repeated."),
    ] = None,
    strategy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="war, transport, random, disagreement, gsx, igs, density-euclidean, "
            "density-cosine, irdm or ideal. May be repeated.",
            show_default="war, random",
        ),
    ] = None,
    batch: Annotated[
        int | None,
        typer.Option(min=1, help="Labels in each round.", show_default="32, less on small tables"),
    ] = None,
    rounds: Annotated[
        int | None, typer.Option(min=2, help="Rounds of labelling.", show_default="8")
    ] = None,
    preset: Annotated[
        Preset,
        typer.Option(help="paper: its model and WAR, and 2% a round to the end of the pool."),
    ] = Preset.default,
    alpha: Annotated[float | None, typer.Option(min=0, help="WAR's outlier penalty.")] = None,
    beta: Annotated[float | None, typer.Option(min=0, help="WAR's weight on the critic.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many paired runs.")] = 5,
    seed: Annotated[int, typer.Option(min=0, help="The first run's seed.")] = 0,
    backend: Annotated[
        str, typer.Option(metavar="NAME", help="auto, cpu, cuda, triton or reference.")
    ] = "auto",
    plot: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Draw the curves to a PNG, SVG or PDF file.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Hide known labels, and compare how fast each strategy learns them."""
    if table is None and (target or ignore):
        raise typer.BadParameter("--target and --ignore name columns, so they need a TABLE")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise typer.BadParameter(f"{plot} must end in .png, .svg or .pdf", param_hint="--plot")
    if plot and not plot.parent.is_dir():
        raise typer.BadParameter(f"the folder {plot.parent} does not exist", param_hint="--plot")

    from rich.progress import Progress

    from warfast import simulation, strategies
    from warfast.cli import report
    from warfast.cli.tables import read_problem

    with plain_errors():
        paper = preset == Preset.paper
        chosen = {name: strategies.resolve(name) for name in strategy or ["war", "random"]}
        if "war" in chosen:
            war = strategies.WAR.paper() if paper else strategies.WAR()
            chosen["war"] = replace(war, **given(alpha=alpha, beta=beta))
        if table is None:
            problem = simulation.piston()
        else:
            problem = read_problem(table, target or [], ignore or [], note=log.print)
        with Progress(console=log, transient=True, disable=not log.is_terminal) as progress:
            task = progress.add_task("Simulating", total=None)
            curves = (simulation.simulate_paper if paper else simulation.simulate)(
                problem,
                chosen,
                **given(batch=batch, rounds=rounds),
                seeds=range(seed, seed + seeds),
                backend=backend,
                report=lambda done, total: progress.update(task, completed=done, total=total),
            )
        if curves.labels[-1] == curves.pool_rows:
            log.print(f"The pool is used up after {len(curves.labels)} round(s).")
        if as_json:
            print(json.dumps(report.as_dict(curves), indent=2))
        else:
            out.print(report.as_table(curves))
        if plot:
            from warfast.cli.plot import draw

            draw(curves).savefig(plot, dpi=150)


@app.command()
def info(as_json: JsonFlag = False) -> None:
    """Say what will run: back ends, instruction set, threads and GPU."""
    from rich.table import Column, Table

    from warfast.cli.system import describe

    with plain_errors():
        facts = describe()
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    grid = Table.grid(Column(no_wrap=True), padding=(0, 2))
    for name, value in facts.items():
        text = ", ".join(value) if isinstance(value, list) else str(value or "")
        grid.add_row(name.replace("_", " "), text or "none")
    out.print(grid)
