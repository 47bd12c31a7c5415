"""Conditions such as "age >= 90 and region is islands" that one released row alone meets.

A condition is five integers: a column; the least and the greatest code that meet it; one more
code that does, or -1; and -1, or where its flags start in `sets`, which then decide instead.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skpriv.compare.aligned import AlignedColumn, CodedColumn, NumberColumn

_MAX_CONDITIONS = 30
_MAX_TRIES_PER_PREDICATE = 500
_MAX_FRUITLESS_BATCHES = 5
_BATCH = 2000
_NONE = -1


@dataclass(frozen=True)
class Predicates:
    """Predicate i is the first ``lengths[i]`` of ``conditions[i]``, all together."""

    conditions: np.ndarray
    lengths: np.ndarray


class PredicateSpace:
    """Aligned columns as ordered codes, on which predicates are made and tried."""

    def __init__(self, columns: Sequence[AlignedColumn], rng: np.random.Generator) -> None:
        self._columns = [c if isinstance(c, CodedColumn) else c.ranked() for c in columns]
        # Rows that share a generalised cell must meet each other's conditions.
        self._release = np.column_stack([_codes(c.drawn(rng).release) for c in self._columns])
        self._real = np.column_stack([_codes(np.concatenate(c.real)) for c in self._columns])
        self._medians = np.median(self._release, axis=0)
        covers = [getattr(c, "covers", np.zeros(0, dtype=bool)).ravel() for c in self._columns]
        self._sets = np.concatenate(covers)
        self._set_starts = np.cumsum([0, *map(len, covers)])

    def isolating(
        self, rows: np.ndarray, n_wanted: int, n_columns: int | None, rng: np.random.Generator
    ) -> Predicates:
        """Find up to `n_wanted` distinct predicates that each fit just one of the released `rows`.

        Each is on `n_columns` random columns, or on as many as it takes.
        """
        from skpriv.compare.distance_kernels import lengths_to_isolate

        release, total = self._release[rows], len(self._columns)
        depth = min(n_columns or _MAX_CONDITIONS, total)
        found: dict[bytes, tuple[np.ndarray, int]] = {}
        n_tried = n_fruitless = 0
        while (
            len(found) < n_wanted
            and n_tried < _MAX_TRIES_PER_PREDICATE * n_wanted
            and n_fruitless < _MAX_FRUITLESS_BATCHES
        ):
            n_before = len(found)
            n_batch = _BATCH if n_tried else min(n_wanted, _BATCH)
            sources = rng.integers(len(rows), size=n_batch)
            orders = rng.random((n_batch, total)).argsort(axis=1)[:, :depth]
            every = np.stack([self._conditions(j, rows[sources]) for j in range(total)], axis=1)
            conditions = np.take_along_axis(every, orders[:, :, None], axis=1)
            lengths = lengths_to_isolate(release, sources, conditions, self._sets)
            for i in np.flatnonzero(lengths <= depth):
                length = depth if n_columns else int(lengths[i])
                key = conditions[i, np.argsort(orders[i, :length])].tobytes()
                found.setdefault(key, (conditions[i], length))
            n_tried += n_batch
            n_fruitless = 0 if len(found) > n_before else n_fruitless + 1
        kept = list(found.values())[:n_wanted]
        return Predicates(
            np.array([own for own, _ in kept], dtype=np.int64).reshape(-1, depth, 5),
            np.array([length for _, length in kept], dtype=np.int64),
        )

    def matches(self, predicates: Predicates, rows: np.ndarray, limit: int) -> np.ndarray:
        """List which of the real `rows`, counted through all real tables, meet each predicate.

        Lists are padded with -1, and empty if they would be longer than `limit`.
        """
        from skpriv.compare.distance_kernels import list_matches

        conditions, lengths = predicates.conditions, predicates.lengths
        return list_matches(self._real[rows], conditions, lengths, self._sets, limit)

    def _conditions(self, position: int, rows: np.ndarray) -> np.ndarray:
        column, codes = self._columns[position], self._release[rows, position].astype(np.int64)
        low, high, none = codes, codes, np.full(len(rows), _NONE)
        also = starts = none
        if isinstance(column, NumberColumn):
            # A number asks for itself or anything further out, which few people have.
            is_high = codes > self._medians[position]
            low, high = np.where(is_high, codes, 1), np.where(is_high, 2**31, codes)
            is_cell = ~(column.low[rows] == column.high[rows])
            low = np.where(is_cell, _codes(column.low[rows]), low)
            high = np.where(is_cell, _codes(column.high[rows]), high)
            also = np.where(column.or_missing[rows], 0, _NONE)
        elif column.is_generalised:
            cells = column.release[rows].astype(np.int64) - column.size
            starts = np.where(cells >= 0, self._set_starts[position] + cells * column.size, _NONE)
            low = high = np.where(cells >= 0, _NONE, codes)
        return np.column_stack([np.full(len(rows), position), low, high, also, starts])


def _codes(values: np.ndarray) -> np.ndarray:
    """Return codes or ranks as integers. Ranks start at 1, which leaves 0 for missing."""
    return np.nan_to_num(values, nan=0).astype(np.int32)
