"""Dates and durations as people write them."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from skpriv.storage.tables.layout import note
from skpriv.storage.tables.text import TextColumn
from skpriv.table.dates import MONTH, OFFSET, TIME, UNAMBIGUOUS, clock_times, formatted_times

_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}"
_SHORT_YEAR = rf"\d\d?/\d\d?/\d\d|\d\d?-{MONTH}-\d\d"
_DURATION = r"-?\d+ days?(?: \+?\d\d:\d\d:\d\d(?:\.\d+)?)?"


def read_dates(
    column: TextColumn, date_format: str | None, *, is_declared: bool, row_by_row: bool
) -> pd.Series | None:
    """Return clock times, or None if an undeclared column holds something else."""
    plain = column.matches(UNAMBIGUOUS)
    year_last = column.matches(f"(?:{_YEAR_LAST}){TIME}")
    short_year = column.matches(f"(?:{_SHORT_YEAR}){TIME}")
    present = ~column.absent()
    parsed = np.full(len(present), np.datetime64("NaT", "us"))
    if date_format is not None:
        parsed[present & ~plain] = formatted_times(
            column.texts(present & ~plain), format=date_format
        )
    is_date = plain | year_last | short_year | ~np.isnat(parsed)
    if not is_declared and column.n_rows(is_date) <= 0.8 * column.n_rows(present):
        return None
    if date_format is None and short_year.any():
        raise ValueError(
            f"In column {column.name!r}, row {column.first_row(short_year)} has a year of two "
            "digits. Give --date-format, such as %d/%m/%y."
        )
    if date_format is None and year_last.any():
        day_first = _is_day_first(column, year_last, row_by_row)
        parsed[year_last] = formatted_times(
            column.texts(year_last), format="mixed", dayfirst=day_first
        )
    parsed[plain] = clock_times(column.texts(plain))
    column.require(~np.isnat(parsed), f"dates such as {date_format or '2024-01-31'}")
    if column.matches(rf".*:\d\d(?:\.\d+)?{OFFSET}").any():
        note(f"Column {column.name!r} was read as clock time, without its offsets from UTC.")
    return column.spread(pd.Series(parsed))


def _is_day_first(column: TextColumn, which: np.ndarray, row_by_row: bool) -> bool:
    texts = column.texts(which)
    first, second = np.array([re.split(r"[-/.]", text)[:2] for text in texts], dtype=int).T
    day_first, month_first = (first > 12).any(), (second > 12).any()
    if row_by_row:
        day_first, month_first = (first > 12).all(), (second > 12).all()
    if day_first != month_first:
        return bool(day_first)
    problem = "has the day both first and second" if day_first else "could have day or month first"
    raise ValueError(
        f"Column {column.name!r}, from row {column.first_row(which)}, {problem}. Give "
        "--date-format, such as %d/%m/%Y or %m/%d/%Y."
    )


def read_durations(column: TextColumn, *, is_declared: bool) -> pd.Series | None:
    """Return lengths of time, or None if an undeclared column holds something else."""
    present = ~column.absent()
    if not is_declared and not (present.any() and column.matches(_DURATION)[present].all()):
        return None
    # A bare number would be taken for nanoseconds.
    texts = column.only(present & ~column.matches(r"[-+\d.,]+")).to_pylist()
    parsed = pd.to_timedelta(pd.Series(texts, dtype=object), errors="coerce")
    column.require(parsed.notna().to_numpy(), "durations such as '3 days'")
    return column.spread(parsed.astype("timedelta64[us]"))
