"""Statistics of pairs of fits. A fit is the unit, as its releases are not independent.

The last axis of `differences` runs over the pairs, and holds values from -1 to 1.
"""

from __future__ import annotations

import numpy as np

ERROR = 0.05

_N_RESAMPLES = 20_000


def mean_interval(
    differences: np.ndarray, rng: np.random.Generator, error: float = ERROR
) -> tuple[np.ndarray, np.ndarray]:
    """Resample the pairs with random weights, beside one made-up pair as adverse as can be.

    A plain bootstrap of 15 pairs that all agree would claim certainty. The extra pair (Gaffke's
    bound) prevents that, and for pairs that are all -1 or 1 gives Clopper and Pearson's interval.
    """
    weights = rng.dirichlet(np.ones(differences.shape[-1] + 1), _N_RESAMPLES).T
    ends = []
    for row in differences.reshape(-1, differences.shape[-1]):
        means = row @ weights[1:]
        low = np.quantile(means - weights[0], error / 2)
        ends.append((low, np.quantile(means + weights[0], 1 - error / 2)))
    low, high = np.array(ends).T.reshape(2, *differences.shape[:-1])
    return np.minimum(low, differences.mean(-1)), np.maximum(high, differences.mean(-1))


def beyond_chance(differences: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Say which means are above 0, with a chance of `ERROR` that any one is flagged wrongly.

    If the target makes no difference, the two worlds of a pair could as well be swapped.
    """
    rows = differences.reshape(-1, differences.shape[-1])
    level = ERROR / len(rows)
    signs = rng.choice([-1.0, 1.0], (rows.shape[1], max(_N_RESAMPLES, int(50 / level))))
    n_as_high = np.array([np.count_nonzero(row @ signs >= row.sum() - 1e-9) for row in rows])
    return ((n_as_high + 1) / (signs.shape[1] + 1) <= level).reshape(differences.shape[:-1])


def fewest_pairs(n_means: int) -> int:
    """Return how many pairs it takes for a perfect attacker to be well `beyond_chance`."""
    return int(np.ceil(np.log2(2 * n_means / ERROR)))


def highest_mean(
    differences: np.ndarray, rng: np.random.Generator
) -> tuple[float, tuple[float, float]]:
    """Estimate the highest of several means, as a risk and its interval.

    The highest one seen is partly luck, so each pair scores the one that leads on the others.
    """
    rows = differences.reshape(-1, differences.shape[-1])
    on_others = rows.sum(axis=1, keepdims=True) - rows
    leads = on_others >= on_others.max(axis=0) - 1e-9
    estimate = ((rows * leads).sum(axis=0) / leads.sum(axis=0)).mean()
    low = max(0.0, mean_interval(rows, rng, ERROR / len(rows))[0].max())
    high = min(1.0, max(low, mean_interval(rows, rng)[1].max()))
    return float(np.clip(estimate, low, high)), (low, high)
