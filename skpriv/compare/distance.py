"""Exhaustive searches between two tables, a small block of pairs at a time.

A distance is a sum over columns: of mismatches for `Cells`, and of gaps for `Spans`. So it is
Hamming's on binned columns, and Gower's times the number of columns on the others.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from skpriv.compare.points import Cells, Points, Spans, take

_SEARCHED_PER_BLOCK = 4096
_QUERIES_PER_BLOCK = 128
_QUERIES_PER_PASS = 8192
_MAX_PLANES_PER_COLUMN = 128


def blocks(queries: Points, searched: Points) -> Iterator[tuple[slice, int, np.ndarray]]:
    """Yield some queries, the first of some searched rows, and the distances between them.

    The blocks depend on the tables' lengths alone. Each is overwritten by the next.
    """
    for first in range(0, len(queries[0]), _QUERIES_PER_PASS):
        scan = _Scan(take(queries, slice(first, first + _QUERIES_PER_PASS)))
        for start in range(0, len(searched[0]), _SEARCHED_PER_BLOCK):
            part = take(searched, slice(start, start + _SEARCHED_PER_BLOCK))
            for offset, block in scan.over(part):
                yield slice(first + offset, first + offset + len(block)), start, block


class _Scan:
    """Queries, laid out for the kernels.

    Queries share few codes, so a column's cost against each searched row is worked out once a
    code, as a *plane*. A distance is then a sum of planes, however the cells are generalised.
    """

    def __init__(self, queries: Points) -> None:
        self.queries = queries
        self.planed: dict[int, np.ndarray] = {}
        chosen, n_planes = [], 1
        for position, column in enumerate(queries):
            if isinstance(column, Cells):
                codes, inverse = np.unique(column.codes, return_inverse=True)
                if len(codes) <= _MAX_PLANES_PER_COLUMN or len(column.covers):
                    self.planed[position] = codes
                    chosen.append(inverse + n_planes)
                    n_planes += len(codes)
        # Plane 0 is empty, and pads the columns to a multiple of four.
        chosen += [np.zeros(len(queries[0]), dtype=np.int64)] * (-len(chosen) % 4 if chosen else 4)
        self.chosen = np.column_stack(chosen).astype(np.int64)
        self.dtype: Any = np.float32
        if all(isinstance(column, Cells) for column in queries):
            is_plain = all(getattr(column, "weights", None) is None for column in queries)
            self.dtype = np.uint8 if is_plain and len(queries) < 256 else np.uint16

    def over(self, searched: Points) -> Iterator[tuple[int, np.ndarray]]:
        from skpriv.compare import distance_kernels as kernels

        n_searched = len(searched[0])
        planes = [np.zeros((1, n_searched), dtype=np.uint8)]
        spans, varied = [], []
        for position, (own, other) in enumerate(zip(self.queries, searched, strict=True)):
            if isinstance(own, Spans) and isinstance(other, Spans):
                spans.append((own, other.ends))
            elif isinstance(own, Cells) and isinstance(other, Cells):
                if position in self.planed:
                    planes.append(_planes(self.planed[position], other))
                else:
                    costs = own.costs(own.codes, np.full_like(own.codes, -1))
                    varied.append((own.codes.astype(np.int32), costs, other.codes.astype(np.int32)))
        stacked = np.concatenate(planes)
        buffer = np.empty((_QUERIES_PER_BLOCK, n_searched), dtype=self.dtype)
        for offset in range(0, len(self.chosen), _QUERIES_PER_BLOCK):
            rows = slice(offset, offset + _QUERIES_PER_BLOCK)
            block = buffer[: len(self.chosen[rows])]
            kernels.sum_planes(block, stacked, self.chosen[rows])
            for codes, costs, others in varied:
                kernels.add_mismatches(block, codes[rows], costs[rows], others)
            for column, ends in spans:
                kernels.add_gaps(block, column.take(rows).ends, ends)
            yield offset, block


def _planes(codes: np.ndarray, searched: Cells) -> np.ndarray:
    if not len(searched.covers):
        return searched.costs(codes[:, None], searched.codes)
    distinct, inverse = np.unique(searched.codes, return_inverse=True)
    return searched.costs(codes[:, None], distinct).take(inverse, axis=1)


def nearest(queries: Points, searched: Points) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's distance from its nearest row, and that row: the first, if tied."""
    distances = np.full(len(queries[0]), np.inf)
    positions = np.zeros(len(distances), dtype=np.int64)
    for rows, start, block in blocks(queries, searched):
        best = block.argmin(axis=1)
        found = block[np.arange(len(block)), best]
        positions[rows] = np.where(found < distances[rows], start + best, positions[rows])
        distances[rows] = np.minimum(found, distances[rows])
    return distances, positions


def k_nearest(queries: Points, searched: Points, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return what `nearest` does for each query's `k` nearest rows, or all, nearest first."""
    from skpriv.compare.distance_kernels import keep_nearest

    if k == 1:
        distances, positions = nearest(queries, searched)
        return distances[:, None], positions[:, None]
    distances = np.full((len(queries[0]), min(k, len(searched[0]))), np.inf, dtype=np.float32)
    positions = np.zeros(distances.shape, dtype=np.int64)
    for rows, start, block in blocks(queries, searched):
        keep_nearest(block, start, distances[rows], positions[rows])
    return distances, positions


def count_within(
    queries: Points, searched: Points, radius: float, repeats: np.ndarray | None = None
) -> np.ndarray:
    """Count the rows no farther than `radius` from each query, each `repeats` times."""
    counts = np.zeros(len(queries[0]), dtype=np.int64)
    for rows, start, block in blocks(queries, searched):
        # In the block's own type the comparison is several times faster.
        limit = radius if block.dtype.kind == "f" else min(radius, np.iinfo(block.dtype).max)
        is_near = block <= block.dtype.type(limit)
        if repeats is None:
            counts[rows] += is_near.view(np.uint8).sum(axis=1, dtype=np.uint16)
        else:
            counts[rows] += is_near @ repeats[start : start + block.shape[1]]
    return counts


def log_kernel_sums(queries: Points, searched: Points, scale: float) -> np.ndarray:
    """Return the log of the sum of ``exp(-distance / scale)``, for weighted `Cells`."""
    from skpriv.compare.distance_kernels import sum_decayed

    # The floor keeps clear of subnormal numbers, which are slow.
    decay = np.exp(-np.minimum(np.arange(2**16) / scale, 80)).astype(np.float32)
    sums = np.full(len(queries[0]), -np.inf)
    for rows, _, block in blocks(queries, searched):
        least = block.min(axis=1)
        part = np.log(sum_decayed(block, least, decay)) - least / scale
        sums[rows] = np.logaddexp(sums[rows], part)
    return sums
