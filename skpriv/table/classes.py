"""Equivalence classes: the groups of rows that agree on some columns."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pandas as pd

from skpriv.table.values import distinct_values


def number_rows(columns: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """Number the distinct rows of code `columns` from 0. Codes may be as low as -1."""
    classes, n_classes = np.zeros(n_rows, dtype=np.int64), 1
    for column in columns:
        size = int(column.max(initial=0)) + 2
        if n_classes * size >= 2**62:
            classes, seen = pd.factorize(classes)
            n_classes = len(seen)
        classes = classes * size + column + 1
        n_classes *= size
    return pd.factorize(classes)[0]


def class_numbers(table: pd.DataFrame, names: Sequence[Hashable]) -> np.ndarray:
    """Number each row's class from 0. Missing is a value of its own."""
    return number_rows((distinct_values(table[name])[0] for name in names), len(table))
