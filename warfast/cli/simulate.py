"""`warfast simulate`."""

import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from warfast.cli.console import log, out, plain_errors
from warfast.cli.options import (
    FORMATS,
    STRATEGIES,
    TARGET,
    Backend,
    ClassesFlag,
    Ignore,
    JsonFlag,
    Keep,
    Key,
    Plot,
)


class Preset(StrEnum):
    default = "default"
    paper = "paper"


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def simulate(
    table: Annotated[
        Path | None,
        typer.Argument(
            exists=True,
            dir_okay=False,
            metavar="TABLE",
            help=f"{FORMATS} Without one, a piston simulator is used.",
        ),
    ] = None,
    target: Annotated[list[str] | None, TARGET] = None,
    key: Key = None,
    ignore: Ignore = None,
    keep: Keep = None,
    classes: ClassesFlag = False,
    strategy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help=f"{STRATEGIES} May be repeated.",
            show_default="war (waal for classes), random",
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
    backend: Backend = "auto",
    plot: Plot = None,
    as_json: JsonFlag = False,
) -> None:
    """Hide known labels, and compare how fast each strategy learns them."""
    if table is None and (target or key or ignore or keep):
        raise typer.BadParameter("--target, --id, --ignore and --keep name columns of a TABLE")
    if table and not target:
        raise typer.BadParameter("a TABLE needs a --target")

    from rich.progress import Progress

    from warfast import simulation, strategies
    from warfast.campaign.candidates import Roles
    from warfast.cli import simulate_report as report
    from warfast.cli.simulate_problem import read_problem

    with plain_errors():
        paper = preset == Preset.paper
        chosen = {name: strategies.resolve(name) for name in strategy or []}
        classes = classes or any(name in strategies.FOR_CLASSES for name in chosen)
        if table is not None:
            roles = Roles(target or [], key, ignore or [], keep or [], classes)
            problem = read_problem(table, roles, note=log.print)
        elif classes:
            raise ValueError("the piston's labels are amounts: for classes, give a TABLE")
        else:
            problem = simulation.piston()
        usual = "waal" if problem.classes else "war", "random"
        chosen = chosen or {name: strategies.resolve(name) for name in usual}
        if "war" in chosen:
            war = strategies.WAR.paper() if paper else strategies.WAR()
            chosen["war"] = replace(war, **given(alpha=alpha, beta=beta))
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
            from warfast.cli.simulate_plot import draw

            draw(curves).savefig(plot, dpi=150)
