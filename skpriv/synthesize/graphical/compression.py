"""Merge the values that noise would drown, so that cross tables have fewer cells to get wrong."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skpriv.table.encoded import code_dtype


@dataclass(frozen=True)
class MergedValues:
    """Value ``i`` of a column is in group ``groups[i]``, and drawn within it by ``weights[i]``."""

    groups: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_counts(cls, counts: np.ndarray, minimum: float, n_ordered: int) -> MergedValues:
        """Merge values with estimated `counts` below `minimum`.

        The first `n_ordered` join their neighbours until the group reaches it. The others share
        one group.
        """
        groups = np.where(counts < minimum, len(counts), np.arange(len(counts)))
        start, total = 0, 0.0
        for value in range(n_ordered):
            if total >= minimum:
                start, total = value, 0.0
            groups[value] = start
            total += counts[value]
        if start and total < minimum:
            groups[start:n_ordered] = groups[start - 1]
        groups = np.unique(groups, return_inverse=True)[1]
        return cls(groups.astype(code_dtype(len(groups))), counts + 1e-9)

    def encode(self, codes: np.ndarray) -> np.ndarray:
        return self.groups[codes]

    def decode(self, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        values = np.argsort(self.groups, kind="stable")
        shares = self.weights / np.bincount(self.groups, self.weights)[self.groups]
        # Each group's shares add up to one, so group g takes the stretch from g to g + 1.
        found = np.searchsorted(np.cumsum(shares[values]), groups + rng.random(len(groups)))
        ends = np.cumsum(np.bincount(self.groups))
        return values[np.clip(found, np.r_[0, ends[:-1]][groups], ends[groups] - 1)]
