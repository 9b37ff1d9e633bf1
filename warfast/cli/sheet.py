"""The cells of a delimited text file, found by the name of one of its columns."""

import csv
import gzip
import io
import unicodedata
import zlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

_SEPARATORS = ",;\t| "
_HEADER_LINES = 100


def plain(text: str) -> str:
    """The form in which two spellings of a name or a category are compared."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


@dataclass(frozen=True)
class Sheet:
    path: Path
    names: list[str]
    columns: list[tuple[str, ...]]
    lines: list[int]
    """Each row's line in the file."""

    def find(self, name: str) -> int:
        """A column by its exact name, or else by its name in any letter case."""
        found = [i for i, other in enumerate(self.names) if other == name]
        found = found or [i for i, other in enumerate(self.names) if plain(other) == plain(name)]
        if len(found) != 1:
            problem = "several columns" if found else "no column"
            raise ValueError(
                f"{self.path} has {problem} named {name!r}. Its columns: {', '.join(self.names)}"
            )
        return found[0]


def read_sheet(path: Path, column: str | None) -> Sheet:
    """The header is the first line that names `column`, which also settles the separator."""
    text = _read_text(path)
    header_line, separator = _find_header(path, text, column)
    source = islice(io.StringIO(text), header_line - 1, None)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    rows, lines, next_line = [], [], header_line
    try:
        names = _header_cells(next(reader), separator)
        named = max(i for i, name in enumerate(names, 1) if name)
        next_line = header_line + reader.line_num
        for cells in reader:
            line, next_line = next_line, header_line + reader.line_num
            if not any(cells := [cell.strip() for cell in cells]):
                continue
            if len(cells) < named or any(cells[named:]):
                raise ValueError(
                    f"{path}, line {line}: {len(cells)} cell(s), but the header on line "
                    f"{header_line} names {named} columns"
                )
            rows.append(cells[:named])
            lines.append(line)
    except csv.Error as error:
        raise ValueError(f"{path}, line {next_line}: a quote is not closed ({error})") from error
    if not rows:
        raise ValueError(f"{path} has no rows below its header")
    return Sheet(path, names[:named], list(zip(*rows, strict=True)), lines)


def _header_cells(cells: list[str], separator: str) -> list[str]:
    """Without the comment mark that numpy.savetxt puts first."""
    names = [cell.strip() for cell in cells]
    return (
        names[1:]
        if separator == " " and names[:1] == ["#"]
        else [n.removeprefix("# ") for n in names]
    )


def _read_text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return str(file.read())
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}") from error


def _find_header(path: Path, text: str, column: str | None) -> tuple[int, str]:
    head = [line[: csv.field_size_limit()] for line in islice(io.StringIO(text), _HEADER_LINES)]
    if not "".join(head).strip():
        raise ValueError(f"{path} is empty")
    # Spaces come last, or a title that mentions the column would pass for the header.
    for separator in _SEPARATORS if column else "":
        for number, line in enumerate(head, 1):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            cells = _header_cells(cells, separator)
            if sum(map(bool, cells)) > 1 and plain(column or "") in map(plain, cells):
                return number, separator
    first = next(line.strip() for line in head if line.strip())
    problem = f"no header names the column {column!r}" if column else "--target is missing"
    advice = "" if any(map(str.isalpha, first)) else " Add a first line of column names."
    raise ValueError(f"{path}: {problem}.{advice} The file begins: {first[:400]}")
