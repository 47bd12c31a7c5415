"""Hashes of real rows. Whoever knows all the other rows can test one, so they stay private."""

from __future__ import annotations

import hashlib
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skpriv.table.values import distinct_values

_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(table: pd.DataFrame) -> np.ndarray:
    """Hash each row's values, alike whatever the file's format, the dtypes or the column names."""
    hashes = np.zeros(len(table), dtype=np.uint64)
    for _, column in table.items():
        positions, values = distinct_values(column)
        # A missing value has the position -1.
        texts = np.array([*map(_text, values), ""], dtype=object)
        hashes = hashes * _ODD_MULTIPLIER + pd.util.hash_array(texts, categorize=False)[positions]
    return hashes


def _text(value: Any) -> str:
    # A workbook is written with 16 digits.
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return f"{value:.16g}" if is_number else str(value)


def digest_of(hashes: np.ndarray) -> str:
    """Return one hash for a table's `row_hashes`, in whatever order they come."""
    return hashlib.sha256(np.sort(hashes).astype("<u8").tobytes()).hexdigest()
