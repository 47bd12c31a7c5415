"""Checks of a release's columns that need no attack: identifiers, k, and what attacks can see."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd

from skpriv.audit.checks import Check
from skpriv.audit.release import advice
from skpriv.audit.release.tables import AuditTables
from skpriv.audit.screening import MIN_COUNT
from skpriv.base.guarantee import Guarantee
from skpriv.compare.align import align
from skpriv.compare.aligned import AlignedColumn, CodedColumn
from skpriv.compare.identifiers import is_copied
from skpriv.table.classes import smallest_class
from skpriv.table.inference import is_identifier
from skpriv.table.names import find_columns, match_names
from skpriv.table.schema import Schema
from skpriv.table.specs import Identifier
from skpriv.table.values import distinct_values, kind_of, positions_in

_MOST_RELABELLED = 0.1
_HINT = "If one is no identifier, declare its kind in the schema."


def check_identifiers(tables: AuditTables) -> tuple[Check | None, list[Hashable]]:
    """Look for the members' identifiers in the release. Also return the columns that hold them."""
    release, name = tables.release, "Identifiers"
    if "members" not in tables.real or tables.aligned is None:
        suspects = _identifiers_among(release, list(release.columns), tables.schema)
        words = f"{suspects} look like identifiers; only the members can show if they are real."
        return Check(name, "not tested", words) if suspects else None, []
    members = tables.first
    copied = [
        column.name
        for column in tables.aligned.columns
        if isinstance(column, CodedColumn)
        and column.is_identifier
        and is_copied(column, tables.aligned)
    ]
    # An identifier may be in capitals, hide under another name, or be one that the holdout lacks.
    plain = [c.name for c in tables.aligned.columns if not c.is_identifier]
    skipped = [n for n in members.columns if n not in plain and n not in copied]
    unclaimed = [n for n in release.columns if n not in tables.in_release.values()]
    for ours in _identifiers_among(members, skipped, tables.schema):
        candidates = [tables.in_release[ours]] if ours in tables.in_release else unclaimed
        copied += [theirs for theirs in candidates if _holds(tables, theirs, ours)]
    if not copied:
        return Check(name, "pass", "no member's identifier was found in the release."), []
    copied = list(dict.fromkeys(copied))
    summary = f"the members' own values are in {copied}. {_HINT}"
    return Check(name, "leak", summary, advice=advice.FOR_IDENTIFIERS), copied


def _identifiers_among(
    table: pd.DataFrame, names: list[Hashable], schema: Schema
) -> list[Hashable]:
    return [
        name
        for name in names
        if (isinstance(schema[name], Identifier) if name in schema else is_identifier(table[name]))
    ]


def _holds(tables: AuditTables, theirs: Hashable, ours: Hashable) -> bool:
    """Whether the release's column `theirs` holds values of the members' identifier `ours`."""
    released = tables.release[theirs]
    real = {
        what: _folded(table[name])
        for what, table in tables.real.items()
        for name in match_names([ours], table.columns).values()
    }
    column = align(_folded(released), real, {"id": Identifier()}).columns[0]
    assert isinstance(column, CodedColumn)
    assert tables.aligned is not None
    is_named_alike = tables.in_release.get(ours) == theirs
    return (is_named_alike or is_identifier(released.rename(ours))) and is_copied(
        column, tables.aligned
    )


def _folded(column: pd.Series) -> pd.DataFrame:
    if kind_of(column) == "category":
        column = column.astype(object).map(lambda v: v.casefold() if isinstance(v, str) else v)
    return column.to_frame("id")


def check_k(tables: AuditTables, claim: Guarantee) -> Check:
    """Recount the smallest class, on the columns that the guarantee speaks of."""
    release, name = tables.release, "Claimed k"
    given = claim.quasi_identifiers or tables.roles.quasi_identifiers or release.columns
    names = find_columns([tables.in_release.get(n, n) for n in given], release, "quasi-identifier")
    k = smallest_class(release, names)
    if k < (claim.k or 0):
        return Check(name, "leak", f"the guarantee claims k = {claim.k}, but a class is smaller.")
    return Check(name, "pass", f"recounted, the release has k = {k}.")


def check_coverage(tables: AuditTables) -> Check | None:
    """Withhold a pass if the release has real columns that the attacks could not compare."""
    assert tables.aligned is not None
    members, compared = tables.first, tables.aligned.names
    skipped = [name for name in members.columns if name not in compared]
    identifiers = _identifiers_among(members, skipped, tables.schema)
    skipped = [name for name in skipped if name not in identifiers]
    unclaimed = [name for name in tables.release.columns if name not in tables.in_release.values()]
    problems = []
    if lacking := [name for name in skipped if name in tables.in_release]:
        problems.append(f"the holdout lacks {lacking}. Add them.")
    if unclaimed and (lost := [name for name in skipped if name not in tables.in_release]):
        problems.append(
            f"the release's {unclaimed} may be the members' {lost} renamed. Name them alike or, "
            "if they are not, drop the latter from the real tables."
        )
    unread = [c.name for c in tables.aligned.columns if _is_relabelled(c)]
    if unread := [name for name in unread if not _has_only_listed_labels(tables, name)]:
        problems.append(
            f"released labels in {unread} occur in no real row. Give their hierarchies, or "
            "recode the real tables alike."
        )
    if not problems:
        return None
    return Check("Columns the attacks could not see", "inconclusive", " Also, ".join(problems))


def _has_only_listed_labels(tables: AuditTables, name: Hashable) -> bool:
    """Noise brings out labels that the schema lists and no member has. That hides nothing."""
    released = distinct_values(tables.release[tables.in_release[name]])[1]
    listed = tables.public_categories(name)
    return listed is not None and bool((positions_in(released, listed) >= 0).all())


def _is_relabelled(column: AlignedColumn) -> bool:
    """Whether unknown labels have taken the place of common real ones."""
    if column.is_identifier or not isinstance(column, CodedColumn):
        return False
    real = np.bincount(np.concatenate(column.real), minlength=column.size)
    released = np.bincount(column.release, minlength=column.size + len(column.covers))
    exact, cells = released[: column.size], released[column.size :]
    is_lost = (exact == 0) & ~column.covers[cells > 0].any(axis=0) & (real >= MIN_COUNT)
    unknown = exact[:-1][real[:-1] == 0].sum() / released.sum()
    return column.is_unmatched or min(unknown, real[is_lost].sum() / real.sum()) > _MOST_RELABELLED
