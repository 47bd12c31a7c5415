"""What the classes of a table give away about a sensitive column: l-diversity and t-closeness."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skpriv.table.values import as_numbers, distinct_values, kind_of

DIVERSITY_KINDS = ("distinct", "entropy", "recursive")

# Rounding keeps a class that is exactly at a limit from failing by the last bit of a float.
_DECIMALS = 12


@dataclass(frozen=True)
class Sensitive:
    """A sensitive column as codes, rising with the values if `ordered`. Missing comes last.

    `totals` counts each code in the whole table, also after `take`.
    """

    codes: np.ndarray
    totals: np.ndarray
    ordered: bool

    @classmethod
    def of(cls, column: pd.Series, ordered: bool | None = None) -> Sensitive:
        """Code a column. By default numbers, dates and durations are ordered, and text is not."""
        kind = kind_of(column)
        ordered = kind != "category" if ordered is None else ordered
        if not ordered:
            codes = distinct_values(column)[0]
        elif isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
            codes = pd.factorize(column, sort=True)[0]
        else:
            numbers = as_numbers(column, "number" if kind == "category" else kind)
            codes = pd.factorize(numbers, sort=True)[0]
        codes = np.where(codes < 0, codes.max() + 1, codes)
        return cls(codes, np.bincount(codes), ordered)

    def take(self, rows: np.ndarray) -> Sensitive:
        return replace(self, codes=self.codes[rows])


class Tally:
    """How often each sensitive value occurs in each class. Only pairs that occur are stored.

    `classes` must use every number from 0 up. A row stands for `weights` rows, or else for one.
    """

    def __init__(
        self, classes: np.ndarray, sensitive: Sensitive, weights: np.ndarray | None = None
    ) -> None:
        self._sensitive = sensitive
        n_values = len(sensitive.totals)
        keys = classes.astype(np.int64) * n_values + sensitive.codes
        if keys.max() < 4 * len(keys):
            counts = np.bincount(keys, weights)
            pairs = np.flatnonzero(counts)
            counts = counts[pairs]
        else:
            pairs, positions = np.unique(keys, return_inverse=True)
            counts = np.bincount(positions, weights)
        self._classes, self._values = np.divmod(pairs, n_values)
        self._counts = counts.astype(np.int64)
        self._starts = np.flatnonzero(np.diff(self._classes, prepend=-1))
        self._sizes = self._by_class(self._counts)

    def diversity(self, kind: str, c: float) -> np.ndarray:
        """Return the largest l for which each class is l-diverse."""
        if kind == "distinct":
            return np.bincount(self._classes)
        sizes = self._sizes[self._classes]
        if kind == "entropy":
            shares = self._counts / sizes
            return np.exp(-self._by_class(shares * np.log(shares))).round(_DECIMALS - 3)
        falling = self._counts[np.lexsort((-self._counts, self._classes))]
        tails = sizes - self._running(falling) + falling
        holds = falling[self._starts][self._classes] < np.round(c * tails, _DECIMALS - 3)
        # Every class is (c, 1)-diverse by definition.
        return np.maximum(self._by_class(holds.astype(np.int64)), 1)

    def distance(self, among: np.ndarray | None = None) -> np.ndarray:
        """Return each class's earth mover's distance from the whole table.

        With `among`, a mask of classes, those make up the whole, and only their results count.
        """
        totals = self._sensitive.totals
        if among is not None:
            totals = np.bincount(self._values, self._counts * among[self._classes], len(totals))
        if self._sensitive.ordered:
            return self._ordered_distance(totals).round(_DECIMALS)
        excess = self._counts / self._sizes[self._classes] - totals[self._values] / totals.sum()
        return self._by_class(np.maximum(excess, 0)).round(_DECIMALS)

    def _ordered_distance(self, totals: np.ndarray) -> np.ndarray:
        """Sum the gaps between two CDFs over all ranks, one flat stretch of the class's a time."""
        whole = np.cumsum(totals[totals > 0]) / totals.sum()
        area = np.r_[0, np.cumsum(whole)]
        first = np.maximum(np.cumsum(totals > 0) - 1, 0)[self._values]
        end = np.roll(first, -1)
        end[self._starts - 1] = len(whole)
        level = self._running(self._counts) / self._sizes[self._classes]
        cross = np.clip(np.searchsorted(whole, level), first, end)
        gaps = level * (2 * cross - first - end) + area[first] + area[end] - 2 * area[cross]
        return np.abs(self._by_class(gaps) + area[first[self._starts]]) / max(len(whole) - 1, 1)

    def _by_class(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._starts)

    def _running(self, counts: np.ndarray) -> np.ndarray:
        """Return cumulative counts that start again with each class."""
        return np.cumsum(counts) - (np.cumsum(self._sizes) - self._sizes)[self._classes]
