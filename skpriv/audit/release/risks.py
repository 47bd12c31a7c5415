"""Run the attacks on a release, each on its own, after checking that the holdout is fair."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np

from skpriv._stats.intervals import Rate, difference_interval
from skpriv.attacks.table.base import Aside, SharedTables
from skpriv.attacks.table.battery import battery
from skpriv.attacks.table.closest_record import ClosestRecordResult
from skpriv.audit.checks import Check, attempt, judge
from skpriv.audit.holdout import DRIFT, check_drift, check_overlap
from skpriv.audit.release.columns import check_coverage
from skpriv.audit.release.tables import AuditTables
from skpriv.base.scorer import RiskResult
from skpriv.compare.holdout import overlap_in


def run_attacks(
    tables: AuditTables, max_risk: float, seed: int
) -> tuple[dict[str, RiskResult], list[Check], list[str]]:
    """Return the attacks' results, the checks that they and the holdout make, and the untested."""
    assert tables.aligned is not None
    members, holdout = tables.real.values()
    columns, overlap = tables.aligned.without_identifiers().columns, overlap_in(tables.aligned)
    checks = [check_overlap(overlap)]
    drift = attempt(DRIFT, partial(check_drift, columns, np.random.default_rng(seed)), checks)
    checks += filter(None, [drift, check_coverage(tables)])
    is_fair = overlap == "none" and drift is not None and drift.verdict == "pass"

    shared = SharedTables(tables.release, members, holdout)
    compared = attempt("Attacks", partial(shared.compared, tables.schema, tables.aligned), checks)
    if compared is None:
        return {}, checks, []
    results = {}
    for attack in battery(tables.roles, compared.names, tables.schema, seed):
        kind = type(attack).__name__
        subject = "".join(f" of {name}" for name in getattr(attack, "sensitive", None) or ())
        if (result := attempt(kind, partial(shared.run, attack), checks, subject)) is not None:
            results[kind + subject] = result
            notes = tuple(note for note in result.notes if not isinstance(note, Aside))
            found = judge(kind, result, max_risk, (len(members), len(holdout)), is_fair=is_fair)
            checks.append(replace(found.about(subject), notes=notes))
    return results, checks, _not_tested(tables, compared.names)


def has_exact_copies(results: dict[str, RiskResult]) -> bool:
    """Whether released rows equal members where holdout rows never do, or clearly less often."""
    closest = next((r for r in results.values() if isinstance(r, ClosestRecordResult)), None)
    if closest is None or not closest.exact_copies:
        return False
    n_released, n_holdout = len(closest.release_distances), len(closest.holdout_distances)
    low, _ = difference_interval(
        Rate.seen(closest.exact_copies, n_released),
        Rate.seen(closest.holdout_exact_copies, n_holdout),
    )
    return bool(low > 0 or (not closest.holdout_exact_copies and n_holdout >= n_released))


def _not_tested(tables: AuditTables, compared: list[Hashable]) -> list[str]:
    """Say which attacks the `compared` columns do not allow."""
    n_known, lines = len(set(tables.roles.quasi_identifiers) & set(compared)), []
    if not n_known:
        lines.append("Attacks from a few known facts: the release has no named quasi-identifier.")
    elif n_known == len(compared):
        lines.append("Linking, and guessing other columns: every column is a quasi-identifier.")
    if unseen := [n for n in tables.roles.sensitive if n not in compared or len(compared) == 1]:
        lines.append(f"Guessing {unseen}, which the tables do not share beside other columns.")
    lines.append("Singling out by a description, which needs a very large holdout to judge.")
    if extra := [name for name in tables.release.columns if name not in tables.in_release.values()]:
        lines.append(f"The columns {extra}, which only the release has.")
    return lines
