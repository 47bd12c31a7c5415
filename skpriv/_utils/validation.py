"""Checks of parameters, with messages that name the parameter and the fix."""

from __future__ import annotations

import importlib
import math
from collections.abc import Collection
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np


def check_integer(name: str, value: Any, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def check_positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def check_share(name: str, value: Any, *, ends: bool = True) -> float:
    """Accept a number between 0 and 1, and those two only if `ends`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and (0 <= value <= 1 if ends else 0 < value < 1)):
        between = "from 0 to 1" if ends else "above 0 and below 1"
        raise ValueError(f"{name} must be a number {between}, not {value!r}.")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> Any:
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}.")
    return value


def check_choices(name: str, value: Any, choices: Collection[str]) -> list[str]:
    """Accept one of `choices`, a list of them, or "all"."""
    given = [value] if isinstance(value, str) or not isinstance(value, Collection) else list(value)
    if not given:
        raise ValueError(f"{name} is empty.")
    for one in given:
        check_choice(name, one, ("all", *choices))
    return list(choices if "all" in given else dict.fromkeys(given))


def seed_of(random_state: Any) -> int | None:
    """Reduce a ``random_state`` to an integer, drawing one if it is a generator."""
    if random_state is None:
        return None
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(7))
    return check_integer("random_state", random_state, 0)


def generator_for(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(seed_of(random_state))


def import_extra(module: str, extra: str, needed_by: str) -> ModuleType:
    """Import an optional package, or give the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{needed_by} needs {error.name}, which is in skpriv's {extra} extra. In a checkout "
            f'of skpriv, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
