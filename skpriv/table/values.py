"""The values of one column, whatever its dtype: their kind, and their form as plain numbers.

Numbers, dates and durations become *ticks*: floats that count the column's smallest step, such as
a cent or a day, with NaN for missing. Only numbers with no set precision have fractional ticks.
"""

from __future__ import annotations

import datetime
import math
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from skpriv.table.dates import clock_times
from skpriv.table.specs import MICROSECONDS, Datetime, Duration, Numeric, Ranged

Kind = Literal["number", "datetime", "duration", "category"]

_KIND_OF_DTYPE: dict[str, Kind] = {
    "i": "number",
    "u": "number",
    "f": "number",
    "M": "datetime",
    "m": "duration",
}
KIND_OF_SPEC: dict[type, Kind] = {Numeric: "number", Datetime: "datetime", Duration: "duration"}
_KIND_OF_OBJECTS: dict[str, Kind] = {
    "integer": "number",
    "floating": "number",
    "mixed-integer-float": "number",
    "decimal": "number",
    "date": "datetime",
    "datetime": "datetime",
    "timedelta": "duration",
}


def kind_of(column: pd.Series) -> Kind:
    """Say what a column holds, looking inside it if its dtype is ``object``."""
    if column.dtype == object:
        return _KIND_OF_OBJECTS.get(pd.api.types.infer_dtype(column, skipna=True), "category")
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.type is Decimal:
        return "number"
    return _KIND_OF_DTYPE.get(column.dtype.kind, "category")


def distinct_values(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Return each row's position among the distinct values (-1 if missing), and those values."""
    is_boxed = column.dtype == object or getattr(column.dtype, "storage", "") == "python"
    try:
        # pandas 2 ends a text at a NUL, and so merges values, unless some value is not text.
        positions, values = pd.factorize(
            np.append(column, np.full(1, None)) if is_boxed else column
        )
    except TypeError as error:
        raise TypeError(
            f"Column {column.name!r} holds lists or other containers; each argument must be a "
            "string, a number or a date. Split or drop the column."
        ) from error
    return positions[: len(column)], values.tolist()


def distinct_spellings(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Like `distinct_values`, but keep equal values apart if they are written differently.

    Use it to read each value once. Otherwise the first of 1 and True, or of one instant in two
    time zones, stands for both, and one row changes how others are read.
    """
    positions, values = distinct_values(column)
    if column.dtype != object or pd.api.types.infer_dtype(column) in ("string", "boolean"):
        return positions, values
    present = positions >= 0
    objects = column.to_numpy()[present]
    spellings = [f"{p} {type(v)} {v}" for p, v in zip(positions[present], objects, strict=True)]
    positions[present] = distinct_values(pd.Series(spellings, dtype=object))[0]
    return positions, list(objects[np.unique(positions[present], return_index=True)[1]])


def sort_values(values: Sequence[Any]) -> list[Any]:
    """Sort values of any mix of types, so that their order says nothing of the rows' order."""
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=lambda value: (type(value).__name__, str(value)))


def match_key(value: Any) -> Any:
    """Reduce a value to what survives a change of dtype, so that 1, 1.0, "1" and "01" agree."""
    if isinstance(value, datetime.date):
        value = str(value)
    if not isinstance(value, str):
        return value if isinstance(value, Real) else match_key(str(value))
    text = unicodedata.normalize("NFC", value.strip()).removesuffix(" 00:00:00")
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if "_" in text or text[:1].isalpha():  # Python reads 1_0 and "inf" as numbers
        return text
    try:
        number = int(text) if text.lstrip("+-").isdigit() else float(text)
    except ValueError:
        return text
    return number if isinstance(number, int) or math.isfinite(number) else text


def positions_in(values: Sequence[Any], categories: Sequence[Any]) -> np.ndarray:
    """Find each value among `categories`: as it is, or else by `match_key`; -1 if absent."""
    exact = {category: position for position, category in enumerate(categories)}
    found = np.array([exact.get(value, -1) for value in values], dtype=np.int64)
    absent = np.flatnonzero(found < 0)
    if len(absent):
        loose = {match_key(category): position for category, position in exact.items()}
        found[absent] = [loose.get(match_key(values[i]), -1) for i in absent.tolist()]
    return found


def _unreadable(column: pd.Series, parsed: pd.Series, expected: str) -> None:
    if (parsed.isna().to_numpy() & column.notna().to_numpy()).any():
        raise ValueError(
            f"Column {column.name!r} should hold {expected}, but some of its values are not. "
            "Correct them, or declare the column Categorical."
        )


def to_floats(column: pd.Series) -> np.ndarray:
    """Return a column of numbers as float64, with NaN for missing."""
    if column.dtype.kind not in "iufb":
        # pandas rounds long whole numbers differently beside a fraction, so one is always added.
        objects = np.append(column.to_numpy(dtype=object), 0.5)
        parsed = pd.Series(pd.to_numeric(objects, errors="coerce")[:-1])
        if parsed.dtype.kind == "c":
            # Beside one complex number, pandas gives arbitrary values for text.
            raise ValueError(f"Complex data not supported, as in column {column.name!r}.")
        _unreadable(column, parsed, "numbers")
        column = parsed
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def time_zone(dtype: Any) -> Any:
    return getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)


def to_microseconds(column: pd.Series, *, is_date: bool) -> np.ndarray:
    """Return dates, as clock time since 1970, or durations as ``timedelta64[us]``."""
    if column.dtype.kind not in "mM":
        if is_date:
            positions, values = distinct_spellings(column)
            parsed = pd.Series(clock_times([*values, None])[positions])
        else:
            parsed = pd.to_timedelta(column.astype(object), errors="coerce")
        _unreadable(column, parsed, "dates such as 2024-01-31" if is_date else "durations")
        column = parsed
    if time_zone(column.dtype) is not None:
        column = column.dt.tz_localize(None)
    unit = "datetime64[us]" if is_date else "timedelta64[us]"
    if isinstance(column.dtype, pd.ArrowDtype):
        return np.asarray(column.array.__arrow_array__()).astype(unit).view("timedelta64[us]")
    return column.to_numpy().astype(unit).view("timedelta64[us]")


def as_numbers(column: pd.Series, kind: Kind) -> np.ndarray:
    """Return numbers as they are, and dates or durations in microseconds; NaN for missing."""
    if kind == "number":
        return to_floats(column)
    times = to_microseconds(column, is_date=kind == "datetime")
    return np.where(np.isnat(times), np.nan, times.view(np.int64))


def ticks_per_unit(spec: Numeric) -> float | None:
    """Return how many ticks make 1, or None if the numbers have no set precision."""
    if spec.integer:
        return 1.0
    return None if spec.decimals is None else 10.0**spec.decimals


def to_ticks(column: pd.Series, spec: Ranged) -> np.ndarray:
    """Return a column of numbers, dates or durations as ticks."""
    if isinstance(spec, Numeric):
        scale = ticks_per_unit(spec)
        return to_floats(column) if scale is None else np.rint(to_floats(column) * scale)
    times = to_microseconds(column, is_date=isinstance(spec, Datetime))
    ticks = times.view(np.int64) // MICROSECONDS[spec.resolution or "s"]
    return np.where(np.isnat(times), np.nan, ticks)


def from_ticks(ticks: np.ndarray, spec: Ranged, dtype: Any = None) -> pd.Series:
    """Turn ticks back into values, of `dtype` if one is given."""
    missing = np.isnan(ticks)
    if isinstance(spec, Numeric):
        scale = ticks_per_unit(spec)
        # Adding zero turns -0.0 into 0.0.
        column = pd.Series(ticks if scale is None else np.rint(ticks) / scale + 0.0)
        is_small = np.abs(ticks[~missing]).max(initial=0) < 2**63
        if scale == 1 and is_small and (dtype is None or dtype.kind not in "iuf"):
            column = column.astype("Int64")
    else:
        step = MICROSECONDS[spec.resolution or "s"]
        counts = np.rint(np.where(missing, 0, ticks)).astype(np.int64) * step
        is_date = isinstance(spec, Datetime)
        column = pd.Series(counts.view("datetime64[us]" if is_date else "timedelta64[us]"))
        column = column.mask(missing)
        if time_zone(dtype) is not None:
            in_summer = np.ones(len(column), dtype=bool)
            column = column.dt.tz_localize(
                time_zone(dtype), ambiguous=in_summer, nonexistent="shift_forward"
            )
        elif is_date and spec.resolution == "D" and (dtype is None or dtype.kind != "M"):
            column = column.dt.date.astype(object).mask(missing, None)
    if dtype is None:
        return column
    if isinstance(dtype, pd.CategoricalDtype):
        return column.astype("category")
    if dtype == np.dtype(object):
        return column.astype(object).mask(missing, None)
    return column.astype(dtype)


def clip_column(
    column: pd.Series, spec: Ranged, lower: float | None, upper: float | None
) -> pd.Series:
    """Clip a column to bounds given in ticks, leaving the other values and the dtype alone."""
    ticks = to_ticks(column, spec)
    clipped = column.copy()
    for bound, is_beyond in ((lower, np.less), (upper, np.greater)):
        if bound is not None and (beyond := is_beyond(ticks, bound)).any():
            clipped[beyond] = from_ticks(np.array([bound]), spec, column.dtype).iloc[0]
    return clipped
