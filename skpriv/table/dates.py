"""Dates in the forms that can be read in one way only, in a DataFrame as in a file."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

TIME = r"(?:[ T]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?)?"
OFFSET = r"(?:Z| UTC| ?[-+]\d\d(?::?\d\d)?)"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = r"\d{4}(?:-\d\d?-|/\d\d?/|\.\d\d?\.)\d\d?"
_NAMED_MONTH = rf"\d\d?[ -]{MONTH}[ -]\d{{4}}|{MONTH} \d\d?,? \d{{4}}"
UNAMBIGUOUS = f"(?:{_YEAR_FIRST}|{_NAMED_MONTH}){TIME}{OFFSET}?"


def clock_times(values: Sequence[Any]) -> np.ndarray:
    """Read each value by itself, with NaT for what is no date or could be two.

    An offset from UTC is dropped, as a column may mix summer and winter time.
    """
    texts = [str(value).strip() for value in values]
    times = np.array([_from_iso(text) for text in texts], dtype="datetime64[us]")
    others = [i for i in np.flatnonzero(np.isnat(times)) if re.fullmatch(UNAMBIGUOUS, texts[i])]
    times[others] = formatted_times([texts[i] for i in others], format="mixed")
    return times


def _from_iso(text: str) -> datetime.datetime | None:
    # pandas 2 parses to nanoseconds, which reach back only to 1677.
    try:
        return datetime.datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        return None


def formatted_times(texts: Sequence[str], **how: Any) -> np.ndarray:
    """Return the clock times that ``pandas.to_datetime`` reads, with NaT where it cannot."""
    bare = [re.sub(rf"(:\d\d(?:\.\d+)?){OFFSET}$", r"\1", text) for text in texts]
    times = pd.to_datetime(pd.Series(bare, dtype=object), errors="coerce", utc=True, **how)
    return times.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
