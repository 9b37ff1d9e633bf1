"""Text tables. Every line becomes a row, is empty, or is an error."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from warfast.tables.grid import as_sheet, sheet_of_records
from warfast.tables.layout import HEAD_ROWS, Layout, Record, find_layout
from warfast.tables.numbers import readings
from warfast.tables.sheet import TEXT, Sheet

_SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",", _SPACES)  # a tie goes to the one that is rarer inside cells
_LINE = re.compile(r".*\n")


def read_delimited(path: Path, expected: Collection[str]) -> Sheet:
    name, text = str(path), _read_text(path)
    separator = max(_SEPARATORS, key=lambda each: _regularity(text, each))
    head = list(islice(_records(name, text, separator), HEAD_ROWS))
    layout = find_layout(name, _without_comments(head) if separator == _SPACES else head, expected)
    if separator != _SPACES and (cells := _row_for_each_line(text, separator, layout)) is not None:
        return as_sheet(name, cells, layout.first_line + np.arange(len(cells)), layout)
    return sheet_of_records(name, _records(name, text, separator), layout)


def _read_text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text = str(file.read())
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}") from error
    return text if text.endswith("\n") else text + "\n"


def _records(name: str, text: str, separator: str, strict: bool = True) -> Iterator[Record]:
    """The rows that are not empty."""
    lines = (match[0] for match in _LINE.finditer(text))
    if separator == _SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield Record(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{name}, line {line}: a quote is not closed ({error})") from error


def _regularity(text: str, separator: str) -> float:
    """How many of the first rows this separator cuts into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(ValueError):
        for _, cells in islice(_records("", text, separator, strict=False), HEAD_ROWS):
            # Words and times have spaces too, so a row must hold no other separator.
            widths[len(cells)] += separator != _SPACES or not any(map(_holds_separator, cells))
    one_column = widths.pop(1, 0) / 2 if separator == "," else 0
    return max((count for width, count in widths.items() if width > 1), default=one_column)


def _holds_separator(cell: str) -> bool:
    return bool(re.search("[;|,]", cell)) and (cell.endswith(",") or not readings(cell))


def _without_comments(head: list[Record]) -> list[Record]:
    """Between spaces, the words of a title would pass for names. Its length gives it away."""
    width = Counter(len(record.cells) for record in head).most_common(1)[0][0]
    # R and pandas give no name to the column of row names.
    has_row_names = len({record.cells[0] for record in head[1:]}) == len(head) - 1
    if has_row_names and len(head[0].cells) == width - 1 and not head[0].has_numbers:
        head = [Record(head[0].line, ["", *head[0].cells]), *head[1:]]
    tidied = []
    for line, cells in head:
        cells = cells[1:] if cells[0] in ("#", "%") and len(cells) == width + 1 else cells
        is_title = len(cells) != width and not Record(line, cells).has_numbers
        tidied.append(Record(line, [" ".join(cells)] if is_title else cells))
    return tidied


def _row_for_each_line(text: str, separator: str, layout: Layout) -> pd.DataFrame | None:
    """The cells by Arrow's reader, ten times as fast, if the lines are just the table's rows."""
    quoted = '"' in text
    if quoted and ' "' in text and re.search(f'(^|[{separator}]) +"', text, re.MULTILINE):
        return None  # Arrow would keep these quotes as text
    names = [str(index) for index in range(len(layout.names))]
    try:
        table = pa.csv.read_csv(
            pa.py_buffer(text.encode()),
            pa.csv.ReadOptions(column_names=names, skip_rows=layout.first_line - 1),
            pa.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != text.count("\n") - layout.first_line + 1:
        return None
    if not text.isascii() or any(space in text for space in " \t".replace(separator, "")):
        table = pa.table([pc.utf8_trim_whitespace(column) for column in table.columns], names)
    return table.to_pandas(types_mapper=lambda _: TEXT)
