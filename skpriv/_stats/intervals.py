"""Confidence intervals for rates."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtri


def wilson(rate: float, n: float, confidence: float = 0.95) -> tuple[float, float]:
    """Return Wilson's score interval for a rate seen in `n` trials."""
    pull = float(ndtri(0.5 + confidence / 2)) ** 2 / n
    middle = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(rate, middle - half)), min(1.0, max(rate, middle + half))


def difference_interval(
    first: float, n_first: float, second: float, n_second: float, confidence: float = 0.95
) -> tuple[float, float]:
    """Return Newcombe's interval for the first rate less the second."""
    first_low, first_high = wilson(first, n_first, confidence)
    second_low, second_high = wilson(second, n_second, confidence)
    return (
        first - second - math.hypot(first - first_low, second_high - second),
        first - second + math.hypot(first_high - first, second - second_low),
    )


def rate_at_least(hits: Any, n: int, alpha: float) -> np.ndarray:
    """Return Clopper and Pearson's lower bound on a rate, wrong with probability `alpha`."""
    hits = np.asarray(hits)
    return np.where(hits > 0, betaincinv(np.maximum(hits, 1), n - hits + 1, alpha), 0.0)


def rate_at_most(hits: Any, n: int, alpha: float) -> np.ndarray:
    return 1 - rate_at_least(n - np.asarray(hits), n, alpha)
