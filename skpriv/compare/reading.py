"""Read thousands of releases into arrays, in one encoding that is settled beforehand."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skpriv.compare.align import align
from skpriv.table.cells import meanings_of, parse_cell
from skpriv.table.inference import infer_spec
from skpriv.table.schema import Categorical, Datetime, Duration, Numeric, Schema
from skpriv.table.values import Kind, as_numbers, distinct_values, kind_of, positions_in

_MAX_FREQUENT_CATEGORIES = 60
_N_EXAMPLES = 200
_KINDS: dict[type, Kind] = {Numeric: "number", Datetime: "datetime", Duration: "duration"}
_FLOAT32_ERROR = 1e-7


@dataclass(frozen=True)
class Numbers:
    """Row i holds `low[i]` to `high[i]`, and missing if `or_missing[i]`, as in `NumberColumn`."""

    low: np.ndarray
    high: np.ndarray
    or_missing: np.ndarray
    slack: float = 0.0

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, rows: Any) -> Numbers:
        low = self.low[rows]
        high = low if self.high is self.low else self.high[rows]
        return Numbers(low, high, self.or_missing[rows], self.slack)

    @property
    def values(self) -> np.ndarray:
        """Each row's value, or the middle of its band; NaN if missing."""
        return self.low if self.high is self.low else self.low / 2 + self.high / 2

    def holds(self, value: float) -> np.ndarray:
        if np.isnan(value):
            return self.or_missing
        slack = self.slack * abs(value)
        return (self.low <= value + slack) & (self.high >= value - slack)

    def drawn(self, rng: np.random.Generator) -> np.ndarray:
        return self.low + rng.random(len(self)) * (self.high - self.low)


@dataclass(frozen=True)
class Categories:
    """Row i holds the codes where ``covers[values[i]]`` is true. For a real row that is one code.

    The last two codes stand for any other value and for missing.
    """

    values: np.ndarray
    covers: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Categories:
        return Categories(self.values[rows], self.covers)

    @property
    def size(self) -> int:
        return self.covers.shape[1]

    @property
    def weights(self) -> np.ndarray:
        """Each kind of cell, spread evenly over the codes that it holds."""
        return self.covers / self.covers.sum(axis=1, keepdims=True)

    def counts(self) -> np.ndarray:
        counts = np.bincount(self.values, minlength=len(self.covers))
        return counts if len(counts) == self.size else counts @ self.weights

    def holds(self, value: float) -> np.ndarray:
        return self.covers[:, int(value)][self.values]

    def drawn(self, rng: np.random.Generator) -> np.ndarray:
        return np.argmax(self.covers[self.values] * (1 + rng.random((len(self), self.size))), 1)


Column = Numbers | Categories


@dataclass(frozen=True)
class _NumberReader:
    spec: Any
    examples: pd.Series

    def read(self, release: pd.DataFrame, name: Hashable) -> Numbers:
        column, kind = release[name], _KINDS[type(self.spec)]
        # A copy that went through float32 must still equal its original.
        slack = _FLOAT32_ERROR if kind == "number" else 0.0
        if kind_of(column) != "category" or column.isna().all():
            values = as_numbers(column, kind)
            return Numbers(values, values, np.isnan(values), slack)
        bands = _aligned(release[[name]], self.examples.rename(name), self.spec)
        return Numbers(bands.low, bands.high, bands.or_missing, slack)


@dataclass(frozen=True)
class _CategoryReader:
    categories: list[Any]

    def read(self, release: pd.DataFrame, name: Hashable) -> Categories:
        positions, values = distinct_values(release[name])
        other = len(self.categories)
        codes, covers = positions_in(values, self.categories), np.eye(other + 2, dtype=bool)
        meanings = meanings_of(release, name)
        wide = [
            i
            for i, value in enumerate(values)
            if isinstance(value, str)
            and (value in meanings or (codes[i] < 0 and parse_cell(value)))
        ]
        codes[codes < 0] = other
        if wide:
            cells = pd.DataFrame({name: [values[i] for i in wide]})
            cells.attrs = release.attrs
            real = pd.Series([*self.categories, None], dtype=object, name=name)
            column = _aligned(cells, real, Categorical())
            held = np.vstack([np.eye(column.size, dtype=bool), column.covers])[column.release]
            held = held[:, column.real[0]]
            codes[wide] = len(covers) + np.arange(len(wide))
            covers = np.vstack([covers, np.insert(held, other, ~held.any(axis=1), axis=1)])
        return Categories(np.append(codes, other + 1)[positions], covers)


def _aligned(release: pd.DataFrame, real: pd.Series, spec: Any) -> Any:
    return align(release, {"population": real.to_frame()}, {real.name: spec}).columns[0]


@dataclass(frozen=True)
class Reader:
    """Turns a release, generalised or not, into one `Column` for each of the real columns."""

    columns: dict[Hashable, _NumberReader | _CategoryReader]

    @classmethod
    def fit(cls, table: pd.DataFrame, focus: pd.DataFrame, schema: Schema) -> Reader:
        """Give codes to the frequent categories of `table`, and to all those of the `focus` rows.

        Identifiers are read too, as a release that copies one gives its owner away.
        """
        columns: dict[Hashable, _NumberReader | _CategoryReader] = {}
        for name, column in table.items():
            spec = schema.get(name) or infer_spec(column)
            if type(spec) in _KINDS:
                order = np.argsort(as_numbers(column, _KINDS[type(spec)])[column.notna()])
                spread = np.linspace(0, len(order) - 1, min(len(order), _N_EXAMPLES)).astype(int)
                examples = column.dropna().iloc[order[spread]] if len(order) else column.iloc[:1]
                columns[name] = _NumberReader(type(spec)(), examples)
            else:
                positions, values = distinct_values(column)
                counts = np.bincount(positions[positions >= 0], minlength=len(values))
                frequent = np.argsort(-counts, kind="stable")[:_MAX_FREQUENT_CATEGORIES]
                listed = [values[i] for i in frequent] + distinct_values(focus[name])[1]
                columns[name] = _CategoryReader(list(dict.fromkeys(listed)))
        return cls(columns)

    def read(self, release: pd.DataFrame) -> list[Column]:
        """Read `release`. A column that it lacks counts as missing in every row."""
        given = {str(name).strip().casefold(): name for name in release.columns}
        found = {
            name: name if name in release.columns else given.get(str(name).strip().casefold())
            for name in self.columns
        }
        if all(name is None for name in found.values()):
            raise ValueError(
                f"The release has none of the table's columns {list(self.columns)[:10]}, so it "
                "cannot be attacked. The sanitizer must return a table like the one it was given."
            )
        return [
            reader.read(pd.DataFrame({name: [None] * len(release)}), name)
            if found[name] is None
            else reader.read(release, found[name])
            for name, reader in self.columns.items()
        ]

    def rows(self, table: pd.DataFrame) -> np.ndarray:
        """Return real rows as a matrix of numbers and codes."""
        return np.column_stack([column.values for column in self.read(table)]).astype(np.float64)


def n_matches(columns: list[Column], row: np.ndarray) -> np.ndarray:
    """Count, for each row of a release, the columns in which it holds the value of `row`."""
    return np.sum([column.holds(value) for column, value in zip(columns, row, strict=True)], axis=0)
