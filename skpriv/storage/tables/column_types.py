"""Decide what each column of text holds: by the schema, or else by its values."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import pandas as pd

from skpriv.storage.tables.dates import read_dates, read_durations
from skpriv.storage.tables.numbers import (
    as_declared,
    decimal_marks,
    read_numbers,
    refuse_either_mark,
)
from skpriv.storage.tables.text import NotOfKind, TextColumn
from skpriv.table.schema import Schema
from skpriv.table.specs import Categorical, ColumnSpec, Datetime, Duration, Numeric


@dataclass(frozen=True)
class Conventions:
    """What is known of how a file writes its values.

    `true_numbers` are the columns that a spreadsheet stores as numbers, not as typed text.
    """

    decimal: str | None
    date_format: str | None
    separator: str | None = None
    true_numbers: Collection[Hashable] = ()
    row_by_row: bool = False


def typed_table(
    columns: Sequence[TextColumn], schema: Schema, conventions: Conventions, *, generalised: bool
) -> pd.DataFrame:
    kinds = {column.name: _declared_kind(schema.get(column.name)) for column in columns}
    mark = conventions.decimal or _decimal_mark(
        [column for column in columns if kinds[column.name] in (None, "integer", "number")],
        conventions,
    )
    table = {}
    for column in columns:
        own_mark = (conventions.decimal or ".") if column.name in conventions.true_numbers else mark
        kind = kinds[column.name]
        if generalised and kind == "integer":
            kind = "number"
        try:
            typed = _typed(column, kind, own_mark, conventions)
        except NotOfKind:
            if not generalised:
                raise
            typed = None
        table[column.name] = column.as_text() if typed is None else typed
    return pd.DataFrame(table, copy=False)


def _declared_kind(spec: ColumnSpec | None) -> str | None:
    if spec is None:
        return None
    if isinstance(spec, Numeric):
        return "integer" if spec.integer else "number"
    if isinstance(spec, Datetime | Duration):
        return "date" if isinstance(spec, Datetime) else "duration"
    if isinstance(spec, Categorical) and spec.categories:
        for kind, kind_type in (("flag", bool), ("integer", Integral), ("number", Real)):
            if all(isinstance(category, kind_type) for category in spec.categories):
                return kind
    return "text"


def _decimal_mark(columns: Sequence[TextColumn], conventions: Conventions) -> str | None:
    typed = [column for column in columns if column.name not in conventions.true_numbers]
    marks = decimal_marks(typed)
    if conventions.row_by_row and marks and (marks != {"."} or conventions.separator != ","):
        for column in typed:
            refuse_either_mark(column)
    if len(marks) < 2:
        return next(iter(marks), None)
    if conventions.separator == ",":
        return "."
    raise ValueError(
        "Some columns have a decimal point and others a decimal comma. Give --decimal for the "
        "numbers; the other columns are then text."
    )


def _typed(
    column: TextColumn, kind: str | None, mark: str | None, conventions: Conventions
) -> pd.Series | None:
    typed = None
    if kind in (None, "flag"):
        typed = _read_flags(column, is_declared=kind is not None)
    if typed is None and kind in (None, "date"):
        typed = read_dates(
            column,
            conventions.date_format,
            is_declared=kind is not None,
            row_by_row=conventions.row_by_row,
        )
    if typed is None and kind in (None, "integer", "number"):
        is_plain_csv = conventions.separator == ","
        typed = read_numbers(
            column, mark, is_declared=kind is not None, point_by_default=is_plain_csv
        )
        if typed is not None and kind is not None:
            typed = as_declared(typed, column, integer=kind == "integer")
    if typed is None and kind in (None, "duration"):
        typed = read_durations(column, is_declared=kind is not None)
    return typed


def _read_flags(column: TextColumn, *, is_declared: bool) -> pd.Series | None:
    true = column.matches("(?i:true|1)" if is_declared else "(?i:true)")
    fits = true | column.matches("(?i:false|0)" if is_declared else "(?i:false)")
    if not is_declared and not (fits.any() and (fits | column.matches("")).all()):
        return None
    column.require(fits, "true or false")
    return column.spread(pd.Series(pd.arrays.BooleanArray(true, ~fits)))
