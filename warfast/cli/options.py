"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

FORMATS = "CSV, TSV or space-separated text (gzipped or not), xlsx, Parquet or .npy."
STRATEGIES = (
    "war, transport, random, disagreement, gsx, igs, density-euclidean, density-cosine, irdm or "
    "ideal; for classes, also waal, least-confidence, margin, entropy, k-median, core-set, dbal or "
    "deepfool."
)


def file_to_write(*suffixes: str) -> Callable[[Path | None], Path | None]:
    """A check that is made before any work."""

    def check(path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise typer.BadParameter(f"{path} must end in one of {', '.join(suffixes)}")
        if path and not path.parent.is_dir():
            raise typer.BadParameter(f"the folder {path.parent} does not exist")
        return path

    return check


TARGET = typer.Option(metavar="COLUMN", help="The column to predict. May be repeated.")
Key = Annotated[
    str | None, typer.Option("--id", metavar="COLUMN", help="A column that identifies each row.")
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out. May be repeated.")
]
Keep = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN",
        help="A column to use though it looks like an id, or mixes words and numbers.",
    ),
]
ClassesFlag = Annotated[
    bool, typer.Option("--classes", help="The target holds classes, even if they are numbers.")
]
Backend = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, triton or reference.")]
Plot = Annotated[
    Path | None,
    typer.Option(
        dir_okay=False,
        callback=file_to_write(".png", ".svg", ".pdf"),
        help="Draw the results to a PNG, SVG or PDF file.",
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
