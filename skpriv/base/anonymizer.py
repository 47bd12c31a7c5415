"""Sanitizers that release real rows, generalised or suppressed until each hides among k."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skpriv.base.guarantee import REAL_LABELS, Guarantee
from skpriv.base.matching import rows_for_labels
from skpriv.base.sanitizer import Sanitizer
from skpriv.base.validation import check_integer
from skpriv.exceptions import EmptyReleaseError
from skpriv.table.classes import class_numbers
from skpriv.table.codec import TableCodec
from skpriv.table.encoded import EncodedTable, Range
from skpriv.table.frames import find_columns
from skpriv.table.values import clip_column


@dataclass(frozen=True)
class Labels:
    """A column turned into text: row i reads ``texts[codes[i]]``, and None is missing."""

    codes: np.ndarray
    texts: Sequence[str | None]


@dataclass(frozen=True)
class Cap:
    """A column clipped to bounds in ticks, keeping its dtype."""

    lower: float | None
    upper: float | None


Recoding = Mapping[int, Labels | Cap]


class Anonymizer(Sanitizer):
    """Base class of anonymizers. A subclass writes `_fit` and `_recode`, on arrays.

    This class suppresses the rows left in classes smaller than `k`, and recounts the release.

    Attributes
    ----------
    quasi_identifiers_ : list
        The columns that `k` speaks of.
    n_suppressed_ : int
        How many of the fitted rows are not in the release.
    """

    k: int = 5
    quasi_identifiers: Any = None

    @abstractmethod
    def _fit(self, data: EncodedTable, quasi: Sequence[int], rng: np.random.Generator) -> None:
        """Learn a recoding. `quasi` holds the positions of the quasi-identifiers."""

    @abstractmethod
    def _recode(self, data: EncodedTable) -> Recoding:
        """Say how columns change, by position. `data` may be new rows, without the target."""

    def _withhold(self, data: EncodedTable) -> np.ndarray:
        """Mark rows to suppress whatever the size of their class."""
        return np.zeros(data.n_rows, dtype=bool)

    def _fit_table(self, table: pd.DataFrame, rng: np.random.Generator) -> Guarantee:
        if check_integer("k", self.k) > len(table):
            raise ValueError(
                f"k={self.k} is above the number of rows (n_samples={len(table)}), so no class "
                "can be that large."
            )
        named: list[Hashable] = []
        if self.quasi_identifiers is not None:
            named = find_columns(self.quasi_identifiers, table.columns, "quasi-identifier")
            if not named:
                raise ValueError("quasi_identifiers is empty. Leave it out to use every column.")
        self._codec = TableCodec.fit(
            table, self._declared_schema(), policy="observed", target=self._target, named=named
        )
        self.quasi_identifiers_ = named or [
            column.name for column in self._codec.columns if column.name != self._target
        ]
        data = self._codec.encode(table)
        self._fit(data, [self._codec.position(name) for name in self.quasi_identifiers_], rng)
        release, kept = self._anonymize(table, data)
        self._private.release, self._private.kept = release, kept
        self.n_suppressed_ = len(table) - len(release)
        return self._recount(release)

    def _apply(self, table: pd.DataFrame, data: EncodedTable) -> pd.DataFrame:
        recoded = self._codec.hide_identifiers(table)
        for position, change in self._recode(data).items():
            codec = self._codec.columns[position]
            if isinstance(change, Labels):
                recoded[codec.name] = pd.Series(change.texts).array.take(change.codes)
            else:
                spec: Any = codec.spec
                capped = clip_column(table[codec.name], spec, change.lower, change.upper)
                recoded[codec.name] = capped.array
        return recoded

    def _anonymize(
        self, table: pd.DataFrame, data: EncodedTable
    ) -> tuple[pd.DataFrame, np.ndarray]:
        recoded = self._apply(table, data)
        classes = class_numbers(recoded, self._quasi_in(recoded))
        kept = ~self._withhold(data)
        kept &= np.bincount(classes[kept], minlength=classes.max() + 1)[classes] >= self.k
        if not kept.any():
            raise EmptyReleaseError(
                f"The release is empty: no {self.k} of the {len(table)} rows share their values "
                f"of {self.quasi_identifiers_}. Lower k, or name fewer quasi-identifiers."
            )
        release = self._renumber(recoded[kept].copy())
        for name, dtype in release.dtypes.items():
            if isinstance(dtype, pd.CategoricalDtype):
                release[name] = release[name].cat.remove_unused_categories()
        return release, kept

    def _quasi_in(self, table: pd.DataFrame) -> list[Hashable]:
        return [name for name in self.quasi_identifiers_ if name in table.columns]

    def _recount(self, release: pd.DataFrame) -> Guarantee:
        """Measure the release with pandas, apart from the code that made it."""
        quasi = self._quasi_in(release)
        keys = [release[name] for name in quasi]
        k = int(release.groupby(keys, dropna=False, observed=True, sort=False).size().min())
        if k < self.k:
            raise RuntimeError(f"{type(self).__name__} made a class of {k} rows. This is a bug.")
        return Guarantee(k=k, quasi_identifiers=tuple(quasi))

    def _release(self, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        release, _ = self._anonymize(table, self._codec.encode(table))
        self._recount(release)
        return release

    def _release_for_labels(self, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        kept, target = np.asarray(self._private.kept), self._codec.columns[-1]
        labels = target.encode(table[self._target])
        rows = np.cumsum(kept) - 1
        is_ordered = isinstance(target.attribute, Range)
        rows[~kept] = rows_for_labels(labels[~kept], labels[kept], rng, is_ordered=is_ordered)
        filled = self._without_target(self._released_rows()).take(rows)
        return self._renumber(filled.set_axis(table.index))

    def _prepare(self, features: pd.DataFrame) -> pd.DataFrame:
        return self._apply(features, self._codec.encode(features))

    def _with_real_labels(self, guarantee: Guarantee) -> Guarantee:
        is_covered = self._target in (*guarantee.quasi_identifiers, *guarantee.sensitive)
        return replace(guarantee.noting(REAL_LABELS), holds=guarantee.holds and not is_covered)
