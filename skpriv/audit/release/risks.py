"""Run the attacks on a release, each on its own, after checking that the holdout is fair."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from skpriv._stats.intervals import difference_interval
from skpriv.attacks.table.base import SharedTables
from skpriv.attacks.table.closest_record import ClosestRecordResult
from skpriv.attacks.table.quasi_identifier_match import QuasiIdentifierMatch
from skpriv.attacks.worst_case import release_attacks
from skpriv.audit.checks import Check, attempt, in_doubt, judge
from skpriv.audit.holdout import DRIFT, OVERLAP, check_drift, check_overlap
from skpriv.audit.release.columns import check_coverage
from skpriv.audit.release.identifiers import counts_rows
from skpriv.audit.release.tables import AuditTables
from skpriv.base.scorer import RiskResult


def run_attacks(
    tables: AuditTables, copied: list[Hashable], max_risk: float, rng: np.random.Generator
) -> tuple[dict[str, RiskResult], list[Check], list[str]]:
    """Return the attacks' results, the checks that they and the holdout make, and the untested."""
    assert tables.aligned is not None
    members, holdout = tables.real.values()
    columns = tables.aligned.without_identifiers().columns
    checks: list[Check] = []

    def overlap() -> Check:
        return check_overlap([np.concatenate(c.real) for c in columns], len(members), rng)

    fairness = [
        attempt(OVERLAP, overlap, checks),
        attempt(DRIFT, partial(check_drift, columns, rng), checks),
    ]
    checks += filter(None, [*fairness, check_coverage(tables)])

    # Row numbers that lead to nobody would otherwise be read as the members' identifiers.
    names = {c.name: tables.in_release[c.name] for c in tables.aligned.columns if c.is_identifier}
    serials = [
        theirs
        for ours, theirs in names.items()
        if ours not in copied and counts_rows(tables.release[theirs])
    ]
    is_all = len(serials) == len(tables.aligned.columns)
    release = tables.release.drop(columns=serials) if serials and not is_all else tables.release
    shared = SharedTables(release, members, holdout)
    attacks, not_tested = _battery(tables, [column.name for column in columns], rng)
    results = {}
    for name, attack in attacks.items():
        if (result := attempt(name, partial(shared.run, attack), checks)) is not None:
            results[name] = result

    # What every attack says is about the tables, and is said once.
    common = set.intersection(*(set(r.notes) for r in results.values())) if results else set()
    # The limit on one person's risk means nothing for synthetic rows, so the audit words it itself.
    common |= {note for r in results.values() for note in r.notes if "match so few" in note}
    found = [
        replace(
            judge(name, result, max_risk, len(members), len(holdout)),
            notes=tuple(note for note in result.notes if note not in common),
        )
        for name, result in results.items()
    ]
    is_fair = all(check and check.verdict == "pass" for check in fairness)
    if extra := [name for name in release.columns if name not in tables.in_release.values()]:
        not_tested.append(f"The columns {extra}, which only the release has.")
    return results, checks + (found if is_fair else in_doubt(found)), not_tested


def has_exact_copies(results: dict[str, RiskResult]) -> bool:
    """Whether released rows equal members where holdout rows never do, or clearly less often."""
    closest = next((r for r in results.values() if isinstance(r, ClosestRecordResult)), None)
    if closest is None or not closest.exact_copies:
        return False
    n_released, n_holdout = len(closest.release_distances), len(closest.holdout_distances)
    low, _ = difference_interval(
        closest.exact_copies, n_released, closest.holdout_exact_copies, n_holdout
    )
    return bool(low > 0 or (not closest.holdout_exact_copies and n_holdout >= n_released))


def _battery(
    tables: AuditTables, compared: list[Hashable], rng: np.random.Generator
) -> tuple[dict[str, Any], list[str]]:
    """Return the attacks that apply, by name, and why others do not."""
    quasi = [name for name in tables.quasi_identifiers if name in compared]
    secrets = [name for name in tables.sensitive if name in compared and compared[1:]]
    not_tested = []
    if not quasi:
        not_tested.append(
            "Attacks from a few known facts: the release has no named quasi-identifier."
        )
    elif len(quasi) == len(compared):
        not_tested.append(
            "Linking, and guessing other columns: every column is a quasi-identifier."
        )
    if unseen := [name for name in tables.sensitive if name not in secrets]:
        not_tested.append(f"Guessing {unseen}, which the tables do not share beside other columns.")
    known = quasi if len(quasi) < len(compared) else None
    seed = int(rng.integers(2**31))
    attacks: dict[str, Any] = {}
    for attack in release_attacks(known, secrets, tables.schema, seed):
        about = "".join(f" of {name}" for name in getattr(attack, "sensitive", None) or ())
        attacks[type(attack).__name__ + about] = attack
    if quasi:
        match = QuasiIdentifierMatch(quasi, schema=tables.schema, random_state=seed)
        attacks[type(match).__name__] = match
    not_tested.append("Singling out by a description, which needs a very large holdout to judge.")
    return attacks, not_tested
