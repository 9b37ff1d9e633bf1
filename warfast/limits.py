"""The most that one call takes. Past these, it is refused before any work."""

COLUMNS = 262_144
TARGETS = 4_096
BATCH = 100_000
EXACT_ROWS = 10_000_000


def check(count: int, most: int, what: str, advice: str) -> None:
    if count > most:
        raise ValueError(f"{count:,} {what} are past the limit of {most:,}: {advice}")


def check_batch(count: int) -> None:
    check(count, BATCH, "rows in a batch", "ask several times")
