"""Audit a table that is to be published, whatever made it."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from skpriv._utils.reseeding import fresh_seed
from skpriv._utils.validation import check_share, seed_of
from skpriv.audit.checks import Check, attempt
from skpriv.audit.release.columns import check_identifiers, check_k
from skpriv.audit.release.grouping import distribution_of
from skpriv.audit.release.risks import has_exact_copies, run_attacks
from skpriv.audit.release.suppression import group_kept, suppression_of
from skpriv.audit.release.tables import AuditTables, read_tables, sha256_of
from skpriv.audit.release.utility import likeness_scores, model_score
from skpriv.audit.result import AuditResult, Score
from skpriv.audit.screening import Distribution, Suppression
from skpriv.base.guarantee import Guarantee
from skpriv.base.scorer import RiskResult
from skpriv.compare.aligned import AlignedTables
from skpriv.compare.tracing import kept_shares, unchanged_columns
from skpriv.table.classes import class_numbers
from skpriv.table.roles import Roles

_NEVER_TESTED = (
    "Attackers who know more than these did, or who link the release with other releases.",
    "People with several rows: every figure is per row.",
    "Single people: risks are averages, and someone unusual may be at greater risk.",
)


def audit_release(
    release: Any,
    members: Any = None,
    holdout: Any = None,
    *,
    target: Hashable | None = None,
    quasi_identifiers: Any = None,
    sensitive: Any = None,
    schema: Any = None,
    hierarchies: Any = None,
    guarantee: Guarantee | None = None,
    max_risk: float = 0.1,
    random_state: Any = None,
) -> AuditResult:
    """Attack a release, measure its usefulness, and say whether it is within a risk limit.

    It passes only if every check ran, the holdout is a fair comparison, no identifier was copied,
    and the upper end of each attack's 95% interval is within `max_risk`.

    Parameters
    ----------
    release : table
        Synthetic or anonymized, by skpriv or by anything else.
    members : table, optional
        All the real rows that it was made from.
    holdout : table, optional
        Other real rows, set aside at random. Without both tables, privacy is not tested.
    target : column name, optional
        Adds a forest trained on the release and tested on real rows.
    quasi_identifiers, sensitive : list of column names, optional
        What an attacker knows of a person, and wants to learn. By default, the `guarantee`'s.
    schema : Schema, optional
        The kinds of the columns.
    hierarchies : mapping of column name to Hierarchy, optional
        Says what named labels in the release, such as "Europe", stand for.
    guarantee : Guarantee, optional
        What the sanitizer claimed. It is shown with its caveats, and its k is recounted.
    max_risk : float, default=0.1
    random_state : int, optional
        Fixes the attackers' draws. It is recorded nowhere.

    Returns
    -------
    AuditResult
        Its ``verdict`` is "pass", "leak", "inconclusive", "not tested" or "error".

    Examples
    --------
    >>> from skpriv import make_hospital_discharges
    >>> table = make_hospital_discharges(400, random_state=0)
    >>> members, holdout = table[:200], table[200:]
    >>> audit_release(members, members, holdout, random_state=0).verdict
    'leak'
    """
    max_risk, seed = check_share("max_risk", max_risk), seed_of(random_state)
    roles = Roles(target=target, quasi_identifiers=quasi_identifiers, sensitive=sensitive)
    if guarantee is not None:
        if not isinstance(guarantee, Guarantee):
            raise TypeError("guarantee must be a Guarantee, such as a sanitizer's guarantee_.")
        roles = roles.or_else(guarantee._roles)
    real = {"members": members, "holdout": holdout}
    return _Audit(
        read_tables(release, real, roles, schema, hierarchies), guarantee, max_risk, seed
    ).run()


class _Audit:
    """One run of the checks. Each step adds what it found, and what it could not look at."""

    def __init__(
        self,
        tables: AuditTables,
        guarantee: Guarantee | None,
        max_risk: float,
        seed: int | None,
    ) -> None:
        self.tables, self.guarantee, self.max_risk = tables, guarantee, max_risk
        self.rng = np.random.default_rng(seed)
        self.seed = fresh_seed(self.rng) if seed is None else seed
        self.aligned = tables.aligned or AlignedTables(())
        self.columns = self.aligned.without_identifiers().columns
        self.checks: list[Check] = []
        self.not_tested: list[str] = []
        self.share_kept: str | None = None

    def run(self) -> AuditResult:
        tables, checks = self.tables, self.checks
        copied = attempt("Identifiers", self._identifiers, checks) or []
        k = attempt("Smallest class", self._smallest_class, checks)
        attacks = self._attack()
        unchanged = attempt("Unchanged columns", self._unchanged, checks) or []
        suppression = attempt("Suppression", partial(self._suppression, unchanged), checks)
        distributions = attempt("Distributions", self._distributions, checks)
        utility = self._utility()
        return AuditResult(
            judged="table",
            max_risk=self.max_risk,
            checks=tuple(checks),
            n_rows={
                what: len(table)
                for what, table in {"release": tables.release, **tables.real}.items()
            },
            attacks=attacks,
            utility=tuple(utility),
            k=k,
            unchanged_columns=tuple(map(str, unchanged)),
            copied_identifiers=tuple(map(str, copied)),
            has_exact_copies=has_exact_copies(attacks),
            differences=self.aligned.differences,
            share_kept=self.share_kept,
            suppression=tuple(suppression or ()),
            distributions=tuple(distributions or ()),
            guarantee=self.guarantee,
            not_tested=(*self.not_tested, *_NEVER_TESTED),
            release_sha256=sha256_of(tables.release),
            settings={
                "target": None if tables.roles.target is None else str(tables.roles.target),
                "quasi_identifiers": [str(name) for name in tables.roles.quasi_identifiers],
                "sensitive": [str(name) for name in tables.roles.sensitive],
            },
        )

    def _identifiers(self) -> list[Hashable]:
        check, copied = check_identifiers(self.tables)
        self.checks += [check] if check else []
        return copied

    def _smallest_class(self) -> int | None:
        tables, claim = self.tables, self.guarantee
        if claim is not None and claim.k is not None:
            self.checks.append(check_k(tables, claim))
        if claim is not None and (claim.epsilon, claim.l, claim.t) != (None, None, None):
            what = "epsilon" if claim.epsilon is not None else "l or t"
            self.not_tested.append(f"The guarantee's {what}: it is shown as it was given.")
        names = [
            tables.in_release[n] for n in tables.roles.quasi_identifiers if n in tables.in_release
        ]
        if not names:
            self.not_tested.append("Class sizes (k): no quasi-identifiers were named.")
            return None
        return int(np.bincount(class_numbers(tables.release, names)).min())

    def _attack(self) -> dict[str, RiskResult]:
        if lacking := [what for what in ("members", "holdout") if what not in self.tables.real]:
            needed = " and the ".join(lacking)
            reason = f"privacy not tested, as they need the {needed}."
            self.checks.append(Check("Attacks", "not tested", reason))
            self.not_tested.insert(0, f"Privacy: the attacks need the {needed}.")
            return {}
        results, checks, not_tested = run_attacks(self.tables, self.max_risk, self.seed)
        self.checks += checks
        self.not_tested += not_tested
        return results

    def _unchanged(self) -> list[Hashable]:
        if "members" not in self.tables.real:
            self.not_tested.append(
                "Copied identifiers, unchanged columns and who was removed: they need the members."
            )
            return []
        return unchanged_columns(self.columns, is_anonymized=self._is_anonymized)

    @property
    def _is_anonymized(self) -> bool:
        has_k = self.guarantee is not None and self.guarantee.k is not None
        return has_k or any(column.is_generalised for column in self.columns)

    def _suppression(self, unchanged: list[Hashable]) -> list[Suppression]:
        tables = self.tables
        is_smaller = len(tables.release) < len(tables.real.get("members", ()))
        if not (is_smaller and (unchanged or self._is_anonymized)):
            return []
        n_members = len(tables.first)
        self.share_kept = group_kept("", n_members, len(tables.release), n_members).words
        traced = [c for c in self.columns if c.is_generalised or c.name in unchanged]
        kept = kept_shares(traced) if traced else None
        if kept is None:
            self.not_tested.append("Who was removed: released rows cannot be traced to members.")
            return []
        named = [*tables.roles.quasi_identifiers, *tables.roles.sensitive, tables.roles.target]
        shown = [c for c in self.columns if not tables.roles.quasi_identifiers or c.name in named]
        found = (suppression_of(column.name, tables.groups(column), kept) for column in shown)
        return [column for column in found if column]

    def _distributions(self) -> list[Distribution]:
        columns = [column for column in self.columns if not column.is_identifier]
        found = (distribution_of(column.name, self.tables.groups(column)) for column in columns)
        return [distribution for distribution in found if distribution]

    def _utility(self) -> list[Score]:
        tables, rng = self.tables, self.rng
        if not tables.real:
            self.not_tested.append("Usefulness: it needs real rows to compare with.")
            return []
        real = list(tables.real.values())
        job = partial(likeness_scores, tables.release, real, tables.schema, len(self.columns), rng)
        scores = attempt("Similarity", job, self.checks) or []
        if tables.roles.target is None:
            self.not_tested.append("A model trained on the release: no target was named.")
            return scores
        train = partial(model_score, self.aligned, tables.roles.target, list(tables.real), rng)
        score = attempt("Model trained on the release", train, self.checks)
        return [score, *scores] if score else scores
