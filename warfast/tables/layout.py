"""Where the table stands in a file, judged from the file's first rows."""

from collections.abc import Collection
from typing import NamedTuple

from warfast.tables.numbers import readings
from warfast.tables.sheet import GAPS, plain

HEAD_ROWS = 100
_MOST_TITLES = 5


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def has_numbers(self) -> bool:
        return any(map(readings, self.cells))

    def names_any(self, columns: Collection[str]) -> bool:
        wanted = {plain(name) for name in columns if not name.isdecimal()}
        return any(plain(cell) in wanted for cell in self.cells)


class Layout(NamedTuple):
    names: list[str]
    first_line: int
    """The line on which the rows begin."""
    notes: list[str]


def find_layout(name: str, head: list[Record], expected: Collection[str]) -> Layout:
    """The header is the first row that fills most columns, or one soon after it with a known name.

    `head` has no empty rows, and `expected` has the names that the user gave for any columns.
    """
    if not head:
        raise ValueError(f"{name} is empty")
    widest = max(record.filled for record in head[len(head) // 2 :])
    full = [record for record in head if 2 * record.filled > widest]
    named = [
        record
        for record in full[:_MOST_TITLES]
        if record.names_any(expected) and (record is full[0] or not record.has_numbers)
    ]
    header = min(named, key=lambda record: abs(record.filled - widest), default=full[0])
    below = [record for record in head if record.line > header.line]
    if named or _is_header(name, header, below):
        names, start = [cell.removeprefix("'") for cell in header.cells], header.line
        first_line, notes = below[0].line if below else head[-1].line + 1, []
    else:
        width = len(header.cells)
        names = [f"column{number}" for number in range(1, width + 1)]
        first_line = start = _first_row(name, head, width, expected)
        notes = [f"{name} has no header: its columns are column1 to column{width}"]
    if titles := sum(record.line < start for record in head):
        notes.append(f"{name}: passed over {titles} line(s) of titles above line {start}")
    return Layout(names, first_line, notes)


def _is_header(name: str, first: Record, below: list[Record]) -> bool:
    counting = [str(number) for number in range(first.filled)]  # the names that pandas gives
    if not first.has_numbers or [cell for cell in first.cells if cell] == counting:
        return True
    for index, cell in enumerate(first.cells):
        under = [record.cells[index] for record in below if index < len(record.cells)]
        if cell not in GAPS and not readings(cell) and any(map(readings, under)):
            raise ValueError(
                f"{name}, line {first.line} has both numbers and the word {cell!r}. If it is the "
                "header, name one of its columns with --target, --id or --keep. If not, correct it"
            )
    return False


def _first_row(name: str, head: list[Record], width: int, expected: Collection[str]) -> int:
    """Of a table with no header. A short row or a header that does not fit is no title."""
    rows = (r for r in head if readings(r.cells[0]) or (len(r.cells) == width and r.has_numbers))
    first = next(rows).line
    for line, cells in head:
        if line < first and Record(line, " ".join(cells).split()).names_any(expected):
            raise ValueError(f"{name}, line {line} looks like a header, but not of {width} columns")
    return first
