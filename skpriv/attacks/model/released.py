"""An anonymizer's suppressed people are safe, and must not dilute the risk of the others."""

from __future__ import annotations

from dataclasses import replace

from skpriv.attacks.membership_result import MembershipResult


def beside_released(result: MembershipResult, released: MembershipResult) -> MembershipResult:
    """Attach the same attack on only the `released` people, and keep the higher risk."""
    higher = max(result, released, key=lambda candidate: candidate.risk)
    note = (
        f"Risk {released.risk:.3f} for the people released, {result.risk:.3f} on average with "
        "those suppressed."
    )
    notes = (*higher.notes, note)
    return replace(
        result, risk=higher.risk, interval=higher.interval, released=released, notes=notes
    )
