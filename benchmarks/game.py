"""The privacy game, the audit of epsilon, and membership inference with shadow models."""

from __future__ import annotations

import sys
import warnings
from functools import partial
from typing import Any

import numpy as np

from benchmarks.broken import BoundsFromData, NoNoiseOnEmptyCells, TooLittleNoise
from benchmarks.common import forest, markdown, split, texas, timed
from skpriv import (
    BayNet,
    LikelihoodRatioAttack,
    MembershipInference,
    PrivacyGame,
    PrivacyLeakWarning,
    PrivBayes,
    audit_epsilon,
)

TEXAS_TARGETS = [26241, 31432, 27428, 29265, 14086]
# The study's keeps rare categories, which is how one target stands out.
STUDY_BAYNET = BayNet(25, min_category_count=1)


def findings(quick: bool) -> list[dict[str, Any]]:
    """Play the game on the five Texas targets with summary features, as the study does."""
    uncapped, capped = texas(cap=False), texas()
    small = {"seed_size": 100, "n_shadow_fits": 2, "n_test_fits": 7, "n_releases": 2}
    private = PrivBayes(epsilon=1, schema=uncapped.schema)
    # The first target stands out by a rare type of admission, which no cap hides.
    admission = capped.frame["TYPE_OF_ADMISSION"]
    is_rare = admission.map(admission.value_counts(normalize=True)) < 0.001
    merged = capped.frame.assign(TYPE_OF_ADMISSION=admission.mask(is_rare, admission.mode()[0]))
    settings = [
        ("BayNet", STUDY_BAYNET, uncapped.frame, "none"),
        ("BayNet, another outlier", STUDY_BAYNET, uncapped.frame, "outlier"),
        ("BayNet, capped", STUDY_BAYNET, capped.frame, "none"),
        ("BayNet, capped, rare admission types merged", STUDY_BAYNET, merged, "none"),
        (f"PrivBayes, epsilon 1 (bound {np.tanh(1 / 2):.2f})", private, uncapped.frame, "none"),
    ]
    rows = []
    for name, sanitizer, table, nonmember in settings[: 1 if quick else None]:
        game = PrivacyGame(
            "summary", nonmember=nonmember, n_jobs=1 if quick else -1, **(small if quick else {})
        )
        result = game.evaluate(sanitizer, table, TEXAS_TARGETS[-1 if quick else 0 :])
        rates = {
            f"{target}: TPR / FPR": f"{row.tpr:.2f} / {row.fpr:.2f}"
            for target, row in result.per_target.iterrows()
        }
        risk = "{:.2f} ({:.2f} to {:.2f})".format(result.risk, *result.interval)
        rows.append({"method": name, **rates, "found": result.outlier_count, "risk": risk})
    return rows


def one_target(quick: bool) -> list[dict[str, Any]]:
    """Time the default game, with all four attackers, beside one fit of the study's forest."""
    data = texas(cap=False)
    game = (
        PrivacyGame(seed_size=100, n_shadow_fits=2, n_test_fits=8, n_releases=2)
        if quick
        else PrivacyGame()
    )
    seconds, result = timed(partial(game.evaluate, STUDY_BAYNET, data.frame, TEXAS_TARGETS[-1:]))
    fit, _ = timed(partial(forest().fit, data.X[:1000], data.y[:1000]))
    return [{"one target, s": seconds, "in forest fits": seconds / fit, "risk": result.risk}]


def audits(quick: bool) -> list[dict[str, Any]]:
    rows = []
    kinds = TooLittleNoise, BoundsFromData, NoNoiseOnEmptyCells, PrivBayes
    for kind in kinds[: 1 if quick else None]:
        result = audit_epsilon(
            kind(epsilon=1), n_fits=30 if quick else 200, n_jobs=1 if quick else -1, random_state=0
        )
        rows.append(
            {
                "claims epsilon 1": kind.__name__,
                "epsilon is at least": result.epsilon_lower_bound,
                "ceiling": result.ceiling,
                "refuted": result.refuted,
            }
        )
    return rows


def shadow_attacks(quick: bool) -> list[dict[str, Any]]:
    """Attack a forest that was trained on raw rows."""
    data, n_rows = texas(), 200 if quick else 1000
    members, others = (
        (rows.drop(columns=data.target), rows[data.target])
        for rows in split(data.frame, 0, n_rows, n_rows)
    )
    model, n_shadows = forest().fit(*members), 4 if quick else 16
    attacks = {
        "MembershipInference": MembershipInference(),
        "LiRA": LikelihoodRatioAttack("lira", n_shadows=n_shadows),
        "RMIA": LikelihoodRatioAttack("rmia", n_shadows=n_shadows),
    }
    results = {name: attack.evaluate(model, *members, *others) for name, attack in attacks.items()}
    return [
        {"attack": name, "TPR at 1% FPR": r.tpr_at_fpr(0.01), "AUC": r.auc, "risk": r.risk}
        for name, r in results.items()
    ]


def main(quick: bool = False) -> None:
    with warnings.catch_warnings():
        # The uncapped targets are out of range on purpose.
        warnings.simplefilter("ignore", PrivacyLeakWarning)
        for table in (findings, one_target, audits, shadow_attacks):
            print(markdown(table(quick)), end="\n\n", flush=True)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
