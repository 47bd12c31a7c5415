"""Make the study's Table 1 and its figures, and compare the strongest rivals.

Each measurement is kept in the output folder, so a run that was stopped goes on where it was.
"""

from __future__ import annotations

import argparse
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from benchmarks.study import figures, tables
from benchmarks.study.protocol import (
    NEURAL,
    RIVAL_SETTINGS,
    STUDY_SETTINGS,
    TABLES,
    label,
    measure,
)
from skpriv._utils.files import write_text

Task = tuple[str, dict[str, Any]]

_REPEATS = {"full": 5, "quick": 1}
_SLOW_REPEATS = {"full": 3, "quick": 1}
_QUICK_GAME = {"n_shadow_fits": 2, "n_test_fits": 10, "n_releases": 2, "seed_size": 300}
# To keep the run under an hour. Each but the slow TabDDPM has a stronger relative that is run.
_SMALL_ONLY = ("Datafly", "LocalSuppressor", "PrivBayes", "TabDDPM")
_FIGURE_1 = [
    ("Unsanitized", {}),
    ("NHSSanitizer", {"k": 10}),
    ("IndHist", {}),
    ("BayNet", {}),
    ("PrivBayes", {"epsilon": 1}),
]


def plan(mode: str, neural_games: bool) -> Iterator[Task]:
    is_quick = mode == "quick"
    sizes = _QUICK_GAME if is_quick else {}
    for method, params in STUDY_SETTINGS[:1] + STUDY_SETTINGS[2::4] if is_quick else STUDY_SETTINGS:
        is_neural = method in NEURAL
        setting = {"method": method, "params": params}
        if neural_games or not is_neural:
            yield "game", {**setting, "prepared": True, "nonmember": "outlier", **sizes}
        if is_quick and is_neural:
            setting["params"] = {**params, "n_updates": 20}
        for table in TABLES:
            for seed in range((_SLOW_REPEATS if is_neural else _REPEATS)[mode]):
                yield "study", {**setting, "table": table, "seed": seed}
    for nonmember in ("none", "outlier"):
        setting = {"method": "BayNet", "params": {"n_bins": 25}}
        yield "game", {**setting, "prepared": False, "nonmember": nonmember, **sizes}
    for method, params in _FIGURE_1:
        for seed in range(_REPEATS[mode]):
            yield "charges", {"method": method, "params": params, "seed": seed}
    for method, params in RIVAL_SETTINGS[::3] if is_quick else RIVAL_SETTINGS:
        for table in TABLES:
            for n_seed in [1000] if is_quick or method in _SMALL_ONLY else [1000, None]:
                setting = {"method": method, "params": params, "table": table, "n_seed": n_seed}
                for seed in range((_REPEATS if n_seed else _SLOW_REPEATS)[mode]):
                    yield "rival", {**setting, "seed": seed}


def run(task: Task, folder: Path) -> dict[str, Any]:
    kind, arguments = task
    digest = hashlib.sha256(json.dumps(task, sort_keys=True).encode()).hexdigest()[:16]
    path = folder / f"{kind}-{arguments['method']}-{digest}.json"
    if not path.exists():
        write_text(json.dumps(measure(kind, arguments)), path)
    described = {"kind": kind, **arguments, "setting": label(arguments["params"])}
    return {**described, **json.loads(path.read_text())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few settings, once each")
    parser.add_argument("--neural-games", action="store_true", help="takes several hours more")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--out", type=Path, default=Path("benchmarks/runs/study"))
    options = parser.parse_args()
    mode = "quick" if options.quick else "full"
    kept = options.out / "measurements"
    kept.mkdir(parents=True, exist_ok=True)

    tasks = list(plan(mode, options.neural_games))
    done = Parallel(options.jobs, return_as="generator")(delayed(run)(t, kept) for t in tasks)
    results = pd.DataFrame(tqdm(done, total=len(tasks), mininterval=5)).drop(columns="params")
    results.to_csv(options.out / "results.csv", index=False)
    by_kind = {kind: rows.dropna(axis=1, how="all") for kind, rows in results.groupby("kind")}
    figures.draw_all(by_kind, options.out)
    text = tables.describe(by_kind, _REPEATS[mode], _SLOW_REPEATS[mode])
    write_text(text, options.out / "tables.md")
    print(text)


if __name__ == "__main__":
    main()
