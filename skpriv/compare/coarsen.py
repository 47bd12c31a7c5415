"""Generalise real rows as a release is generalised, to make them a fair control.

A band is nearer to everyone than a value is. Beside exact control rows, any generalised release
would look like a copy, even one that is all ``*``.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skpriv.compare.points import Cells, Points, Spans


def coarsen_like(rows: Points, release: Points, rng: np.random.Generator) -> Points:
    """Replace each value by a released cell that holds it, as often as the release does.

    Each row follows one released row in how wide its cells are, since wide cells come together.
    """
    models = rng.integers(len(release[0]), size=len(rows[0]))
    coarse: list[Cells | Spans] = []
    for own, released in zip(rows, release, strict=True):
        if isinstance(own, Cells) and isinstance(released, Cells):
            coarse.append(_coarsen_cells(own, released, models, rng))
        elif isinstance(own, Spans) and isinstance(released, Spans):
            coarse.append(_coarsen_spans(own, released, models, rng))
    return tuple(coarse)


def _coarsen_cells(
    own: Cells, released: Cells, models: np.ndarray, rng: np.random.Generator
) -> Cells:
    if not len(released.covers):
        return own
    codes = released.codes.astype(np.int64)
    values, inverse = np.unique(own.codes, return_inverse=True)
    n_exact = np.bincount(codes, minlength=own.size)[values]
    cells = np.maximum(codes - own.size, -1)
    picks = _pick(
        inverse, n_exact, cells, lambda i: released.covers[:, values[i]], models=models, rng=rng
    )
    coarse = np.where(picks < 0, own.codes, own.size + picks)
    return replace(own, codes=coarse.astype(own.codes.dtype))


def _coarsen_spans(
    own: Spans, released: Spans, models: np.ndarray, rng: np.random.Generator
) -> Spans:
    is_band = released.ends[0] < released.ends[1]
    if not is_band.any():
        return own
    cells = np.full(len(released), -1)
    bands, positions = np.unique(released.ends[:, is_band], axis=1, return_inverse=True)
    cells[is_band] = positions.ravel()
    values, first, inverse = np.unique(own.ends[0], return_index=True, return_inverse=True)
    exact = np.sort(released.ends[0, ~is_band])
    n_exact = np.searchsorted(exact, values, "right") - np.searchsorted(exact, values)

    def holders(i: int) -> np.ndarray:
        if own.ends[2, first[i]]:
            return bands[2] > 0
        return (bands[0] <= values[i]) & (values[i] <= bands[1])

    picks = _pick(inverse, n_exact, cells, holders, models=models, rng=rng)
    return Spans(np.ascontiguousarray(np.where(picks < 0, own.ends, bands[:, picks])))


def _pick(
    values: np.ndarray,
    n_exact: np.ndarray,
    cells: np.ndarray,
    holders: Callable[[int], np.ndarray],
    *,
    models: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw a cell for each of `values` by Bayes' rule, or -1 to leave it exact.

    `cells` has each released row's cell, or -1. `n_exact` counts the rows that show each value.
    """
    counts = np.bincount(values)
    expected = counts * len(cells) / len(values)
    n_held = np.zeros(len(holders(0)))
    for value, count in enumerate(expected):
        n_held += count * holders(value)
    by_width = np.argsort(n_held, kind="stable")
    rates = np.bincount(cells[cells >= 0], minlength=len(n_held)) / np.maximum(n_held, 1e-9)
    # A value may be absent from the release by chance, so its rate leans on the column's.
    exact_rates = (n_exact + expected * np.mean(cells < 0)) / (2 * expected)
    is_common = counts >= 5
    exact_rates[is_common] = n_exact[is_common] / expected[is_common]

    widths = np.append(n_held, -1)[cells]
    ordered, own_widths = np.sort(widths), widths[models]
    below, up_to = (np.searchsorted(ordered, own_widths, side) for side in ("left", "right"))
    quantiles = rng.uniform(below, up_to) / len(cells)

    picks = np.full(len(values), -1)
    options = np.append(-1, by_width)
    groups = np.split(np.argsort(values, kind="stable"), np.cumsum(counts)[:-1])
    for value, rows in enumerate(groups):
        odds = np.cumsum(np.append(exact_rates[value], (rates * holders(value))[by_width]))
        if odds[-1]:
            picks[rows] = options[np.searchsorted(odds, quantiles[rows] * odds[-1], "right")]
    return picks
