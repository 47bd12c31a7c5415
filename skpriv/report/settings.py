"""The settings that a user puts on record, without their seeds and the contents of tables."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from skpriv.table.schema import Schema

_SEED = r"(?:seed|random[-_ ]?state|\brng\b)"
_SEED_NAME = re.compile(_SEED, re.IGNORECASE)
_SEED_WITH_VALUE = re.compile(rf"""({_SEED}["']?[\s=:,(_-]*["']?)\d+""", re.IGNORECASE)


def _without_seeds(text: str) -> str:
    return _SEED_WITH_VALUE.sub(r"\1(withheld)", text)


def setting_rows(settings: Mapping[Any, Any]) -> list[tuple[str, str]]:
    """Return each setting that has a value and is no seed, as a name and a text."""
    return [
        (str(name).replace("quasi_", "quasi-").replace("_", " "), describe(value, name))
        for name, value in settings.items()
        if _is_shown(name, value)
    ]


def _is_shown(name: Any, value: Any) -> bool:
    is_empty = value is None or (isinstance(value, list | tuple) and not value)
    return not (is_empty or _SEED_NAME.search(str(name)))


def describe(value: Any, name: Any = "") -> str:
    """Write a setting. Only plain values are spelled out: a ``repr`` may hold anything."""
    is_file = isinstance(value, os.PathLike) or (isinstance(value, str) and "{" not in value)
    if name in ("schema", "hierarchies") and not (is_file or isinstance(value, Schema)):
        return "(given)"  # these list the values of columns, in whatever form they come
    if isinstance(value, str | os.PathLike):
        return _without_seeds(str(value))
    if isinstance(value, Real | np.bool_):
        return str(value)
    if isinstance(value, Schema):
        is_inferred = any(spec.from_data for spec in value.values())
        return "(read from the data)" if is_inferred else "(declared)"
    if isinstance(value, list | tuple):
        return _without_seeds(", ".join(describe(item) for item in value))
    if isinstance(value, Mapping):
        return "{" + _arguments(value) + "}"
    if hasattr(value, "get_params") and not isinstance(value, type):
        return f"{type(value).__name__}({_arguments(value.get_params(deep=False))})"
    return f"({type(value).__name__})"


def _arguments(values: Mapping[Any, Any]) -> str:
    def shown(name: Any, value: Any) -> str:
        text = describe(value, name)
        return f"[{text}]" if isinstance(value, list | tuple) else text

    return ", ".join(f"{n}={shown(n, value)}" for n, value in values.items() if _is_shown(n, value))
