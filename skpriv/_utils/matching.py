"""Pair given labels with rows from a pool."""

from __future__ import annotations

import numpy as np


def rows_for_labels(
    labels: np.ndarray, pool: np.ndarray, rng: np.random.Generator, *, is_ordered: bool
) -> np.ndarray:
    """For each label, pick a position in `pool` that has it, repeating none before it must.

    A label that the pool lacks gets the nearest one if `is_ordered`, and else any.
    """
    shuffled = rng.permutation(len(pool))
    order = shuffled[np.argsort(pool[shuffled], kind="stable")]
    ordered = pool[order]
    first = np.searchsorted(ordered, labels, "left")
    n_equal = np.searchsorted(ordered, labels, "right") - first
    if is_ordered:
        above, below = np.minimum(first, len(pool) - 1), np.maximum(first - 1, 0)
        nearest = np.where(ordered[above] - labels < labels - ordered[below], above, below)
        start = np.searchsorted(ordered, ordered[nearest], "left")
        end = np.searchsorted(ordered, ordered[nearest], "right")
        first, n_equal = np.where(n_equal, first, start), np.where(n_equal, n_equal, end - start)
    by_first = np.lexsort((n_equal == 0, first))
    sorted_first = first[by_first]
    ranks = np.empty(len(labels), dtype=np.int64)
    ranks[by_first] = np.arange(len(labels)) - np.searchsorted(sorted_first, sorted_first)
    anywhere = rng.integers(len(pool), size=len(labels))
    return order[np.where(n_equal, first + ranks % np.maximum(n_equal, 1), anywhere)]
