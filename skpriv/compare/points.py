"""The rows of one aligned table, in the form that distances are measured on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from skpriv.compare.aligned import AlignedColumn, CodedColumn, NumberColumn

# Real numbers are scaled to [0, 1], so this is a whole unit from any released one.
_MISSING = 4.0


@dataclass(frozen=True)
class Cells:
    """A column of codes, as in `CodedColumn`.

    A mismatch costs the query's entry of `weights`, or 1. A generalised cell that holds the query
    takes its own weight off that. No weight may exceed `MAX_WEIGHT`.
    """

    codes: np.ndarray
    size: int
    covers: np.ndarray
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: np.ndarray | slice) -> Cells:
        return replace(self, codes=self.codes[rows])

    def costs(self, queries: np.ndarray, searched: np.ndarray) -> np.ndarray:
        """Compare codes, of which at most one in a pair is generalised."""
        differs = queries != searched
        if len(self.covers):
            wider, value = np.maximum(queries, searched), np.minimum(queries, searched)
            is_cell = wider >= self.size
            differs[is_cell] = ~self.covers[wider[is_cell] - self.size, value[is_cell]]
        if self.weights is None:
            return differs.view(np.uint8)
        matched = self.weights[np.maximum(queries, searched) if len(self.covers) else queries]
        return self.weights[queries] - matched * ~differs

    def gaps(self, other: Cells) -> np.ndarray:
        """Return the distance of each row from the same row of `other`."""
        return self.costs(self.codes, other.codes)


@dataclass(frozen=True)
class Spans:
    """A column of numbers scaled by the real range. `ends` has rows low, high, "or missing"."""

    ends: np.ndarray

    def __len__(self) -> int:
        return self.ends.shape[1]

    def take(self, rows: np.ndarray | slice) -> Spans:
        return Spans(np.ascontiguousarray(self.ends[:, rows]))

    def gaps(self, other: Spans) -> np.ndarray:
        """Return the distance of each row from the same row of `other`."""
        gaps = np.maximum(self.ends[0] - other.ends[1], other.ends[0] - self.ends[1])
        return np.clip(gaps, 0, 1 - self.ends[2] * other.ends[2])


# Four weights are summed in one byte.
MAX_WEIGHT = 63

Points = tuple[Cells | Spans, ...]


def take(points: Points, rows: np.ndarray | slice) -> Points:
    return tuple(column.take(rows) for column in points)


def points_of(
    columns: Iterable[AlignedColumn], table: int | None, rows: np.ndarray | slice = slice(None)
) -> Points:
    """Return `rows` of the real table at position `table`, or of the release if that is None."""
    return tuple(
        Cells((c.release if table is None else c.real[table])[rows], c.size, c.covers)
        if isinstance(c, CodedColumn)
        else _spans(c, table, rows)
        for c in columns
    )


def _spans(column: NumberColumn, table: int | None, rows: np.ndarray | slice) -> Spans:
    if table is None:
        low, high, or_missing = column.low[rows], column.high[rows], column.or_missing[rows]
    else:
        low = high = column.real[table][rows]
        or_missing = np.isnan(low)
    least, most = column.extremes
    ends = np.empty((3, len(low)), dtype=np.float32)
    ends[0], ends[1] = (np.clip((end - least) / (most - least or 1), -1, 2) for end in (low, high))
    ends[2] = or_missing
    return Spans(np.nan_to_num(ends, copy=False, nan=_MISSING))
