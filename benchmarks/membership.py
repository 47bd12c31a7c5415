"""`MembershipInference` beside TensorFlow Privacy, on a forest's predictions for Texas rows.

With ``--back-ends``, in the tensorflow-privacy extra's environment, compare the two back ends.
"""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import DATA, markdown, timed
from benchmarks.environments import run_peer
from skpriv import MembershipInference, MembershipResult

FIXTURE = DATA / "tfp_parity.npz"


def predictions(members: str = "train") -> list[np.ndarray]:
    """Return the arguments of `evaluate_predictions`. The "null" members were not trained on."""
    saved = np.load(FIXTURE)
    return [saved[f"{part}_{side}"] for side in (members, "test") for part in ("probs", "labels")]


def our_figures(attackers: str, repeats: int) -> dict[str, float]:
    attack, given = MembershipInference(attackers), predictions()
    with threadpool_limits(1):
        seconds, result = timed(lambda: attack.evaluate_predictions(*given), repeats)
    return {
        "auc": result.auc,
        "max_advantage": result.max_advantage,
        "advantage": result.advantage,
        "seconds": seconds,
    }


def row(name: str, figures: dict[str, float], reference: dict[str, float]) -> dict[str, Any]:
    return {
        "attack": name,
        "AUC": f"{figures['auc']:.6f}",
        "max_advantage": figures["max_advantage"],
        "unbiased advantage": figures.get("advantage"),
        "seconds": figures["seconds"],
        "share of TensorFlow Privacy's time": figures["seconds"] / reference["seconds"],
    }


def main(quick: bool = False) -> None:
    kind = "LOGISTIC_REGRESSION" if quick else "RANDOM_FOREST"
    peer = run_peer("tfp", "tfp_attacks", FIXTURE, "THRESHOLD_ATTACK", kind)
    threshold, trained, repeats = peer["THRESHOLD_ATTACK"], peer[kind], 1 if quick else 5
    rows = [
        row("TensorFlow Privacy, threshold", threshold, threshold),
        row('skpriv, "loss"', our_figures("loss", repeats), threshold),
        row(f"TensorFlow Privacy, {kind.lower().replace('_', ' ')}", trained, trained),
        row("skpriv, default", our_figures("auto", repeats), trained),
    ]
    print("1,000 members and 1,000 non-members, one thread.\n")
    print(markdown(rows))


def compare_back_ends() -> None:
    def both(figure: str, results: list[MembershipResult], digits: int) -> str:
        return " / ".join(f"{getattr(result, figure):.{digits}f}" for result in results)

    rows = []
    cases = [(name, "train") for name in ("loss", "entropy", "logistic", "knn", "auto")]
    for attackers, members in [*cases, ("auto", "null")]:
        results = [
            MembershipInference(attackers, backend=backend).evaluate_predictions(
                *predictions(members)
            )
            for backend in ("skpriv", "tensorflow-privacy")
        ]
        rows.append(
            {
                "attackers": attackers + (", no member" if members == "null" else ""),
                "AUC": both("auc", results, 6),
                "max_advantage": both("max_advantage", results, 3),
                "advantage": both("advantage", results, 3),
            }
        )
    print("Each cell: skpriv / tensorflow-privacy.\n")
    print(markdown(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="time their logistic attack instead")
    parser.add_argument("--back-ends", action="store_true")
    arguments = parser.parse_args()
    if arguments.back_ends:
        compare_back_ends()
    else:
        main(arguments.quick)
