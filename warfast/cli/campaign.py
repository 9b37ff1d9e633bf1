"""`warfast ask`, `status` and `predict`."""

import importlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    file_to_write,
)

if TYPE_CHECKING:
    from warfast.campaign.candidates import Candidates

_USUAL_FOLDER = Path("batches")

Pool = Annotated[
    Path,
    typer.Argument(exists=True, dir_okay=False, metavar="POOL", help=f"The candidates: {FORMATS}"),
]
Targets = Annotated[list[str], TARGET]
Folder = Annotated[
    Path, typer.Option("--batches", file_okay=False, help="The folder of batch files.")
]
Seed = Annotated[int, typer.Option(min=0, help="Decides every random draw.")]


def ask(
    path: Pool,
    target: Targets,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many rows.")] = 20,
    folder: Folder = _USUAL_FOLDER,
    key: Key = None,
    ignore: Ignore = None,
    keep: Keep = None,
    classes: ClassesFlag = False,
    strategy: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=STRATEGIES, show_default="war, or waal for classes"),
    ] = None,
    seed: Seed = 0,
    backend: Backend = "auto",
) -> None:
    """Write the rows to label next to a new batch file."""
    with plain_errors():
        pool = _read_pool(path, target, key, ignore, keep, classes)
        from warfast.campaign.batches import Batches
        from warfast.campaign.campaign import Campaign
        from warfast.strategies import FOR_CLASSES
        from warfast.tables.writing import write_table

        if strategy in FOR_CLASSES:
            pool = replace(pool, declares_classes=True)
        with (batches := Batches(folder)).locked():
            campaign = Campaign.read(pool, batches, seed, backend)
            log.print(campaign.describe())
            if not campaign.counts()["free"]:
                log.print("The pool is used up: no batch was written.")
                return
            batch, file = campaign.next_batch(count, strategy), batches.next_path()
            write_table(batch, file, pool.sheet.decimal_comma)
    last = " The pool is now used up." if len(batch) == campaign.counts()["free"] else ""
    todo = f"Fill in {', '.join(pool.targets)}, or write skip."
    out.print(f"Wrote {len(batch):,} row(s) to {file}. {todo}{last}", soft_wrap=True)


def status(
    path: Pool,
    target: Targets,
    folder: Folder = _USUAL_FOLDER,
    key: Key = None,
    ignore: Ignore = None,
    keep: Keep = None,
    classes: ClassesFlag = False,
    seed: Seed = 0,
    backend: Backend = "auto",
    plot: Plot = None,
    as_json: JsonFlag = False,
) -> None:
    """Can I stop? Count the labels, and estimate the error and whether it is still falling."""
    _require(folder)
    with plain_errors():
        pool = _read_pool(path, target, key, ignore, keep, classes)
        from warfast.campaign.batches import Batches
        from warfast.campaign.campaign import Campaign
        from warfast.campaign.error_curves import error_curves
        from warfast.cli import status_report

        campaign = Campaign.read(pool, Batches(folder), seed, backend)
        curves = error_curves(campaign)
        if as_json:
            print(json.dumps(status_report.as_dict(campaign, curves), indent=2))
        else:
            out.print(status_report.as_text(campaign, curves))
        if plot:
            from warfast.cli.status_plot import draw

            draw(campaign, curves).savefig(plot, dpi=150)


def predict(
    path: Pool,
    target: Targets,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            dir_okay=False,
            callback=file_to_write(".csv", ".tsv", ".parquet"),
            help="A CSV, TSV or Parquet file to write.",
        ),
    ],
    folder: Folder = _USUAL_FOLDER,
    key: Key = None,
    ignore: Ignore = None,
    keep: Keep = None,
    classes: ClassesFlag = False,
    seed: Seed = 0,
    backend: Backend = "auto",
) -> None:
    """Write the pool in its order, with the labels so far, predictions and their spreads."""
    _require(folder)
    with plain_errors():
        pool = _read_pool(path, target, key, ignore, keep, classes)
        from warfast.campaign.batches import Batches
        from warfast.campaign.campaign import Campaign
        from warfast.tables.writing import write_table

        batches = Batches(folder)
        if batches.holds(output.resolve()) or (output.exists() and output.samefile(path)):
            raise ValueError(f"{output} is the pool or a batch file: write to another name")
        campaign = Campaign.read(pool, batches, seed, backend)
        log.print(campaign.describe())
        predictions = campaign.predictions(typed=output.suffix.lower() == ".parquet")
        write_table(predictions, output, pool.sheet.decimal_comma)
    out.print(f"Wrote {len(pool.sheet):,} row(s) to {output}.", soft_wrap=True)


def _require(folder: Path) -> None:
    """Or a misspelt folder would pass for one with no labels yet."""
    if folder != _USUAL_FOLDER and not folder.is_dir():
        raise typer.BadParameter(f"the folder {folder} does not exist", param_hint="--batches")


def _read_pool(
    path: Path,
    targets: list[str],
    key: str | None,
    ignore: list[str] | None,
    keep: list[str] | None,
    classes: bool,
) -> "Candidates":
    """Torch loads meanwhile, which takes as long as reading a million rows."""
    from warfast.campaign.candidates import Candidates, Roles

    roles = Roles(targets, key, ignore or [], keep or [], classes)
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(Candidates.read, path, roles)
        importlib.import_module("torch")
    log.print(reading.result().describe())
    return reading.result()
