"""Column dtypes and time zones as JSON, in terms that every version of pandas can read."""

from __future__ import annotations

import re
from datetime import UTC, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from skpriv.storage.saved.classes import UnknownNameError

_MASKED = (
    *(f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)),
    *("Float32", "Float64", "boolean"),
)


def describe_zone(zone: tzinfo | None) -> str | float | None:
    """Return a zone's IANA name or, if it is a fixed offset, its seconds east of UTC."""
    if zone is None:
        return None
    # zoneinfo and pytz keep the name in an attribute; dateutil shows it only as a file's path.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    path = re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?([^/].*)'\)", repr(zone))
    if name or path:
        return name or (path and path[1])
    offset = zone.utcoffset(None)
    if offset is None:
        raise TypeError(f"the time zone {zone!r}, which has no IANA name")
    return offset.total_seconds()


def build_zone(described: str | float | None) -> tzinfo | None:
    if described is None:
        return None
    if not isinstance(described, str):
        return timezone(timedelta(seconds=described)) if described else UTC
    # ZoneInfo refuses a path outside the zone database. pandas then picks its own kind of zone.
    return pd.DatetimeTZDtype(tz=ZoneInfo(described).key).tz


def describe_dtype(dtype: Any) -> list[Any]:
    """Return the family of `dtype`, then its details. Those of a category hold an ``Index``."""
    if isinstance(dtype, np.dtype) and dtype.names is None:
        return ["numpy", dtype.str]
    if isinstance(dtype, pd.CategoricalDtype):
        return ["category", dtype.categories, dtype.ordered]
    if isinstance(dtype, pd.DatetimeTZDtype):
        return ["zoned", dtype.unit, describe_zone(dtype.tz)]
    if isinstance(dtype, pd.StringDtype):
        storage = "python" if dtype.storage == "python" else "pyarrow"
        return ["string" if dtype.na_value is pd.NA else "str", storage]
    if isinstance(dtype, pd.ArrowDtype):
        return ["arrow", _describe_arrow(dtype.pyarrow_dtype)]
    if isinstance(dtype, pd.IntervalDtype):
        return ["interval", dtype.subtype, dtype.closed]
    if isinstance(dtype, pd.PeriodDtype):
        return ["period", describe_frequency(pd.Period(ordinal=0, freq=dtype.freq))]
    if isinstance(dtype, pd.SparseDtype):
        return ["sparse", dtype.subtype, dtype.fill_value]
    if dtype.name in _MASKED:
        return ["masked", dtype.name]
    raise TypeError(f"the dtype {dtype.name}")


def build_dtype(described: list[Any]) -> Any:
    match described:
        case ["numpy", str(code)]:
            return np.dtype(code)
        case ["category", categories, ordered]:
            return pd.CategoricalDtype(categories, ordered)
        case ["zoned", unit, zone]:
            return pd.DatetimeTZDtype(unit, build_zone(zone))
        case ["string", storage]:
            return pd.StringDtype(storage)
        case ["str", storage]:
            try:
                return pd.StringDtype(storage, na_value=np.nan)
            except TypeError:
                # Before pandas 2.3, text with NaN for missing is held as objects.
                return np.dtype(object)
        case ["arrow", kind]:
            return pd.ArrowDtype(_build_arrow(kind))
        case ["interval", subtype, closed]:
            return pd.IntervalDtype(subtype, closed)
        case ["period", frequency]:
            return pd.PeriodDtype(read_frequency(frequency))
        case ["sparse", subtype, fill_value]:
            return pd.SparseDtype(subtype, fill_value)
        case ["masked", name] if name in _MASKED:
            return pd.api.types.pandas_dtype(name)
    raise UnknownNameError(f"a dtype of the family {described[0]!r}")


def describe_frequency(period: pd.Period) -> str:
    """Return a period's frequency as pandas 2.2 and later spell it."""
    count, unit = re.findall(r"(\d*)(.*)", period.freqstr)[0]
    renamed = {"H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}
    return count + renamed.get(unit, re.sub("^A-", "Y-", unit))


def _describe_arrow(kind: Any) -> list[Any]:
    """Spell out an Arrow type, as reading Arrow's own form of one can load extension code."""
    import pyarrow as pa

    if pa.types.is_timestamp(kind):
        return ["timestamp", kind.unit, kind.tz]
    if pa.types.is_decimal(kind):
        return ["decimal", kind.bit_width, kind.precision, kind.scale]
    if pa.types.is_dictionary(kind):
        parts = map(_describe_arrow, (kind.index_type, kind.value_type))
        return ["dictionary", *parts, kind.ordered]
    try:
        return ["simple", str(pa.type_for_alias(str(kind)))]
    except ValueError:
        raise TypeError(f"the Arrow type {kind}") from None


def _build_arrow(described: list[Any]) -> Any:
    import pyarrow as pa

    match described:
        case ["timestamp", unit, zone]:
            return pa.timestamp(unit, zone)
        case ["decimal", 32 | 64 | 128 | 256 as bits, precision, scale]:
            return getattr(pa, f"decimal{bits}")(precision, scale)
        case ["dictionary", index, value, ordered]:
            return pa.dictionary(_build_arrow(index), _build_arrow(value), ordered)
        case ["simple", alias]:
            return pa.type_for_alias(alias)
    raise UnknownNameError(f"an Arrow type of the family {described[0]!r}")


def read_frequency(text: str) -> Any:
    """Return what `describe_frequency` wrote in a form that pandas 2.1, which has no Y-, reads."""
    if yearly := re.fullmatch(r"(\d*)Y-(\w+)", text):
        month = [
            "JAN",
            "FEB",
            "MAR",
            "APR",
            "MAY",
            "JUN",
            "JUL",
            "AUG",
            "SEP",
            "OCT",
            "NOV",
            "DEC",
        ].index(yearly[2]) + 1
        return pd.offsets.YearEnd(int(yearly[1] or 1), month=month)
    return text
