"""How far a row singles out one member: its likeness to the nearest, beyond that to the next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skpriv.compare.distance import k_nearest
from skpriv.compare.points import Cells, Points, take
from skpriv.table.encoded import code_dtype

_N_CANDIDATES = 8
_N_RUNNERS_UP = 4
_RESOLUTIONS = (5, 23, 113)
# With few columns, many rows tie even in the finest of those.
_FEW_COLUMNS, _FINEST = 8, 4001
# How many other rows an exact match on a value that nobody else has is taken to stand for.
_UNSEEN_TWINS = 0.1


@dataclass(frozen=True)
class Ranked:
    """One column of several tables, end to end. A row's value spans `below` to `up_to` in rank.

    Equal values have equal ranks. If `is_exact`, equality says more than being next in rank.
    """

    below: np.ndarray
    up_to: np.ndarray
    is_missing: np.ndarray
    is_ordered: bool
    is_exact: bool

    @classmethod
    def of(cls, values: np.ndarray, *, is_exact: bool = True) -> Ranked:
        """Rank floats, which have an order, or integer codes, which have none."""
        _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
        up_to = np.cumsum(counts).astype(np.int32)
        is_ordered = values.dtype.kind == "f"
        below = (up_to - counts).astype(np.int32)
        return cls(below[positions], up_to[positions], np.isnan(values), is_ordered, is_exact)

    def evidence(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return minus the log of the chance that a random row is as near as these rows are."""
        n_rows, is_equal = len(self.below), self.below[first] == self.below[second]
        n_between = np.maximum(self.up_to[first], self.up_to[second]) - np.minimum(
            self.below[first], self.below[second]
        )
        if self.is_exact:
            n_as_near = np.where(is_equal, np.maximum(n_between - 2, _UNSEEN_TWINS), 2 * n_between)
        else:
            n_as_near = np.where(is_equal, n_between, 2 * n_between) + 4
        is_comparable = self.is_ordered & ~(self.is_missing[first] | self.is_missing[second])
        return np.where(is_equal | is_comparable, np.log(np.maximum(n_rows / n_as_near, 1)), 0)


def points_for(columns: Sequence[Ranked]) -> Points:
    """Code for Hamming distance. A number counts at several resolutions, so near is nearer."""
    resolutions = (*_RESOLUTIONS, _FINEST) if len(columns) <= _FEW_COLUMNS else _RESOLUTIONS
    points = []
    for column in columns:
        ranks, n_rows = column.below.astype(np.int64), len(column.below)
        is_fine = column.is_ordered and len(np.unique(ranks)) > _RESOLUTIONS[1]
        for coarse in [ranks * n // n_rows for n in resolutions] if is_fine else [ranks]:
            distinct, codes = np.unique(coarse, return_inverse=True)
            size = len(distinct)
            points.append(Cells(codes.astype(code_dtype(size)), size, np.zeros((0, size), bool)))
    return tuple(points)


def candidates_for(points: Points, rows: np.ndarray, n_members: int) -> np.ndarray:
    """List the nearest members, which are the first rows, for each of `rows`, itself apart."""
    found = k_nearest(take(points, rows), take(points, slice(n_members)), _N_CANDIDATES + 1)[1]
    others_first = np.argsort(found == rows[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, others_first, axis=1)[:, :-1]


def leads(
    columns: Sequence[Ranked], rows: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's likeliest member, and how far its evidence exceeds the runners-up's.

    The runners-up show how much agreement is usual around that row, whatever ties its columns.
    """
    evidence = sum(
        (c.evidence(rows[:, None], candidates) for c in columns), np.zeros(candidates.shape)
    )
    ordered = -np.sort(-evidence, axis=1)
    best = candidates[np.arange(len(rows)), evidence.argmax(axis=1)]
    return best, ordered[:, 0] - ordered[:, 1 : 1 + _N_RUNNERS_UP].mean(axis=1)
