"""The raw baseline."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from skpriv.base.guarantee import Guarantee
from skpriv.base.sanitizer import Sanitizer


class Unsanitized(Sanitizer):
    """Passes the real rows through: the baseline of a sweep, and never something to publish.

    It lets the scorers find the training rows of a model that has no protection.

    Parameters
    ----------
    transform_mode : {"auto", "release", "predict"}, default="auto"
        Both modes return the real rows.
    random_state : int, optional
        Sets the order of the rows from `sanitize`.

    Examples
    --------
    >>> Unsanitized().fit([[1, 2], [3, 4]]).guarantee_.holds
    False
    """

    def __init__(self, *, transform_mode: str = "auto", random_state: Any = None) -> None:
        self.transform_mode = transform_mode
        self.random_state = random_state

    def _fit_table(self, table: pd.DataFrame, rng: np.random.Generator) -> Guarantee:
        self._private.kept = np.ones(len(table), dtype=bool)
        return Guarantee.none("Unsanitized releases the real rows.")

    def _release(self, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        return table.copy()

    def _release_for_labels(self, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        return self._without_target(table).copy()

    def _prepare(self, features: pd.DataFrame) -> pd.DataFrame:
        return features.copy()

    def _renumber(self, shuffled: pd.DataFrame) -> pd.DataFrame:
        return shuffled

    def _output_columns(self) -> list[Hashable]:
        return list(self._features)

    def _warn_if_seed_rows(self, features: pd.DataFrame) -> None:
        """Nobody expects protection here."""

    def _warn_of_lost_classes(self, release: pd.DataFrame) -> None:
        """No row is lost."""
