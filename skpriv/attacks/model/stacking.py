"""Members above non-members, in the container that a model was given."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skpriv.table.frames import Container, as_frame, as_series, select_fitted_columns


def stacked(first: Any, second: Any) -> Any:
    """Put two sets of rows one below the other, in the container of the first."""
    if sparse.issparse(first):
        return sparse.vstack([first, second], format="csr")
    container = Container.of(first)
    if container.library == "numpy":
        return np.concatenate([first, second])
    if not hasattr(first, "columns"):
        return stacked_targets(first, second)
    frame = first if container.library == "pandas" else as_frame(first)
    return container.wrap(pd.concat([frame, _like(second, frame)], ignore_index=True))


def _like(rows: Any, frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(rows, pd.DataFrame) and rows.columns.equals(frame.columns):
        return rows
    return select_fitted_columns(rows, frame.columns, "the model")


def stacked_targets(first: Any, second: Any) -> Any:
    named = as_series(first)
    both = pd.concat([named, as_series(second)], ignore_index=True).rename(named.name)
    return Container.of(first).wrap(both)
