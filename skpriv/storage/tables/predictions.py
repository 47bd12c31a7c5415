"""Pick a model's saved predictions, and the true labels, out of a table."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from skpriv.table.names import find_columns
from skpriv.table.values import distinct_values, kind_of, positions_in

_PREFIX = re.compile(r"(?i)(?:p|prob|proba|probability)[_ ](?=.)|(?:p|prob|proba)(?=\d+$)")
_SINGLE = ("prediction", "predicted", "probability", "proba", "prob", "score")


def split_predictions(
    table: pd.DataFrame, label: Hashable
) -> tuple[pd.DataFrame, pd.Series, list[str] | None]:
    """Return the outputs, the labels, and the class of each output unless there is only one."""
    (label,) = find_columns([label], table.columns, "column of true labels (--target)")
    others = [name for name in table.columns if name != label]
    prefixed = [name for name in others if _PREFIX.match(str(name))]
    names = prefixed or [name for name in others if str(name).lower() in _SINGLE][:1] or others
    if not names:
        raise ValueError(f"It has only the column {label!r}, and no predictions.")
    for name, column in table[[label, *names]].items():
        is_bad = column.isna().to_numpy()
        if name != label:
            if kind_of(column) != "number":
                raise ValueError(
                    f"Column {name!r} does not hold numbers. Give each class's probability in a "
                    "column named p_CLASS; other columns are then ignored."
                )
            is_bad = ~np.isfinite(column.to_numpy(dtype=float, na_value=np.nan))
        if is_bad.any():
            raise ValueError(
                f"Column {name!r} has no usable value in data row {is_bad.argmax() + 1}."
            )
    classes = [_PREFIX.sub("", str(name), count=1) if prefixed else str(name) for name in names]
    labels: Any = table[label]
    if len(names) == 1:
        return _single(table[names[0]], labels, classes[0] if prefixed else None)
    return table[names], labels, _spelled_as(distinct_values(labels)[1], classes)


def _single(
    output: pd.Series, labels: pd.Series, positive: str | None
) -> tuple[pd.DataFrame, pd.Series, list[str] | None]:
    """One column named for a class is its probability, against all the others."""
    if positive is None:
        return output.to_frame(), labels, None
    positions, values = distinct_values(labels)
    is_positive = positions_in(values, _spelled_as(values, [positive])) == 0
    outputs = pd.DataFrame({"0": 1 - output, "1": output})
    return outputs, pd.Series(is_positive[positions].astype(int)), ["0", "1"]


def _spelled_as(labels: list[Any], classes: list[str]) -> list[str]:
    spellings = {label.casefold(): label for label in labels if isinstance(label, str)}
    classes = [name if name in labels else spellings.get(name.casefold(), name) for name in classes]
    unknown = [labels[i] for i in np.flatnonzero(positions_in(labels, classes) < 0)]
    if len(unknown) == len(labels) or (unknown and len(classes) > 1):
        # Such a row would count as a wrong prediction on both sides, which hides a leak.
        raise ValueError(
            f"No column holds the probability of the class {unknown[0]!r}; there are "
            f"{classes[:20]}. Name it p_{unknown[0]}, with zeros if the model lacks the class."
        )
    return classes
