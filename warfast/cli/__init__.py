"""The `warfast` command. Each command imports what it needs, so that `--help` is instant."""

import atexit
import gc
import json
import os

import typer

from warfast.cli.campaign import ask, predict, status
from warfast.cli.console import out, plain_errors
from warfast.cli.options import JsonFlag
from warfast.cli.simulate import simulate

app = typer.Typer(
    help="Wasserstein active regression: which rows to label next.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (ask, status, predict, simulate):
    app.command()(command)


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


def main() -> None:
    # Sweeping torch's objects for cycles, as it loads and again at exit, takes a third of a second.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # OpenMP's threads would spin for milliseconds, on cores that other programs may need.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    app(prog_name="warfast")
