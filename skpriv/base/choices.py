"""Parameters that name one or several of a set of options."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from skpriv.base.validation import check_choice


def check_choices(name: str, value: Any, choices: Collection[str]) -> list[str]:
    """Accept one of `choices`, a list of them, or "all"."""
    given = [value] if isinstance(value, str) or not isinstance(value, Collection) else list(value)
    if not given:
        raise ValueError(f"{name} is empty.")
    for one in given:
        check_choice(name, one, ("all", *choices))
    return list(choices if "all" in given else dict.fromkeys(given))
