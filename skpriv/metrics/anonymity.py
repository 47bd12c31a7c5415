"""Measure k, l and t of any table. Cells are compared as written, so ``*`` matches only ``*``."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

from skpriv._utils.validation import check_choice, check_positive
from skpriv.table.classes import class_numbers, smallest_class
from skpriv.table.diversity import DIVERSITY_KINDS, Sensitive, Tally
from skpriv.table.frames import as_frame
from skpriv.table.names import find_columns

_IS_ORDERED = {"auto": None, "equal": False, "ordered": True}


def k_anonymity(table: Any, quasi_identifiers: Any = None) -> int:
    """Return the size of the smallest class: the rows that share their quasi-identifiers.

    Suppressed rows, with ``*`` in every quasi-identifier, are no class. A table that has only
    such rows gives their number.

    Parameters
    ----------
    table : table
    quasi_identifiers : list of column names, optional
        By default, every column. Missing is a value of its own.

    Examples
    --------
    >>> import pandas as pd
    >>> k_anonymity(pd.DataFrame({"age": [30, 30, 30, None, None]}), ["age"])
    2
    """
    frame = as_frame(table)
    names = frame.columns if quasi_identifiers is None else quasi_identifiers
    names = _some_columns(names, frame, "quasi-identifier")
    return smallest_class(frame, names)


def l_diversity(
    table: Any, quasi_identifiers: Any, sensitive: Any, *, kind: str = "distinct", c: float = 3.0
) -> float:
    """Return the largest l for which every class is l-diverse.

    Parameters
    ----------
    table : table
    quasi_identifiers : list of column names
    sensitive : column name or list of them
        Each is measured by itself, and the lowest result is returned. Missing counts as a value.
    kind : {"distinct", "entropy", "recursive"}, default="distinct"
        "distinct" counts a class's values. "entropy" is the exponential of their entropy.
        "recursive" asks that the commonest value be less than `c` times as common as the l-th
        commonest and all rarer ones together.
    c : float, default=3.0

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"age": [30] * 4, "illness": ["flu", "flu", "flu", "gout"]})
    >>> [l_diversity(table, ["age"], "illness", kind=kind) for kind in ("distinct", "recursive")]
    [2, 1]
    """
    check_choice("kind", kind, DIVERSITY_KINDS)
    check_positive("c", c)
    tallies = _tallies(table, quasi_identifiers, sensitive, ordered=False)
    return min(tally.diversity(kind, c).min().item() for tally in tallies)


def t_closeness(
    table: Any, quasi_identifiers: Any, sensitive: Any, *, distance: str = "auto"
) -> float:
    """Return the largest earth mover's distance of a class's sensitive values from the table's.

    Parameters
    ----------
    table : table
    quasi_identifiers : list of column names
    sensitive : column name or list of them
        Each is measured by itself, and the highest result is returned.
    distance : {"auto", "equal", "ordered"}, default="auto"
        Under "equal" any two values are 1 apart. Under "ordered" the table's m distinct values
        are 1 / (m - 1) from their neighbours, with missing last; it needs numbers, dates or an
        ordered ``category``. "auto" is "ordered" for numbers, dates and durations, else "equal".

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"age": [30, 30, 40, 40], "illness": ["flu", "flu", "flu", "gout"]})
    >>> t_closeness(table, ["age"], "illness")
    0.25
    """
    ordered = _IS_ORDERED[check_choice("distance", distance, _IS_ORDERED)]
    tallies = _tallies(table, quasi_identifiers, sensitive, ordered)
    return max(tally.distance().max().item() for tally in tallies)


def _tallies(table: Any, quasi: Any, sensitive: Any, ordered: bool | None) -> Iterator[Tally]:
    frame = as_frame(table)
    quasi = _some_columns(quasi, frame, "quasi-identifier")
    classes = class_numbers(frame, quasi)
    for name in _some_columns(sensitive, frame, "sensitive column"):
        if name in quasi:
            raise ValueError(f"Column {name!r} is both sensitive and a quasi-identifier.")
        yield Tally(classes, Sensitive.of(frame[name], ordered))


def _some_columns(names: Any, frame: Any, role: str) -> list[Hashable]:
    found = find_columns(names, frame.columns, role)
    if not found:
        raise ValueError(f"Name at least one {role}.")
    return found
