"""The three noise distributions, from OpenDP or, for repeatable experiments, from NumPy.

Counts get discrete noise, as the low bits of floating-point noise can give its input away.
"""

from __future__ import annotations

from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np


@cache
def _opendp() -> Any:
    # opendp.prelude would import every optional library that it can find.
    from opendp import domains, measurements, measures, metrics, mod

    mod.enable_features("contrib")
    return SimpleNamespace(domains=domains, make=measurements, measures=measures, metrics=metrics)


class SecureNoise:
    """OpenDP's exact samplers, which cannot be seeded."""

    def laplace(self, counts: np.ndarray, scale: float) -> np.ndarray:
        """Add integer noise ``k`` with probability proportional to ``exp(-|k| / scale)``."""
        dp = _opendp()
        return self._add(dp.make.make_laplace, dp.metrics.l1_distance(T="i64"), counts, scale)

    def gaussian(self, counts: np.ndarray, scale: float) -> np.ndarray:
        """Add integer noise ``k`` with probability proportional to ``exp(-k^2 / 2 scale^2)``."""
        dp = _opendp()
        return self._add(dp.make.make_gaussian, dp.metrics.l2_distance(T="f64"), counts, scale)

    def choose(self, scores: np.ndarray, scale: float) -> int:
        """Pick ``i`` with probability proportional to ``exp(scores[i] / scale)``."""
        dp = _opendp()
        # Under this measure OpenDP adds Gumbel noise, which is the exponential mechanism.
        noisy_max = dp.make.make_noisy_max(
            dp.domains.vector_domain(dp.domains.atom_domain(T="f64", nan=False)),
            dp.metrics.linf_distance(T="f64"),
            dp.measures.zero_concentrated_divergence(),
            scale=float(scale),
        )
        return int(noisy_max(scores.astype(np.float64).tolist()))

    @staticmethod
    def _add(make: Any, metric: Any, counts: np.ndarray, scale: float) -> np.ndarray:
        domains = _opendp().domains
        mechanism = make(domains.vector_domain(domains.atom_domain(T="i64")), metric, float(scale))
        return np.array(mechanism(counts.ravel().tolist()), dtype=np.int64).reshape(counts.shape)


class SeededNoise:
    """The same distributions as `SecureNoise`. Whoever has the seed can subtract this noise."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def laplace(self, counts: np.ndarray, scale: float) -> np.ndarray:
        return counts + self._two_sided_geometric(scale, counts.size).reshape(counts.shape)

    def gaussian(self, counts: np.ndarray, scale: float) -> np.ndarray:
        # Rejection from the discrete Laplace (Canonne, Kamath and Steinke 2020, Algorithm 3).
        width = np.floor(scale) + 1
        noise = np.empty(counts.size, dtype=np.int64)
        pending = np.arange(counts.size)
        while len(pending):
            proposals = self._two_sided_geometric(width, len(pending))
            excess = (np.abs(proposals) - scale**2 / width) ** 2 / (2 * scale**2)
            accepted = self._rng.random(len(pending)) < np.exp(-excess)
            noise[pending[accepted]] = proposals[accepted]
            pending = pending[~accepted]
        return counts + noise.reshape(counts.shape)

    def choose(self, scores: np.ndarray, scale: float) -> int:
        return int(np.argmax(scores + self._rng.gumbel(scale=scale, size=len(scores))))

    def _two_sided_geometric(self, scale: float, size: int) -> np.ndarray:
        stop = -np.expm1(-1 / scale)
        return self._rng.geometric(stop, size) - self._rng.geometric(stop, size)
