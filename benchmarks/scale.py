"""``skpriv sanitize`` and then ``skpriv audit`` on large files, and the cost of importing skpriv.

Each command runs as a process of its own, so its time includes starting Python and its peak memory
is its own. Needs a POSIX system.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

_IMPORTS = {
    "`import skpriv`": "import skpriv",
    "and `BayNet`, `PrivBayes`, `MembershipInference`": (
        "from skpriv import BayNet, PrivBayes, MembershipInference"
    ),
    "and every public name": "from skpriv import *",
}
_TIMED_IMPORT = """
import time, pandas, sklearn
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""
_MAX_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def write_input(n_rows: int, folder: str) -> None:
    """Write 18 columns of simulated discharges, of which no row repeats, and their schema."""
    import numpy as np

    import skpriv

    table = skpriv.make_hospital_discharges(n_rows, random_state=0)
    schema = dict(skpriv.hospital_discharges_schema())
    rng = np.random.default_rng(0)
    for name in ("room_charges", "drug_charges", "uncovered_charges"):
        share = rng.beta(2, 5, n_rows) * (rng.random(n_rows) < 0.8)
        table[name], schema[name] = (
            (share * table["total_charges"]).round(2),
            schema["total_charges"],
        )
    for name, n_codes in {"quarter": 4, "weekday": 7, "ward": 20}.items():
        codes = [f"{code:02}" for code in range(n_codes)]
        table[name], schema[name] = rng.choice(codes, n_rows), skpriv.Categorical(codes)
    skpriv.write_table(table, Path(folder, "table.csv"))
    skpriv.Schema(schema).to_json(Path(folder, "schema.json"))


def run(command: str, folder: str) -> tuple[dict[str, Any], float, float]:
    """Return a command's JSON, its seconds, and its peak memory in GB."""
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "skpriv", *command.split(), "--json"]
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE) as process:
        result = json.loads(process.stdout.read())
        usage = os.wait4(process.pid, 0)[2]
    if "error" in result:
        raise RuntimeError(f"skpriv {command}: {result['error']}")
    return result, time.perf_counter() - start, usage.ru_maxrss * _MAX_RSS_UNIT / 1e9


def measure(n_rows: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        # On Linux a child's peak starts at its parent's, so this process must stay small.
        making = f"from benchmarks.scale import write_input; write_input({n_rows}, {folder!r})"
        subprocess.run([sys.executable, "-c", making], check=True, cwd=Path(__file__).parents[1])
        made, sanitize_seconds, sanitize_peak = run(
            "sanitize table.csv --method privbayes --epsilon 1 --schema schema.json --holdout 0.2 "
            "--target mortality_risk --quasi-identifiers age,sex,ethnicity,region --out r.csv",
            folder,
        )
        found, audit_seconds, audit_peak = run(
            "audit r.csv --members r-private/members.csv --holdout r-private/holdout.csv "
            "--report report.html",
            folder,
        )
    return {
        "rows x 18": f"{n_rows:,}",
        "sanitize, s": sanitize_seconds,
        "sanitize, GB": sanitize_peak,
        "audit, s": audit_seconds,
        "audit, GB": audit_peak,
        "guarantee": made["guarantee"]["claim"],
        "verdict": found["verdict"],
        "worst risk": found["risk"],
        "accuracy": found["utility"][0]["value"],
    }


def import_seconds(statement: str, repeats: int) -> float:
    command = [sys.executable, "-c", _TIMED_IMPORT.format(statement)]
    return median(float(subprocess.check_output(command)) for _ in range(repeats))


def main(quick: bool = False) -> None:
    small, large = map(measure, (1_000, 2_000) if quick else (100_000, 1_000_000))
    costs = [name for name in small if name.endswith((", s", ", GB"))]
    ratios = {"rows x 18": "ratio", **{name: large[name] / small[name] for name in costs}}
    imports = [
        {"after scikit-learn and pandas": name, "s": import_seconds(code, 1 if quick else 5)}
        for name, code in _IMPORTS.items()
    ]

    from benchmarks.common import markdown

    print("PrivBayes with OpenDP's noise, CSV in and out, a fifth of the rows held out.\n")
    print(markdown([small, large, ratios]), markdown(imports), sep="\n\n")


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
