"""Column kinds and their public domains."""

from __future__ import annotations

import json
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

FORMAT_VERSION = 1

MICROSECONDS = {
    "D": 86_400_000_000,
    "h": 3_600_000_000,
    "min": 60_000_000,
    "s": 1_000_000,
    "ms": 1_000,
    "us": 1,
}


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    return value.item() if isinstance(value, np.generic) else value


@dataclass(frozen=True)
class _Spec:
    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(field.default, bool) and not isinstance(value, bool | np.bool_):
                raise TypeError(f"{field.name} must be true or false, not {value!r}.")
            self._set(field.name, _plain(value))

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        shown = (f for f in fields(self) if getattr(self, f.name) != f.default)
        arguments = ", ".join(f"{f.name}={getattr(self, f.name)!r}" for f in shown)
        return f"{type(self).__name__}({arguments})"


def _check_order(lower: Any, upper: Any) -> None:
    if lower is not None and upper is not None and lower > upper:
        raise ValueError(f"The lower bound {lower} is above the upper bound {upper}.")


@dataclass(frozen=True, repr=False)
class Numeric(_Spec):
    """A column of numbers.

    Parameters
    ----------
    lower, upper : float, optional
        Public bounds. A synthesizer clips values to them. A bound left out is read from the data.
    integer : bool, default=False
        Whether values are whole numbers.
    decimals : int, optional
        Decimal places, such as 2 for money. A differentially private sanitizer does not read
        them from the data of a declared column, as one row could change them.
    nullable : bool, default=False
        Whether values may be missing.
    from_data : bool, default=False
        Set by `Schema.infer`: this domain is not public, and voids a proof that relies on it.
    """

    lower: float | None = None
    upper: float | None = None
    _: KW_ONLY
    integer: bool = False
    decimals: int | None = None
    nullable: bool = False
    from_data: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for bound in (self.lower, self.upper):
            if bound is not None and not (isinstance(bound, Real) and math.isfinite(bound)):
                raise ValueError(f"A bound must be a finite number, not {bound!r}.")
        _check_order(self.lower, self.upper)
        if self.decimals is not None and not (
            isinstance(self.decimals, Integral) and 0 <= int(self.decimals) <= 15
        ):
            raise ValueError(f"decimals must be a whole number in 0..15, not {self.decimals!r}.")


@dataclass(frozen=True, repr=False)
class Categorical(_Spec):
    """A column of labels or codes.

    Parameters
    ----------
    categories : sequence, optional
        Every value that may occur. If left out, they are read from the data.
    ordered : bool, default=False
        Whether the order of `categories` has a meaning.
    nullable, from_data : bool, default=False
        As for `Numeric`.
    """

    categories: Sequence[Any] | None = None
    _: KW_ONLY
    ordered: bool = False
    nullable: bool = False
    from_data: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.categories is None:
            return
        if isinstance(self.categories, str):
            raise TypeError(f"categories must be a list, not the text {self.categories!r}.")
        given = [_plain(category) for category in self.categories]
        if isinstance(self.categories, set | frozenset):
            given.sort(key=str)
        present = tuple(category for category in given if not pd.isna(category))
        if len(set(present)) < len(present):
            raise ValueError("categories must not repeat a value.")
        self._set("categories", present)
        self._set("nullable", self.nullable or len(present) < len(given))
        if not present and not self.nullable:
            raise ValueError("categories is empty. Leave it out to read them from the data.")


@dataclass(frozen=True, repr=False)
class _Temporal(_Spec):
    lower: Any = None
    upper: Any = None
    _: KW_ONLY
    resolution: str | None = None
    nullable: bool = False
    from_data: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("lower", "upper"):
            if getattr(self, name) is not None:
                self._set(name, self._parse(getattr(self, name)))
        _check_order(self.lower, self.upper)
        if self.resolution is not None and self.resolution not in MICROSECONDS:
            raise ValueError(
                f"resolution must be one of {list(MICROSECONDS)}, not {self.resolution!r}."
            )

    def _parse(self, bound: Any) -> Any:
        raise NotImplementedError


class Datetime(_Temporal):
    """A column of dates or times, modelled as the clock time of the column's own time zone.

    Parameters
    ----------
    lower, upper : str or datetime, optional
        Public bounds, such as ``"2020-01-01"``.
    resolution : {"D", "h", "min", "s", "ms", "us"}, optional
        The finest unit kept. A differentially private sanitizer takes ``"s"`` for a declared
        column without one.
    nullable, from_data : bool, default=False
        As for `Numeric`.
    """

    def _parse(self, bound: Any) -> pd.Timestamp:
        return pd.Timestamp(bound).tz_localize(None)


class Duration(_Temporal):
    """A column of lengths of time. Takes the parameters of `Datetime`, such as ``"30 days"``."""

    def _parse(self, bound: Any) -> pd.Timedelta:
        return pd.Timedelta(bound)


@dataclass(frozen=True, repr=False)
class Identifier(_Spec):
    """A column that names a person, or holds free text. Its values are never released.

    Parameters
    ----------
    action : {"replace", "drop"}, default="replace"
        Put serial numbers in its place, or leave the column out.
    from_data : bool, default=False
        As for `Numeric`.
    """

    action: Literal["replace", "drop"] = "replace"
    _: KW_ONLY
    from_data: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.action not in ("replace", "drop"):
            raise ValueError(f"action must be 'replace' or 'drop', not {self.action!r}.")


Ranged = Numeric | Datetime | Duration
ColumnSpec = Ranged | Categorical | Identifier
_KINDS = {k.__name__.lower(): k for k in (Numeric, Categorical, Datetime, Duration, Identifier)}


def is_complete(spec: ColumnSpec) -> bool:
    """Whether `spec` gives a whole domain, so that none of it need be read from the data."""
    if isinstance(spec, Identifier):
        return True
    if isinstance(spec, Categorical):
        return spec.categories is not None
    return spec.lower is not None and spec.upper is not None


class Schema(Mapping[Hashable, ColumnSpec]):
    """The kinds and public domains of a table's columns.

    A schema may be partial, and may name columns that a table lacks. A target is found by
    ``y.name``; the columns of a NumPy array are named 0, 1, 2, ...

    Parameters
    ----------
    columns : mapping
        From column name to `Numeric`, `Categorical`, `Datetime`, `Duration` or `Identifier`.

    Examples
    --------
    >>> schema = Schema({"age": Numeric(0, 110, integer=True), "sex": Categorical(["F", "M"])})
    >>> Schema.from_json(schema.to_json()) == schema
    True
    """

    def __init__(self, columns: Mapping[Hashable, ColumnSpec] | None = None) -> None:
        self._columns = dict(columns or {})
        for name, spec in self._columns.items():
            if not isinstance(spec, ColumnSpec):
                raise TypeError(
                    f"Column {name!r} must be declared as Numeric, Categorical, Datetime, "
                    f"Duration or Identifier, not {spec!r}."
                )

    def __getitem__(self, name: Hashable) -> ColumnSpec:
        return self._columns[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        lines = "".join(f"    {name!r}: {spec!r},\n" for name, spec in self.items())
        return f"Schema({{\n{lines}}})"

    @classmethod
    def infer(cls, table: Any) -> Schema:
        """Show what would be guessed from `table`. Each column is marked ``from_data``."""
        from skpriv.table.frames import as_frame
        from skpriv.table.inference import infer_spec

        return cls({name: infer_spec(column) for name, column in as_frame(table).items()})

    def as_public(self) -> Schema:
        """Return a copy without the ``from_data`` marks.

        This vouches that every bound and category would be the same whoever is in the table.
        """
        return Schema({name: replace(spec, from_data=False) for name, spec in self.items()})

    def to_json(self, path: str | PathLike[str] | None = None) -> str:
        """Return the schema as JSON text, one column a line, and write it to `path` if given."""
        lines = ",\n".join(
            "    " + json.dumps(_to_entry(name, spec), ensure_ascii=False, default=_tag_value)
            for name, spec in self.items()
        )
        text = f'{{\n  "skpriv_schema": {FORMAT_VERSION},\n  "columns": [\n{lines}\n  ]\n}}\n'
        if path is not None:
            Path(path).write_text(text, encoding="utf-8")
        return text

    @classmethod
    def from_json(cls, source: str | PathLike[str]) -> Schema:
        """Read what `to_json` wrote, from JSON text or from a path."""
        is_text = isinstance(source, str) and source.lstrip().startswith("{")
        try:
            document = json.loads(
                str(source) if is_text else Path(source).read_bytes(), object_hook=_untag_value
            )
        except ValueError as error:
            raise ValueError(f"The schema is not valid JSON: {error}.") from error
        version = document.get("skpriv_schema") if isinstance(document, dict) else None
        if version is None or not isinstance(document.get("columns"), list):
            raise ValueError('Not a skpriv schema: it needs "skpriv_schema" and "columns".')
        if version != FORMAT_VERSION:
            raise ValueError(f"The schema has format {version!r}; upgrade skpriv to read it.")
        columns: dict[Hashable, ColumnSpec] = {}
        for entry in document["columns"]:
            name, spec = _from_entry(entry)
            if name in columns:
                raise ValueError(f"The schema declares column {name!r} twice.")
            columns[name] = spec
        return cls(columns)


def _to_entry(name: Hashable, spec: ColumnSpec) -> dict[str, Any]:
    entry = {"name": name, "kind": type(spec).__name__.lower()}
    for field in fields(spec):
        value = getattr(spec, field.name)
        entry[field.name] = str(value) if isinstance(value, pd.Timestamp | pd.Timedelta) else value
    return entry


def _from_entry(entry: Any) -> tuple[Hashable, ColumnSpec]:
    if not isinstance(entry, dict) or not isinstance(entry.get("name", {}), Hashable):
        raise ValueError(f'Each column of a schema needs a "name": {entry!r} has none.')
    name, kind = entry.pop("name"), str(entry.pop("kind", None)).lower()
    if kind not in _KINDS:
        raise ValueError(f'Column {name!r} needs a "kind" out of {list(_KINDS)}, not {kind!r}.')
    try:
        return name, _KINDS[kind](**entry)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {name!r} of the schema: {error}") from error


def _tag_value(value: Any) -> Any:
    """Give JSON a form for the categories and names that it has no type for."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, pd.Timestamp):
        return {"$timestamp": value.isoformat()}
    if isinstance(value, pd.Timedelta):
        return {"$duration": str(value)}
    if isinstance(value, pd.Interval):
        return {"$interval": [value.left, value.right, value.closed]}
    return str(value)


def _untag_value(entry: dict[str, Any]) -> Any:
    if "$timestamp" in entry:
        return pd.Timestamp(entry["$timestamp"])
    if "$duration" in entry:
        return pd.Timedelta(entry["$duration"])
    return pd.Interval(*entry["$interval"]) if "$interval" in entry else entry


def as_schema(schema: Any) -> Schema:
    """Accept what users pass as ``schema=``: a `Schema`, a mapping, or None."""
    if schema is not None and not isinstance(schema, Mapping):
        raise TypeError(f"schema must be a Schema, not {type(schema).__name__}.")
    return schema if isinstance(schema, Schema) else Schema(schema)
