"""Copies of an estimator that do not share its randomness, as ``clone`` copies a seed."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

SEED_NAMES = ("random_state", "seed", "random_seed", "rng")


def fresh_seed(rng: np.random.Generator) -> int:
    """Return a seed that every library accepts."""
    return int(rng.integers(2**31 - 1))


def reseeded(estimator: Any, rng: np.random.Generator) -> Any:
    """Return an unfitted copy in which every seed, at any depth, is a new one from `rng`."""
    copy = clone(estimator, safe=False)
    _reseed(copy, rng)
    return copy


def _reseed(part: Any, rng: np.random.Generator) -> None:
    # get_params(deep=True) would miss the candidates in a search's grid.
    if isinstance(part, dict | list | tuple):
        for item in part.values() if isinstance(part, dict) else part:
            _reseed(item, rng)
        return
    # A frozen estimator is its own clone: the user's object, and never refitted.
    if isinstance(part, type | FrozenEstimator) or not any(
        hasattr(type(part), method) for method in ("fit", "sanitize", "fit_transform", "get_params")
    ):
        return
    has_params = hasattr(part, "get_params")
    for name, value in list((part.get_params(deep=False) if has_params else vars(part)).items()):
        seed: Any
        if isinstance(value, np.random.RandomState):
            seed = np.random.RandomState(fresh_seed(rng))
        elif isinstance(value, np.random.Generator):
            seed = np.random.default_rng(fresh_seed(rng))
        elif name in SEED_NAMES and (value is not None or name != "rng"):
            seed = fresh_seed(rng)
        else:
            if has_params:
                _reseed(value, rng)
            continue
        if has_params:
            part.set_params(**{name: seed})
        else:
            setattr(part, name, seed)
