"""The `warfast` command. Each command imports what it needs, so that `--help` is instant."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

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


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, ImportError, OSError) as error:
        log.print(f"Error: {error}", style="red")
        raise typer.Exit(1) from error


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
            metavar="NAME", help="war or random. May be repeated.", show_default="war, random"
        ),
    ] = None,
    batch: Annotated[
        int | None,
        typer.Option(min=1, help="Labels in each round.", show_default="32, less on small tables"),
    ] = None,
    rounds: Annotated[int, typer.Option(min=2, help="Rounds of labelling.")] = 8,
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
        names = strategy or ["war", "random"]
        for name in names:
            strategies.resolve(name)
        if table is None:
            problem = simulation.piston()
        else:
            problem = read_problem(table, target or [], ignore or [], note=log.print)
        with Progress(console=log, transient=True, disable=not log.is_terminal) as progress:
            task = progress.add_task("Simulating", total=None)
            curves = simulation.simulate(
                problem,
                names,
                batch=batch,
                rounds=rounds,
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
