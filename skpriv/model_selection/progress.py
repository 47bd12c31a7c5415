"""A progress bar for a stock search, on any joblib back end."""

from __future__ import annotations

from typing import Any

from skpriv.anonymize.unsanitized import Unsanitized


class CountingPlaceholder(Unsanitized):
    """Stands where each candidate will put its sanitizer, and counts the fits handed out.

    A search clones its estimator once at the start and once for each fit, in the main process,
    just before joblib sends that fit to a worker. The count leads the finished fits by the
    `n_ahead` that are under way.
    """

    def __init__(self, bar: Any = None, n_ahead: int = 1) -> None:
        self.bar = bar
        self.n_ahead = n_ahead
        self._n_clones = 0

    def __reduce__(self) -> tuple[type, tuple[()]]:
        # A search may send itself to its workers, and a bar cannot be pickled.
        return Unsanitized, ()

    def __sklearn_clone__(self) -> Unsanitized:
        self._n_clones += 1
        if self._n_clones == 1:
            return self
        if self._n_clones > 1 + self.n_ahead and self.bar.n < self.bar.total:
            self.bar.update()
        return Unsanitized()
