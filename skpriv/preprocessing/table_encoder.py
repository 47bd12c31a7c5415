"""Any table or release as numbers for a model."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd

from skpriv.base.sanitizer import TableTransformer
from skpriv.base.validation import check_integer
from skpriv.table.cells import Band, parse_cell
from skpriv.table.frames import as_frame
from skpriv.table.inference import is_identifier
from skpriv.table.values import (
    Kind,
    as_numbers,
    distinct_values,
    kind_of,
    match_key,
    positions_in,
    sort_values,
)

_LARGEST = float(np.finfo(np.float32).max)


class TableEncoder(TableTransformer):
    """Turns a table of mixed types, generalised or not, into a dense array with no gaps.

    Categories become indicators; numbers, dates and durations stay numbers; a column of bands
    such as ``[30, 40)`` becomes their middles; identifiers are left out. A missing number becomes
    the median, beside an indicator if any was missing in `fit`. The encoding is learned from the
    rows given, so after a sanitizer it learns from the release alone.

    Parameters
    ----------
    max_categories : int, default=50
        The most indicators a column gets. Its rarer values get none.

    Examples
    --------
    >>> table = pd.DataFrame({"age": ["[30, 40)", "[40, 50)"], "sex": ["F", "M"]})
    >>> TableEncoder().fit_transform(table)
    array([[35.,  1.,  0.],
           [45.,  0.,  1.]])
    """

    def __init__(self, max_categories: int = 50) -> None:
        self.max_categories = max_categories

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's categories or median. `y` is not used."""
        limit, table = check_integer("max_categories", self.max_categories), as_frame(X)
        self._categories: dict[Hashable, list[Any]] = {}
        self._numbers: dict[Hashable, tuple[Kind, float, bool]] = {}
        for name, column in table.items():
            kind = kind_of(column)
            if kind != "category" or _holds_bands(column):
                numbers = _middles(column, kind)
                present = numbers[~np.isnan(numbers)]
                median = float(np.median(present)) if len(present) else 0.0
                self._numbers[name] = kind, median, len(present) < len(numbers)
            elif not is_identifier(column):
                positions, values = distinct_values(column)
                counts = np.bincount(positions + 1, minlength=len(values) + 1)[1:]
                commonest = np.argsort(-counts, kind="stable")[:limit]
                self._categories[name] = sort_values([values[i] for i in commonest])
        self._remember_columns(table)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return a float array with the columns of `get_feature_names_out`."""
        table = self._fitted_columns(X)
        blocks = [np.empty((len(table), 0))]
        for name, column in table.items():
            if name in self._numbers:
                kind, median, flags_missing = self._numbers[name]
                numbers = _middles(column, kind)
                blocks.append(np.nan_to_num(numbers, nan=median).clip(-_LARGEST, _LARGEST))
                blocks += [np.isnan(numbers)] if flags_missing else []
            elif name in self._categories:
                positions, values = distinct_values(column)
                codes = np.append(positions_in(values, self._categories[name]), -1)[positions]
                blocks.append(codes[:, None] == np.arange(len(self._categories[name])))
        return np.column_stack(blocks)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns that `transform` gives."""
        names = []
        shown = super().get_feature_names_out(input_features)
        for name, text in zip(self._features, shown, strict=True):
            if name in self._numbers:
                names += [text, f"{text} is missing"] if self._numbers[name][2] else [text]
            names += [f"{text}={category}" for category in self._categories.get(name, [])]
        return np.array(names, dtype=object)


def _middle(value: Any) -> float | None:
    """Return a number, the middle of a band, NaN for ``*``, or None for anything else."""
    key = match_key(value)
    if isinstance(key, int | float):
        return float(key)
    cell = parse_cell(str(value))
    if cell is None or not isinstance(cell.holds, Band):
        return None
    ends = [match_key(end) for end in (cell.holds.low, cell.holds.high) if end is not None]
    numbers = [end for end in ends if isinstance(end, int | float)]
    if len(numbers) < len(ends):
        dates = pd.to_datetime(pd.Series(ends, dtype=str), errors="coerce", format="ISO8601")
        return None if dates.isna().any() else float(as_numbers(dates, "datetime").mean())
    return float(np.mean(numbers)) if numbers else np.nan


def _holds_bands(column: pd.Series) -> bool:
    values = distinct_values(column)[1]
    has_band = any(isinstance(value, str) and value[:1] in ("[", "(") for value in values)
    return has_band and all(_middle(value) is not None for value in values)


def _middles(column: pd.Series, kind: Kind) -> np.ndarray:
    if kind != "category":
        return as_numbers(column, kind)
    positions, values = distinct_values(column)
    return np.array([*map(_middle, values), None], dtype=np.float64)[positions]
