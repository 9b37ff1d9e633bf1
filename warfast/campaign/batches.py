"""The folder of batch files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from warfast.campaign.candidates import Candidates
from warfast.campaign.matching import ROW, WHY, Matcher
from warfast.tables.reading import read_sheet
from warfast.tables.sheet import Positions, Sheet

# Also "batch-001 (filled).xlsx": a copy that went unread would be labels lost.
_NAME = re.compile(r"batch-(\d+).*\.(csv|tsv|txt|gz|xlsx|xlsm|xls|ods|numbers)", re.IGNORECASE)


@dataclass(frozen=True)
class Batches:
    folder: Path

    def holds(self, path: Path) -> bool:
        """Whether a file there would be read as a batch."""
        return path.parent.resolve() == self.folder.resolve() and bool(_NAME.fullmatch(path.name))

    def files(self) -> list[tuple[int, Path]]:
        """With their numbers, in order."""
        paths = self.folder.iterdir() if self.folder.exists() else []
        return sorted(
            (int(name[1]), path) for path in paths if (name := _NAME.fullmatch(path.name))
        )

    def next_path(self) -> Path:
        last = max((number for number, _ in self.files()), default=0)
        return self.folder / f"batch-{last + 1:03}.csv"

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
        for _, path in self.files():
            sheet = read_sheet(path, [ROW, *pool.targets])
            for target in pool.targets:
                sheet.find(target)
            sheets.append((sheet, matcher.rows(sheet)))
        return sheets
