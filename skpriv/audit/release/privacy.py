"""The checks that decide whether a release is private, for an audit and a sweep alike."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np

from skpriv.audit.checks import Check
from skpriv.audit.release.columns import check_coverage, check_identifiers
from skpriv.audit.release.contents import COPIES, RARE_VALUES, check_copies, check_rare_values
from skpriv.audit.release.findings import Findings
from skpriv.audit.release.refits import Refitting, check_refits
from skpriv.audit.release.risks import run_attacks
from skpriv.audit.release.tables import AuditTables
from skpriv.base.scorer import ReleaseAttack


def check_contents(tables: AuditTables, found: Findings, seed: int) -> list[Hashable]:
    """Look for real people in the file itself. Return the identifiers that it copies."""
    check, copied = found.attempt("Identifiers", partial(check_identifiers, tables)) or (None, [])
    found.checks += filter(None, [check])
    if "members" in tables.real:
        found.attempt(COPIES, partial(check_copies, tables, found, np.random.default_rng(seed)))
        found.attempt(RARE_VALUES, partial(check_rare_values, tables, found))
        found.checks += filter(None, [check_coverage(tables)])
    return copied


def check_attacks(
    tables: AuditTables,
    refitting: Refitting | None,
    chosen: Sequence[ReleaseAttack] | None,
    found: Findings,
    seed: int,
) -> None:
    """Run the refits and the attacks with a holdout, or say why neither can."""
    has_holdout = {"members", "holdout"} <= tables.real.keys()
    if refitting is not None:
        rng = np.random.default_rng([seed, 1])
        check_refits(tables, refitting, found, rng)
    if has_holdout:
        run_attacks(tables, chosen, found, seed)
    if refitting is None and has_holdout:
        found.not_tested.append(
            "An attacker who knows the method, and each person's own risk: they need refits."
        )
    elif refitting is not None and not has_holdout:
        found.not_tested.append("The attacks that compare with a holdout: none was given.")
    elif refitting is None:
        needed = "a holdout or the sanitizer"
        needed = needed if "members" in tables.real else f"the members, and {needed}"
        found.checks.append(
            Check("Attacks", "not tested", f"privacy not tested, as they need {needed}.")
        )
        found.not_tested.insert(0, f"Privacy: the attacks need {needed}.")
