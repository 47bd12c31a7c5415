"""Dates without their detail."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from skpriv._utils.validation import check_choice
from skpriv.anonymize.levels import DATE_UNITS, Periods
from skpriv.base.sanitizer import TableTransformer
from skpriv.table.frames import Container, as_frame
from skpriv.table.names import find_columns
from skpriv.table.specs import Datetime
from skpriv.table.values import from_ticks, kind_of, to_microseconds


class DateCoarsener(TableTransformer):
    """Moves each date back to the start of its month, or of another period.

    Dates keep their dtype and time zone. Text in ISO format becomes ``datetime64``.

    Parameters
    ----------
    unit : str, default="month"
        "minute", "hour", "day", "week" (from Monday), "month", "quarter", "year", "5 years" or
        "decade".
    columns : list of column names, optional
        By default, every column of dates. Dates that are text must be named.

    Attributes
    ----------
    columns_ : list
        The columns that are coarsened.
    learns_from_data_ : bool
        Always False, so this step leaves a differentially private guarantee standing.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"seen": pd.to_datetime(["2024-05-17 08:30"])})
    >>> DateCoarsener("quarter").fit_transform(table)["seen"].tolist()
    [Timestamp('2024-04-01 00:00:00')]
    """

    def __init__(self, unit: str = "month", *, columns: Any = None) -> None:
        self.unit = unit
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the columns. `y` is not used."""
        check_choice("unit", self.unit, DATE_UNITS)
        table = as_frame(X)
        dates = [name for name, column in table.items() if kind_of(column) == "datetime"]
        names = dates if self.columns is None else self.columns
        self.columns_ = find_columns(names, table.columns, "column of dates")
        if not self.columns_:
            raise ValueError(
                "The table has no column of dates to coarsen. Name those that are text in columns=."
            )
        for name in self.columns_:
            if kind_of(table[name]) in ("number", "duration") and table[name].notna().any():
                raise ValueError(f"Column {name!r} holds a {kind_of(table[name])}, not a date.")
            to_microseconds(table[name], is_date=True)
        self.learns_from_data_ = False
        self._remember_columns(table)
        return self

    def transform(self, X: Any) -> Any:
        """Return `X` with coarser dates."""
        table = self._fitted_columns(X).copy()
        resolution, unit = ("min", "m") if self.unit in ("minute", "hour") else ("D", "D")
        for name in self.columns_:
            starts = Periods(self.unit).starts(table[name]).astype(f"datetime64[{unit}]")
            ticks = np.where(np.isnat(starts), np.nan, starts.view(np.int64))
            is_date = kind_of(table[name]) == "datetime"
            dtype = table[name].dtype if is_date else np.dtype("datetime64[us]")
            table[name] = from_ticks(ticks, Datetime(resolution=resolution), dtype).array
        return Container.of(X).wrap(table)
