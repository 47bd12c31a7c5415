"""The cross tables that a generator is likely to keep, which attacks on counts look at."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from skpriv._stats.information import mutual_information
from skpriv.table.encoded import cross_table

N_BINS = 25

_MOST_CATEGORIES = 60
_MOST_ROWS = 5_000
_MOST_PAIRS_MEASURED = 2_000
_MOST_PAIRS = 200
_MOST_TRIPLES = 120
_N_PARTNERS = 4


def pooling_rare(counts: np.ndarray) -> np.ndarray:
    """Return a new code for each code, the rarest sharing one, so that cross tables stay small."""
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.minimum(ranks, min(_MOST_CATEGORIES, int(np.count_nonzero(counts))))


def dependence(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Return the mutual information of each pair of code columns, and 0 on the diagonal.

    Of a wide table, only the most correlated pairs are measured.
    """
    codes = np.array([column[:: 1 + len(column) // _MOST_ROWS] for column in columns], np.int64)
    pairs = np.column_stack(np.triu_indices(len(codes), 1))
    if len(pairs) > _MOST_PAIRS_MEASURED:
        with np.errstate(invalid="ignore", divide="ignore"):
            correlations = np.nan_to_num(np.abs(np.corrcoef(codes)))[tuple(pairs.T)]
        pairs = pairs[np.argsort(-correlations)[:_MOST_PAIRS_MEASURED]]
    information, sizes = np.zeros((len(codes), len(codes))), codes.max(axis=1) + 1
    for i, j in pairs:
        counts = cross_table([codes[i], codes[j]], [sizes[i], sizes[j]])
        information[i, j] = information[j, i] = max(mutual_information(counts), 1e-12)
    return information


def likely_tables(columns: Sequence[np.ndarray]) -> list[tuple[int, ...]]:
    """Choose pairs and triples of columns: each column with those that it most depends on."""
    information = dependence(columns) - np.eye(len(columns))
    partners = np.argsort(-information, axis=1, kind="stable")[:, :-1].tolist()
    pairs = [(i, others[k]) for k in range(len(columns) - 1) for i, others in enumerate(partners)]
    triples = [
        (i, others[j], others[k])
        for j, k in combinations(range(min(_N_PARTNERS, len(columns) - 1)), 2)
        for i, others in enumerate(partners)
    ]
    return [
        *_distinct(pairs)[: max(_MOST_PAIRS, len(columns))],
        *_distinct(triples)[:_MOST_TRIPLES],
    ]


def _distinct(tables: Sequence[tuple[int, ...]]) -> list[tuple[int, ...]]:
    return list(dict.fromkeys(tuple(sorted(table)) for table in tables))
