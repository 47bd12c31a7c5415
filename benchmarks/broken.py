"""PrivBayes with one fault each, all seen in real libraries. They exist for the audit to refute."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from skpriv import Guarantee, Numeric, PrivBayes, Schema


class _FaultyBudget:
    """A budget whose noisy counts go through `fault(true counts, noisy counts)`."""

    def __init__(self, budget: Any, fault: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        self._budget, self._fault = budget, fault

    def __getattr__(self, name: str) -> Any:
        return getattr(self._budget, name)

    def noisy_counts(self, counts: np.ndarray, *args: Any, **kwargs: Any) -> np.ndarray:
        return self._fault(counts, self._budget.noisy_counts(counts, *args, **kwargs))


class TooLittleNoise(PrivBayes):
    """Scales the noise for shares and adds it to counts, so it is n times too small."""

    def _fit_private(self, data: Any, budget: Any, rng: np.random.Generator) -> None:
        faulty: Any = _FaultyBudget(budget, lambda true, noisy: true + (noisy - true) / data.n_rows)
        super()._fit_private(data, faulty, rng)


class NoNoiseOnEmptyCells(PrivBayes):
    """Adds noise only to the cells that occur, as a group-by would."""

    def _fit_private(self, data: Any, budget: Any, rng: np.random.Generator) -> None:
        faulty: Any = _FaultyBudget(budget, lambda true, noisy: np.where(true, noisy, -(10**9)))
        super()._fit_private(data, faulty, rng)


class BoundsFromData(PrivBayes):
    """Takes the range of each numeric column from the table, whatever was declared."""

    def _fit_table(self, table: pd.DataFrame, rng: np.random.Generator) -> Guarantee:
        declared = super()._declared_schema()
        numeric = [name for name in table if isinstance(declared.get(name), Numeric)]
        seen = {name: Numeric(table[name].min(), table[name].max()) for name in numeric}
        self._seen = Schema({**declared, **seen})
        return super()._fit_table(table, rng)

    def _declared_schema(self) -> Schema:
        return self._seen
