"""Membership scores that compare a model's output for a row with shadow models' outputs for it.

`target` has a signal for each row; `shadows` and `is_in` have a row of those for each shadow model.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from scipy import stats

from skpriv.attacks.model.predictions import Predictions

# How many observations the pooled variance counts for, beside a row's own few.
_PRIOR_OBSERVATIONS = 4
# Offline RMIA takes a row's probability as a member to be this mix of its own as an outsider and 1.
_OFFLINE_WEIGHT = 0.3


def lira_scores(predictions: Sequence[Predictions], is_in: np.ndarray) -> np.ndarray:
    """Return the log likelihood ratio of "in" to "out" (Carlini et al. 2022).

    `predictions` holds the attacked model's and then each shadow's. Unless every row is in some
    shadow, this is the offline test: how much better the model does than those without the row.
    """
    is_online = is_in.any(axis=0).all()
    if predictions[0].is_regression:
        # A residual's sign is stable from fit to fit, and helps where both sides are known.
        signals = np.arcsinh(_scaled_residuals(predictions, is_in))
        signals = signals if is_online else -np.abs(signals)
    else:
        signals = _logits(np.array([p.true_probability for p in predictions]))
    target, shadows = signals[0], signals[1:]
    outside = _predictive(shadows, ~is_in)
    if not is_online:
        return (target - outside["loc"]) / outside["scale"]
    return stats.t.logpdf(target, **_predictive(shadows, is_in)) - stats.t.logpdf(target, **outside)


def rmia_scores(predictions: Sequence[Predictions], is_in: np.ndarray) -> np.ndarray:
    """Return the share of all rows that the model favours less, relative to the shadows.

    This is the test of Zarifzadeh, Liu and Shokri (2024) with gamma = 1.
    """
    if predictions[0].is_regression:
        chances = 1 / (1 + _scaled_residuals(predictions, is_in) ** 2)
    else:
        chances = np.array([p.true_probability for p in predictions])
    chances = chances + _resolution(chances)
    outside = _mean(chances[1:], ~is_in)
    if is_in.any(axis=0).all():
        inside = _mean(chances[1:], is_in)
    else:
        inside = _OFFLINE_WEIGHT * outside + 1 - _OFFLINE_WEIGHT
    return stats.rankdata(2 * chances[0] / (inside + outside)) / len(outside)


SHADOW_ATTACKERS: dict[str, Callable[[Sequence[Predictions], np.ndarray], np.ndarray]] = {
    "lira": lira_scores,
    "rmia": rmia_scores,
}


def _resolution(chances: np.ndarray) -> float:
    """Return half the smallest chance that occurs: what a forest's 0 is taken to mean."""
    return max(float(chances[chances > 1e-15].min(initial=1.0)) / 2, 1e-15)


def _logits(chances: np.ndarray) -> np.ndarray:
    sides = np.clip([chances, 1 - chances], 0, 1)
    right, wrong = np.log(sides + _resolution(sides))
    return right - wrong


def _scaled_residuals(predictions: Sequence[Predictions], is_in: np.ndarray) -> np.ndarray:
    residuals = np.array([p.outputs - p.truth for p in predictions])
    errors = np.abs(residuals[1:][~is_in])
    return residuals / (np.median(errors) or errors.mean() or 1.0)


def _mean(shadows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return (shadows * chosen).sum(axis=0) / chosen.sum(axis=0)


def _predictive(shadows: np.ndarray, chosen: np.ndarray) -> dict[str, np.ndarray]:
    """Fit each row's signal in the `chosen` shadows, as the parameters of Student's t.

    With few shadows a row's own variance is noisy, and a Gaussian would trust it too far.
    """
    n, mean = chosen.sum(axis=0), _mean(shadows, chosen)
    squares = ((shadows - mean) ** 2 * chosen).sum(axis=0)
    pooled = squares.sum() / (n - 1).sum() if (n > 1).any() else shadows[chosen].var()
    # A model that fits its rows exactly has no variance on them.
    pooled = max(pooled, 1e-6 * shadows.var(), 1e-24)
    degrees = n - 1 + _PRIOR_OBSERVATIONS
    variance = (squares + _PRIOR_OBSERVATIONS * pooled) / degrees
    return {"df": degrees, "loc": mean, "scale": np.sqrt(variance * (1 + 1 / n))}
