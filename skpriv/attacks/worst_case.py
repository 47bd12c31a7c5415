"""The highest risk of several attacks, and the battery that a table is judged by."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from skpriv._stats.excess import Estimate, highest
from skpriv._utils.plotting import literal
from skpriv.attacks.table.attribute_inference import AttributeInference
from skpriv.attacks.table.base import SharedTables, TableAttack
from skpriv.attacks.table.closest_record import DistanceToClosestRecord
from skpriv.attacks.table.density import DensityDisclosure
from skpriv.attacks.table.density_ratio import DensityRatioAttack
from skpriv.attacks.table.linkability import Linkability
from skpriv.attacks.table.presence import PresenceDisclosure
from skpriv.attacks.table.rare_values import RareValueMatch
from skpriv.base.locate import Located, find_sanitizer
from skpriv.base.scorer import Attack, ReleaseAttack, RiskResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def release_attacks(
    quasi_identifiers: Any = None,
    sensitive: Any = None,
    schema: Any = None,
    random_state: Any = None,
) -> list[ReleaseAttack]:
    """Return the attacks that sweeps and audits judge a table by.

    Each risk is an excess over people who were never in the table, on the scale of a share of
    people, so one limit serves all. `SinglingOut` needs a far larger holdout for a narrow
    interval, and `QuasiIdentifierMatch` has a limit of its own, so add those where you want them.

    Parameters
    ----------
    quasi_identifiers : list of column names, optional
        If given, `AttributeInference` and `Linkability` are added, for an attacker who knows them.
        The other attackers know every column.
    sensitive : column name or list of them, optional
        Each gets an `AttributeInference` of its own, so that the others cannot dilute its risk.
    schema : Schema, optional
    random_state : int, optional
        By default the attacks' own fixed seed, so that the same tables get the same verdict.

    Examples
    --------
    >>> [type(attack).__name__ for attack in release_attacks()]
    ['DistanceToClosestRecord', 'PresenceDisclosure', 'DensityDisclosure', 'DensityRatioAttack',
     'RareValueMatch']
    """
    shared = {"schema": schema, "random_state": 0 if random_state is None else random_state}
    attacks: list[ReleaseAttack] = [
        DistanceToClosestRecord(**shared),
        PresenceDisclosure(**shared),
        DensityDisclosure(**shared),
        DensityRatioAttack(**shared),
        RareValueMatch(**shared),
    ]
    known, secrets = _listed(quasi_identifiers) or None, _listed(sensitive)
    if known:
        attacks.append(Linkability(known, relative=False, **shared))
        attacks.append(AttributeInference(known, relative=False, **shared))
    return attacks + [AttributeInference(known, [s], relative=False, **shared) for s in secrets]


def _listed(names: Any) -> list[Any]:
    if names is None:
        return []
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WorstCaseResult(RiskResult):
    """What `WorstCase` found. It has `judged` from the worst attack.

    Attributes
    ----------
    results : tuple of RiskResult
        Each attack's own, in the order given.
    worst : RiskResult
        The one with the highest risk.
    """

    results: tuple[RiskResult, ...]
    worst: RiskResult

    def _draw(self, ax: Axes) -> None:
        for row, result in enumerate(self.results):
            low, high = result.interval
            ax.errorbar(
                result.risk,
                row,
                xerr=[[result.risk - low], [high - result.risk]],
                fmt="o",
                color="C3" if result is self.worst else "C0",
            )
        labels = [literal(result.attack) for result in self.results]
        ax.set_yticks(np.arange(len(labels)), labels)
        ax.set(xlim=(-0.02, 1.02), ylim=(len(labels) - 0.5, -0.5), xlabel="Risk, with 95% interval")


class WorstCase(ReleaseAttack):
    """Runs several attacks, and reports the highest risk.

    Of many attacks one is high by luck, so the interval's lower end is moved down to allow for
    their number. The risk itself is left at the highest, which errs towards caution. If any attack
    fails, this raises. Attacks on one release share the work of aligning and searching it.

    Parameters
    ----------
    attacks : list of attacks, optional
        By default `release_attacks`, which a scorer gives the sanitizer's quasi-identifiers.
        As a scorer it takes attacks on the model too.

    Examples
    --------
    >>> from skpriv import make_hospital_discharges
    >>> members, holdout, fresh = (make_hospital_discharges(500, random_state=i) for i in range(3))
    >>> WorstCase().evaluate(members, members, holdout).risk > 0.95
    True
    >>> WorstCase().evaluate(fresh, members, holdout).interval[0]
    0.0
    """

    def __init__(self, attacks: Any = None) -> None:
        self.attacks = attacks

    @property
    def judges(self) -> Any:  # type: ignore[override]
        """What is attacked: the table if any of the attacks is on it, else the model."""
        kinds = [attack.judges for attack in self._attacks()]
        return "table" if "table" in kinds else kinds[0]

    def evaluate(self, release: Any, members: Any, holdout: Any) -> WorstCaseResult:
        """Attack `release`, made from `members`. `holdout` holds other rows like them."""
        attacks = self._attacks()
        if others := [attack for attack in attacks if not isinstance(attack, ReleaseAttack)]:
            raise ValueError(
                f"{others} attack a model, not a table. Call this WorstCase as a scorer, with a "
                "fitted estimator, or leave them out."
            )
        tables = SharedTables(release, members, holdout)
        return self._combine([tables.run(attack) for attack in attacks])

    def evaluate_estimator(self, estimator: Any, X: Any, y: Any = None) -> WorstCaseResult:
        """Return the whole result behind the score, for held-out rows `X` and `y`."""
        return self._evaluate_located(find_sanitizer(estimator), X, y, estimator)

    def _evaluate_located(
        self, found: Located, X: Any, y: Any, estimator: Any = None
    ) -> WorstCaseResult:
        attacks = self._attacks()
        if any(isinstance(attack, TableAttack) for attack in attacks):
            tables = SharedTables.of(found, X, y)
        if self.attacks is None and len(tables.compared(found.sanitizer.schema).names) > 1:
            attacks = release_attacks(getattr(found.sanitizer, "quasi_identifiers_", None))
        results = []
        for attack in attacks:
            if isinstance(attack, TableAttack):
                results.append(tables.run(attack._informed_by(found)))
            elif estimator is None:
                results.append(attack._evaluate_located(found, X, y))
            else:
                results.append(attack.evaluate_estimator(estimator, X, y))
        return self._combine(results)

    def _attacks(self) -> list[Any]:
        if self.attacks is None:
            return release_attacks()
        attacks = list(self.attacks) if isinstance(self.attacks, list | tuple) else []
        if not attacks or not all(isinstance(attack, Attack) for attack in attacks):
            raise ValueError(
                "attacks must be a list of at least one attack, such as [PresenceDisclosure()], "
                f"not {self.attacks!r}."
            )
        return attacks

    def _combine(self, results: list[RiskResult]) -> WorstCaseResult:
        worst = max(results, key=lambda result: result.risk)
        notes = dict.fromkeys(note for result in results for note in result.notes)
        return WorstCaseResult(
            attack=type(self).__name__,
            judged=worst.judged,
            **highest([Estimate(result.risk, result.interval) for result in results])._asdict(),
            results=tuple(results),
            worst=worst,
            notes=tuple(notes),
        )
