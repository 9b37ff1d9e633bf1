"""Decides what each column holds."""

import re

import numpy as np
import pandas as pd

from warfast.tables import columns
from warfast.tables.columns import Categories, Column, Dates, Features, Filling, Numbers, category
from warfast.tables.dates import choose_format, date_formats, read_dates
from warfast.tables.numbers import holds_numbers, read_numbers, readings
from warfast.tables.sheet import GAPS, CellError, Floats, as_text, plain

_SAMPLE_CELLS, _HEAD_ROWS = 200, 20_000
_FEW_CATEGORIES, _MOST_CATEGORIES = 20, 1000
# Indicators are learnt faster than shared patterns, and a small pool has room for more of them.
_INDICATORS, _INDICATOR_CELLS = (32, 256), 1 << 23
_SENTENCE_WORDS = 4
_UNNAMED = re.compile(r"unnamed:? \d+|index level \d+")
_ID_NAME = re.compile(
    r"((.+ )?id|(sample|specimen|record|row|run|serial)? ?(id|no|nr|num|number|index|key)?)\.?"
)
_WITH_UNIT = re.compile(r"[-+]?[\d.,]+ ?[^\d\s]{1,6}")


def recognise(
    name: str, cells: pd.Series, decimal_comma: bool, keep: bool
) -> tuple[Column, Features]:
    """A column's kind, and its features. With `keep`, only an empty or constant one is left out."""
    if not keep and _UNNAMED.fullmatch(plain(name)):
        return columns.UNNAMED, []
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _of_words(cells, keep=True)
    if not holds_numbers(cells):
        if isinstance(next(iter(cells.dropna().head(1)), ""), list | dict | np.ndarray):
            raise CellError(int(cells.notna().argmax()), "is not a single value")
        sample = _sample(cells)
        if not sample:
            return columns.EMPTY, []
        if not _mostly_numbers(sample):
            formats = date_formats(list(dict.fromkeys(sample)))
            return _of_dates(cells, formats) if formats else _of_words(cells, keep)
    try:
        values = read_numbers(cells, decimal_comma)
    except CellError:
        if keep:
            return _of_words(cells, keep)
        raise
    if np.isnan(values).all():
        return columns.EMPTY, []
    if (values == values[0]).all():
        return columns.CONSTANT, []
    if not keep and _is_id(name, values):
        return columns.ID, []
    numbers = Numbers(Filling.of(values), decimal_comma)
    return numbers, numbers.of_values(values)


def counts_the_rows(values: Floats) -> bool:
    """0, 1, 2… or 1, 2, 3…, in any order."""
    start = values.min()
    if start not in (0, 1) or values.max() != start + len(values) - 1:
        return False
    return np.array_equal(np.sort(values), start + np.arange(len(values)))


def _sample(cells: pd.Series) -> list[str]:
    """Filled cells from the whole length of the column."""
    spaced = as_text(cells.iloc[:: len(cells) // _SAMPLE_CELLS + 1]).tolist()
    if 2 * sum(cell in GAPS for cell in spaced) > len(spaced):
        filled = (text := as_text(cells))[~text.isin(GAPS)]
        spaced = filled.iloc[:: len(filled) // _SAMPLE_CELLS + 1].tolist()
    return [cell.strip() for cell in spaced if cell.strip() not in GAPS]


def _mostly_numbers(sample: list[str]) -> bool:
    """By cells or by distinct values, so that one word, however often it comes, is a stray."""
    numbers = {cell for cell in set(sample) if readings(cell)}
    by_cells = 2 * sum(cell in numbers for cell in sample) >= len(sample)
    return by_cells or 2 * len(numbers) > len(set(sample))


def _is_id(name: str, values: Floats) -> bool:
    words = plain(re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", name))
    if not _ID_NAME.fullmatch(words) or (values % 1 > 0).any():
        return False
    distinct = len(np.unique(values))
    return distinct == len(values) or 50 < distinct == np.ptp(values) + 1


def _of_dates(cells: pd.Series, formats: list[str]) -> tuple[Column, Features]:
    date_format = choose_format(cells, formats)
    days = columns.as_days(read_dates(cells, date_format))
    if (days == days[0]).all():
        return columns.CONSTANT, []
    dates = Dates(date_format, Filling.of(days))
    return dates, dates.of_values(days)


def _of_words(cells: pd.Series, keep: bool) -> tuple[Column, Features]:
    counts = as_text(cells.head(_HEAD_ROWS)).value_counts(sort=False)
    # A million ids need not all be counted.
    if len(cells) > _HEAD_ROWS and (keep or len(counts) <= 2 * _MOST_CATEGORIES):
        counts = as_text(cells).value_counts(sort=False)
    if keep or len(counts) <= 2 * _MOST_CATEGORIES:
        counts = counts.groupby([category(cell) for cell in counts.index.tolist()]).sum()
    if len(counts) == 1:
        return columns.CONSTANT, []
    filled = counts.drop("", errors="ignore")
    sample = filled.index[:_SAMPLE_CELLS].tolist()
    words = np.median([len(cell.split()) for cell in sample])
    if not keep and words >= _SENTENCE_WORDS and filled.median() <= 2:
        return columns.FREE_TEXT, []
    most = min(_MOST_CATEGORIES, filled.sum() / 2)
    if not keep and len(filled) > max(most, min(_FEW_CATEGORIES, filled.sum() - 1)):
        if all(map(_WITH_UNIT.fullmatch, sample)):
            raise CellError(int((as_text(cells) != "").argmax()), "is a number with a unit")
        is_id = words < _SENTENCE_WORDS and 2 * filled.sum() > counts.sum()
        return columns.ID if is_id else columns.FREE_TEXT, []
    most_features = int(np.clip(_INDICATOR_CELLS // len(cells), *_INDICATORS))
    categories = Categories(tuple(counts.index), most_features)
    return categories, categories.features(cells)
