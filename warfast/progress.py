"""A progress bar on standard error, for work that turns out to be long."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 2.0


@contextmanager
def progress(what: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with how much is done so far."""
    start, bar = time.monotonic(), None

    def report(done: int) -> None:
        nonlocal bar
        if bar is not None:
            bar.update(done - bar.n)
        elif time.monotonic() - start > _QUIET_SECONDS:
            from tqdm import tqdm

            bar = tqdm(
                desc=what,
                total=total,
                initial=done,
                unit=f" {unit}",
                unit_scale=True,
                leave=False,
                mininterval=1,
            )
            bars.enter_context(bar)

    with ExitStack() as bars:
        yield report
