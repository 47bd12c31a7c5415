"""Where the default sweep on Texas spends its time."""

from __future__ import annotations

import argparse
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from typing import Any
from unittest.mock import patch

from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import markdown, texas, timed
from skpriv import MembershipInference, PrivacyLeakWarning, Sanitizer, sweep
from skpriv.attacks.table.base import SharedTables
from skpriv.compare.comparison import Comparison
from skpriv.metrics.scorer import _ReleaseScorer

PARTS = {
    "fitting the model": (RandomForestClassifier, "fit"),
    "attacks on the table": (SharedTables, "run"),
    "attackers of the model": (MembershipInference, "_attack"),
    "the model's predictions": (RandomForestClassifier, "predict_proba"),
    "sanitizing": (Sanitizer, "sanitize"),
    "aligning tables for the attacks": (Comparison, "__init__"),
    "utility metrics": (_ReleaseScorer, "__call__"),
}
N_ESSENTIAL = 3


def profile(**options: Any) -> list[dict[str, Any]]:
    data, seconds, inner = texas(cap=False), Counter[str](), [0.0]

    def clocked(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def run(*arguments: Any, **keywords: Any) -> Any:
            inner.append(0.0)
            elapsed, result = timed(lambda: method(*arguments, **keywords))
            seconds[name] += elapsed - inner.pop()
            inner[-1] += elapsed
            return result

        return run

    def run_sweep(**sizes: Any) -> Any:
        roles = {"quasi_identifiers": data.quasi_identifiers, "random_state": 0}
        return sweep(data.frame, data.target, **roles, **sizes)

    # Imports and compiled loops are loaded once, whatever the size of a sweep.
    run_sweep(max_rows=600, cv=2, methods=["indhist", ("mondrian", {"k": [5]})])
    with ExitStack() as patches:
        for name, (owner, method) in PARTS.items():
            patches.enter_context(
                patch.object(owner, method, clocked(name, getattr(owner, method)))
            )
        total = timed(lambda: run_sweep(**options))[0]
    rows = {name: seconds[name] for name in PARTS}
    rows["trial audits, encoding, and the search itself"] = total - seconds.total()
    rows["**all outside the first three**"] = total - sum(list(rows.values())[:N_ESSENTIAL])
    return [{"part": name, "seconds": s, "share": s / total} for name, s in rows.items()]


def main(quick: bool = False) -> None:
    warnings.simplefilter("ignore", PrivacyLeakWarning)
    print(markdown(profile(max_rows=600, methods=["baynet"]) if quick else profile()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    main(parser.parse_args().quick)
