"""Dates and times, in one format for a whole column."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from warfast.tables.sheet import GAPS, CellError, as_text

_ISO = "ISO8601"
_DATE_LIKE = re.compile(r".*(\d[-/.]\d+[-/.]\d|[-\s/][a-z]{3,9}[-\s/.,]+\d|\d, \d|\d:\d\d)", re.I)
# Spreadsheets write these, and pandas does not guess them.
_SHORT_FORMATS = [
    f"{day} {time}".strip()
    for day in ("", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y")
    for time in ("", "%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")
    if day or time
]


def date_formats(sample: list[str]) -> list[str]:
    """The formats that read most of these distinct cells, if any do."""
    if 2 * sum(bool(_DATE_LIKE.match(cell)) for cell in sample) <= len(sample):
        return []
    if 2 * _parse(sample, _ISO).notna().sum() > len(sample):
        return [_ISO]
    with warnings.catch_warnings(action="ignore"):  # that a guess goes against `dayfirst`
        guesses = [guess_datetime_format(c, first) for c in sample[:8] for first in (False, True)]
    formats = dict.fromkeys([*filter(None, guesses), *_SHORT_FORMATS])
    return [each for each in formats if 2 * _parse(sample, each).notna().sum() > len(sample)]


def choose_format(cells: pd.Series, formats: list[str]) -> str:
    """The format that reads the most cells. A tie between day first and month first is refused."""
    if len(formats) == 1:
        return formats[0]
    codes, distinct = as_text(cells).factorize()
    dates = {each: _parse(distinct, each) for each in formats}
    best, second, *_ = sorted(formats, key=lambda each: dates[each].isna().sum())
    differs = dates[best].notna() & (dates[best] != dates[second])
    if dates[best].isna().sum() == dates[second].isna().sum() and differs.any():
        row = int(differs[codes].argmax())
        raise CellError(row, "may have its day or its month first: write dates as 2024-01-31")
    return best


def read_dates(cells: pd.Series, date_format: str | None) -> pd.DatetimeIndex:
    """The time on the clock, with NaT for a gap. Text with an offset is taken to UTC."""
    if pd.api.types.infer_dtype(cells) in ("datetime64", "datetime", "date"):
        return pd.DatetimeIndex(cells).tz_localize(None)
    codes, distinct = as_text(cells).factorize()
    distinct = distinct.str.strip()
    dates = _parse(distinct, date_format or _ISO)
    if (words := np.asarray(dates.isna() & ~distinct.isin(GAPS))).any():
        raise CellError(int(words[codes].argmax()), "is not a date like the others in its column")
    return dates[codes]


def _parse(cells: list[str] | pd.Index, date_format: str) -> pd.DatetimeIndex:
    dates = pd.to_datetime(cells, format=date_format, errors="coerce", utc=True, cache=False)
    return dates.tz_localize(None)
