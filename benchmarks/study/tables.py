"""Our figures as Markdown, beside the study's."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import skpriv
from benchmarks.common import markdown
from benchmarks.study.protocol import STUDY_SETTINGS, label

MAX_RISK = 0.1

# The study's Table 1, in the order of STUDY_SETTINGS after the raw table.
_PUBLISHED = {
    "similarity": [97, 95, 94, 90, 92, 97, 97, 97, 60, 67, 82, 85, 71, 80, 88, 88, 73, 71, 70, 70],
    "accuracy": [68, 65, 65, 64, 72, 72, 72, 72, 23, 46, 65, 66, 51, 59, 63, 63, 63, 63, 63, 63],
    "advantage": [81, 78, 76, 73, 65, 67, 70, 71, 75, 76, 81, 81, 52, 63, 67, 67, 52, 50, 51, 51],
}
_PUBLISHED_COUNTS = [4, 3, 3, 2] + [0] * 16


def half_width(values: pd.Series) -> float:
    """Return half the 95% interval of a mean over repeats."""
    n = values.count()
    return float(stats.t.ppf(0.975, n - 1) * values.sem()) if n > 1 else 0.0


def _with_interval(values: pd.Series) -> str:
    return f"{values.mean():.3f} ± {half_width(values):.3f}"


def _table_1(study: pd.DataFrame, games: pd.DataFrame) -> str:
    places = {(m, label(params)): i for i, (m, params) in enumerate(STUDY_SETTINGS[1:])}
    counts = games[games["prepared"].eq(True)].set_index(["method", "setting"])
    rows = []
    for key, runs in study[study["table"] == "texas"].groupby(["method", "setting"], sort=False):
        place, ours = places.get(key), runs.mean(numeric_only=True)
        theirs = {
            n: "-" if place is None else f"{v[place] / 100:.2f}" for n, v in _PUBLISHED.items()
        }
        found = "not run"
        if key in counts.index:
            found = f"{counts['count'][key]:.0f} ({counts['count_with_match'][key]:.0f})"
        rows.append(
            {
                "method": " ".join(key),
                "similarity: study, ours": f"{theirs['similarity']}, {ours['similarity']:.3f}",
                "accuracy: study, ours": f"{theirs['accuracy']}, {ours['accuracy']:.3f}",
                "advantage: study": theirs["advantage"],
                "ours, released rows": f"{ours['released_advantage']:.2f}",
                "ours, seed rows": f"{ours['seed_advantage']:.2f}",
                "outliers: study": "-" if place is None else _PUBLISHED_COUNTS[place],
                "ours (with match)": found,
            }
        )
    return markdown(rows)


def family(method: str) -> str:
    kind = getattr(skpriv, method)
    if issubclass(kind, skpriv.Anonymizer):
        return "anonymizer"
    return "synthesizer" if issubclass(kind, skpriv.Synthesizer) else "raw"


def with_sizes(rivals: pd.DataFrame) -> pd.DataFrame:
    return rivals.assign(
        rows=np.where(rivals["n_seed"].isna(), "full size", "1,000 rows"),
        name=(rivals["method"] + " " + rivals["setting"]).str.strip(),
        family=rivals["method"].map(family),
    )


def _winners(rivals: pd.DataFrame) -> str:
    """Give each family's most accurate setting: within the risk limit if any is, and at all."""
    rows: list[dict[str, Any]] = []
    for (table, size, kind), runs in rivals.groupby(["table", "rows", "family"], sort=False):
        means = runs.groupby("name")[["accuracy", "risk"]].mean()
        safe = means[means["risk"] <= MAX_RISK]
        picks = [(safe if len(safe) else means)["accuracy"].idxmax()]
        if kind == "anonymizer":
            picks += [means["accuracy"].idxmax(), means["risk"].idxmin()]
        for name in dict.fromkeys(picks):
            chosen = runs[runs["name"] == name]
            figures = ["accuracy", "triples", "association", "risk"]
            described = {"table": table, "size": size, "method": name}
            rows.append(described | {n: _with_interval(chosen[n]) for n in figures})
    order = list(dict.fromkeys((row["table"], row["size"]) for row in rows))
    return markdown(sorted(rows, key=lambda row: order.index((row["table"], row["size"]))))


def _every_rival(rivals: pd.DataFrame) -> str:
    rows = []
    for name, runs in rivals.groupby("name", sort=False):
        row = {"accuracy / triples / risk": name}
        for (table, size), part in runs.groupby(["table", "rows"], sort=False):
            means = part[["accuracy", "triples", "risk"]].mean()
            row[f"{table}, {size}"] = " / ".join(f"{value:.2f}" for value in means)
        rows.append(row)
    return markdown(rows)


def describe(results: dict[str, pd.DataFrame], repeats: int, slow_repeats: int) -> str:
    rivals = with_sizes(results["rival"])
    parts = [
        f"Means over {repeats} seed sets; {slow_repeats} for Table 1's neural generators and at "
        "full size.",
        "## Table 1: Texas",
        _table_1(results["study"], results["game"]),
        f"## The best of each family, within a risk of {MAX_RISK} if any is",
        _winners(rivals),
        "## Every rival",
        _every_rival(rivals),
    ]
    return "\n\n".join(parts) + "\n"
