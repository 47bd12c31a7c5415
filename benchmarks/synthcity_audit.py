"""Audit synthcity's PrivBayes and ours at epsilon 1. Needs the synthcity extra's environment."""

from __future__ import annotations

import argparse

from benchmarks.common import markdown
from skpriv import PrivBayes, SynthcitySynthesizer, audit_epsilon

# synthcity's search for parents makes ten clusters of the rows.
N_ROWS = 12


def main(quick: bool = False) -> None:
    sanitizers = {
        # With K=2 it fails on the audit's table of one column. When strict, it drops repeated
        # rows from a sample, which takes long on tiny tables.
        "synthcity": SynthcitySynthesizer(
            "privbayes", epsilon=1.0, K=1, strict=False, min_category_count=1
        ),
        "skpriv": PrivBayes(epsilon=1, degree=1),
    }
    n_fits, rows, tests = 30 if quick else 200, [], []
    for name, sanitizer in sanitizers.items():
        result = audit_epsilon(sanitizer, epsilon=1, n_fits=n_fits, n_rows=N_ROWS, random_state=0)
        rows.append(
            {
                "PrivBayes": name,
                "claimed epsilon": 1,
                "lower bound": f"{result.epsilon_lower_bound:.2f}",
                "ceiling": f"{result.ceiling:.2f}",
                "TPR": result.tpr,
                "FPR": result.fpr,
                "verdict": "refuted" if result.refuted else "not refuted",
            }
        )
        tests.append(f"- {name}: {result.test}")
    print(f"{n_fits} fits on each of two tables of {N_ROWS} rows, 95% confidence.\n")
    print(markdown(rows), "", *tests, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="30 fits on each table, not 200")
    main(parser.parse_args().quick)
