"""Our PrivBayes beside synthcity's, at epsilon 1 and two parents, on 1,000 capped Texas rows."""

from __future__ import annotations

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common import markdown, quality, split, texas, timed
from benchmarks.environments import run_peer
from skpriv import PrivBayes

DEGREE = 2
AMOUNT = "TOTAL_CHARGES"


def synthcity_release(members: pd.DataFrame) -> tuple[float, pd.DataFrame]:
    codes = [name for name, dtype in members.dtypes.items() if dtype.kind == "O"]
    with tempfile.TemporaryDirectory() as folder:
        members.to_csv(Path(folder, "members.csv"), index=False)
        seconds = run_peer("synthcity", "synthcity_bayes", folder, DEGREE, *codes)["seconds"]
        release = pd.read_csv(Path(folder, "release.csv"), dtype=dict.fromkeys(codes, str))
    return seconds, release[members.columns].astype(members.dtypes)


def real_amounts(release: pd.DataFrame, members: pd.DataFrame) -> float:
    """Return the share of released amounts, the bounds aside, that are a member's to the cent."""
    real = members[AMOUNT]
    inside = release[AMOUNT][release[AMOUNT].between(real.min(), real.max(), inclusive="neither")]
    return float(inside.round(2).isin(real.round(2)).mean())


def main(quick: bool = False) -> None:
    data = texas()
    table = data.frame[[AMOUNT, "PAT_AGE", "SEX_CODE", data.target]] if quick else data.frame
    members, test = split(table, 0, *((200, 200) if quick else ()))
    peer_seconds, peer_release = synthcity_release(members)

    def row(name: str, runs: list[tuple[float, pd.DataFrame]]) -> dict[str, Any]:
        figures = pd.DataFrame(
            {
                **quality(release, members, test, data.target),
                "amounts that are a member's": real_amounts(release, members),
            }
            for _, release in runs
        )
        seconds = float(pd.Series([seconds for seconds, _ in runs]).median())
        speed = {"seconds": seconds, "times faster": peer_seconds / seconds}
        return {"PrivBayes": name, "runs": len(runs), **speed, **figures.mean().to_dict()}

    rows, n_runs = [row("synthcity", [(peer_seconds, peer_release)])], 1 if quick else 5
    for name, seeds in (("seeded", range(n_runs)), ("OpenDP's noise", [None] * n_runs)):
        sanitizers = [
            PrivBayes(1, degree=DEGREE, schema=data.schema, random_state=s) for s in seeds
        ]
        with threadpool_limits(1):
            runs = [timed(partial(sanitizer.sanitize, members)) for sanitizer in sanitizers]
        rows.append(row(f"skpriv, {name}", runs))
    print(
        "Fit and sample on one thread. synthcity reads its domain from the rows; ours is given.\n"
    )
    print(markdown(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="200 rows and four columns")
    main(parser.parse_args().quick)
