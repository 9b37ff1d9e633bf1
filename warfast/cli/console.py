"""Where results, notes and errors go."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console

# Users' text is never read as markup.
out = Console(markup=False, highlight=False, emoji=False)
log = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, ImportError, OSError) as error:
        log.print(f"Error: {error}", style="red")
        raise typer.Exit(1) from error


def to_three_digits(first: float, *others: float) -> list[str]:
    """Three significant digits of the first, and the others to the same place."""
    if not 1e-5 < first < 1e9:
        return [f"{value:.3g}" for value in (first, *others)]
    places = max(0, 2 - math.floor(math.log10(first)))
    return [f"{value:,.{places}f}" for value in (first, *others)]
