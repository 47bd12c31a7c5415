"""The hot loops of `distance` and `predicates`. Import this module only where it is called."""

from __future__ import annotations

import numpy as np

from skpriv._utils.compiling import kernel

_RUN = 256


@kernel()
def sum_planes(out: np.ndarray, planes: np.ndarray, chosen: np.ndarray) -> None:
    """Set each row of `out` to the sum of its `chosen` planes, which come in fours."""
    for i in range(out.shape[0]):
        row = out[i]
        row[:] = 0
        for j in range(0, chosen.shape[1], 4):
            a, b = planes[chosen[i, j]], planes[chosen[i, j + 1]]
            c, d = planes[chosen[i, j + 2]], planes[chosen[i, j + 3]]
            for k in range(len(row)):
                # Narrowing the sum lets the compiler add 32 bytes at a time.
                row[k] += np.uint8(a[k] + b[k] + c[k] + d[k])


@kernel()
def add_mismatches(
    out: np.ndarray, queries: np.ndarray, costs: np.ndarray, searched: np.ndarray
) -> None:
    for i in range(out.shape[0]):
        row, code, cost = out[i], queries[i], costs[i]
        for k in range(len(row)):
            row[k] += np.uint8(cost * (searched[k] != code))


@kernel(fastmath=True)
def add_gaps(out: np.ndarray, queries: np.ndarray, searched: np.ndarray) -> None:
    """Add the gap between spans, at most 1. Both hold rows of low, high and "or missing"."""
    zero, one = np.float32(0), np.float32(1)
    lows, highs, or_missing = searched[0], searched[1], searched[2]
    for i in range(out.shape[0]):
        row, low, high, missing = out[i], queries[0, i], queries[1, i], queries[2, i]
        for k in range(len(row)):
            gap = max(max(low - highs[k], lows[k] - high), zero)
            row[k] += min(gap, one - missing * or_missing[k])


@kernel()
def keep_nearest(block: np.ndarray, start: int, distances: np.ndarray, rows: np.ndarray) -> None:
    """Merge a block into each query's sorted nearest `distances` and their `rows`."""
    last = distances.shape[1] - 1
    for i in range(block.shape[0]):
        for first in range(0, block.shape[1], _RUN):
            # Most runs hold nothing nearer, which their minimum shows many rows at a time.
            run, limit = block[i, first : first + _RUN], distances[i, last]
            least = run[0]
            for k in range(len(run)):
                least = min(least, run[k])
            for k in range(len(run) if least < limit else 0):
                if run[k] < limit:
                    place = last
                    while place and distances[i, place - 1] > run[k]:
                        distances[i, place] = distances[i, place - 1]
                        rows[i, place] = rows[i, place - 1]
                        place -= 1
                    distances[i, place], rows[i, place] = run[k], start + first + k
                    limit = distances[i, last]


@kernel(fastmath=True)
def sum_decayed(block: np.ndarray, least: np.ndarray, decay: np.ndarray) -> np.ndarray:
    """Sum ``decay[distance - least]`` over each row."""
    sums = np.empty(block.shape[0])
    for i in range(block.shape[0]):
        row, offset, total = block[i], least[i], np.float32(0)
        for k in range(len(row)):
            total += decay[np.uint16(row[k] - offset)]
        sums[i] = total
    return sums


@kernel()
def _n_met(row: np.ndarray, conditions: np.ndarray, sets: np.ndarray) -> int:
    """Count the conditions that `row` meets before it fails one. See `predicates`."""
    for depth in range(len(conditions)):
        value, start = row[conditions[depth, 0]], conditions[depth, 4]
        is_within = (value >= conditions[depth, 1]) & (value <= conditions[depth, 2])
        is_met = sets[start + value] if start >= 0 else is_within | (value == conditions[depth, 3])
        if not is_met:
            return depth
    return len(conditions)


@kernel()
def lengths_to_isolate(
    table: np.ndarray, sources: np.ndarray, conditions: np.ndarray, sets: np.ndarray
) -> np.ndarray:
    """Return how many of its conditions leave each source row alone; one too many if none do."""
    lengths = np.ones(len(sources), dtype=np.int64)
    for i in range(len(sources)):
        own = conditions[i]
        for k in range(len(table)):
            if k != sources[i]:
                lengths[i] = max(lengths[i], _n_met(table[k], own, sets) + 1)
                if lengths[i] > len(own):
                    break
    return lengths


@kernel()
def list_matches(
    table: np.ndarray, conditions: np.ndarray, lengths: np.ndarray, sets: np.ndarray, limit: int
) -> np.ndarray:
    """List the rows that meet each predicate, padded with -1; none if there are over `limit`."""
    matches = np.full((len(conditions), limit), -1, dtype=np.int64)
    for i in range(len(conditions)):
        own, count = conditions[i, : lengths[i]], 0
        for k in range(len(table)):
            if _n_met(table[k], own, sets) == len(own):
                if count == limit:
                    matches[i] = -1
                    break
                matches[i, count] = k
                count += 1
    return matches
