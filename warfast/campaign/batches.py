"""The folder of batch files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from warfast.campaign.candidates import Candidates, output_names
from warfast.campaign.matching import ROW, WHY, Matcher
from warfast.campaign.reasons import UNCERTAIN, UNLIKE
from warfast.tables.reading import SUFFIXES, read_sheet
from warfast.tables.sheet import Positions, Sheet, as_text

# Also "Copy of batch_001 (filled).xlsx": a file that went unread would be labels lost.
_NAME = re.compile(r"batch[-_ ]?(\d+)", re.IGNORECASE)
_LARGEST_RENAMED = 1 << 22  # bytes


@dataclass(frozen=True)
class Batches:
    folder: Path

    def holds(self, path: Path) -> bool:
        """Whether a file there would be read as a batch."""
        return path.parent.resolve() == self.folder.resolve() and _is_batch(path)

    def files(self, pool: Path) -> list[Path]:
        """In the order of their numbers. Those that have lost theirs come first."""
        paths = self.folder.iterdir() if self.folder.exists() else []
        found = (path for path in paths if path.resolve() != pool.resolve() and _is_batch(path))
        return sorted(found, key=lambda path: (_number(path), path))

    def next_path(self) -> Path:
        return (
            self.folder / f"batch-{max(map(_number, self.folder.iterdir()), default=0) + 1:03}.csv"
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """A second `ask` waits here, and then sees the rows of the first as pending."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".warfast.lock", mode=0o666):
            yield

    def read(self, pool: Candidates) -> list[tuple[Sheet, Positions]]:
        """Each file's cells, and the pool's row for each of its lines."""
        if taken := {ROW, WHY}.intersection(pool.targets):
            raise ValueError(
                f"batch files have their own column {taken.pop()!r}: rename the target"
            )
        matcher, sheets = Matcher(pool), []
        for path in self.files(Path(pool.sheet.name)):
            sheet = read_sheet(path, [ROW, *pool.targets], alone=True)
            _check_targets(sheet, pool.targets)
            sheets.append((sheet, matcher.rows(sheet)))
        return sheets


def _number(path: Path) -> int:
    return int(found[1]) if (found := _NAME.search(path.name)) else 0


def _is_batch(path: Path) -> bool:
    """By its name or, if it was renamed, by its columns. Spreadsheets' lock files are not."""
    if path.suffix.lower() not in SUFFIXES or path.name.startswith((".", "~")):
        return False
    if _NAME.search(path.name):
        return True
    with suppress(ValueError, OSError):
        if path.stat().st_size < _LARGEST_RENAMED:
            sheet = read_sheet(path, [ROW, WHY])
            return bool(sheet.cells[sheet.find(WHY)].isin([UNCERTAIN, UNLIKE]).any())
    return False


def _check_targets(sheet: Sheet, targets: list[str]) -> None:
    for target in targets:
        if not sheet.get(target):
            raise ValueError(
                f"{sheet.name} has no column named {target!r}. For a new target, add one"
            )
        # A prediction always comes with its spread or its probability.
        names = [sheet.find(target), *filter(None, map(sheet.get, output_names(target)))]
        own, *outputs = (as_text(sheet.cells[name]).to_numpy() != "" for name in names)
        if len(outputs) == 2 and (lines := np.flatnonzero(~own & (outputs[0] != outputs[1]))).size:
            raise ValueError(
                f"{sheet.place(lines[0])} has a value under {' or '.join(names[1:])}, but none "
                f"under {target}: move it there"
            )
