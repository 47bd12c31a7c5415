"""Checks on the kinds of table that people really have."""

from __future__ import annotations

import importlib.util
from typing import Any

import numpy as np
import pandas as pd

from skpriv.base.anonymizer import Anonymizer
from skpriv.table.classes import class_numbers
from skpriv.testing.support import configured, expect, only_for, people


def _mixed_dtypes(n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    days = pd.to_timedelta(rng.integers(0, 900, n_rows), unit="D")
    gaps = np.arange(n_rows) % 5 == 0
    old = np.datetime64("1492-01-01", "s") + rng.integers(0, 900, n_rows) * np.timedelta64(1, "D")
    return pd.DataFrame(
        {
            "group": people(n_rows)["group"].to_numpy(),
            "date": pd.Series(pd.Timestamp("2020-01-01") + days).mask(gaps),
            "zoned": (pd.Timestamp("2020-01-01 12:00") + days).tz_localize("Europe/Paris"),
            "old": old,
            "duration": days,
            "count": pd.Series(rng.integers(0, 500, n_rows), dtype="Int64").mask(gaps),
            "small": rng.integers(0, 60, n_rows).astype(np.uint8),
            "single": rng.random(n_rows).astype(np.float32),
            "flag": rng.random(n_rows) < 0.5,
            "answer": pd.Series(rng.random(n_rows) < 0.5, dtype="boolean").mask(gaps),
            "text": pd.Series(rng.choice(["x", "NA"], n_rows), dtype="string").mask(gaps),
            "grade": pd.Categorical(rng.choice(["low", "high"], n_rows), ["low", "high"], True),
        }
    )


def check_dtypes_are_kept(sanitizer: Any) -> None:
    table = _mixed_dtypes(150)
    release = configured(sanitizer).sanitize(table)
    for name, dtype in table.drop(columns="group").dtypes.items():
        expect(release[name].dtype == dtype, f"{name} went from {dtype} to {release[name].dtype}.")
    expect(release["old"].dt.year.between(1492, 1494).all(), "Old dates left their range.")


@only_for(Anonymizer)
def check_any_dtype_can_be_a_quasi_identifier(sanitizer: Any) -> None:
    table = _mixed_dtypes(150)
    for name in table.columns:
        release = configured(sanitizer, quasi_identifiers=[name], k=2).sanitize(table)
        expect(np.bincount(class_numbers(release, [name])).min() >= 2, f"k fails on {name}.")


def check_missing_values_are_modelled(sanitizer: Any) -> None:
    table = people(400).assign(void=np.nan, blank=None)
    gaps = np.arange(400) % 5 < 2
    table["cost"], table["label"] = table["cost"].mask(gaps), table["label"].mask(gaps)
    rates = configured(sanitizer).sanitize(table).isna().mean()
    for name, rate in table.isna().mean().items():
        tolerance = 0.2 if 0 < rate < 1 else 0
        expect(
            abs(rates[name] - rate) <= tolerance, f"{name}: {rates[name]:.2f} missing, not {rate}."
        )


def check_precision_and_integer_classes_are_kept(sanitizer: Any) -> None:
    table = people()
    table["label"] = (table["label"] == "yes").astype(np.int64)
    release = configured(sanitizer).sanitize(table.assign(code=np.resize([1, 4, 9], 150)))
    expect(set(release["label"]) <= {0, 1} and set(release["code"]) <= {1, 4, 9}, "New classes.")
    expect(release["cost"].round(2).equals(release["cost"]), "Cents did not stay cents.")


def check_odd_names_and_a_repeated_index_work(sanitizer: Any) -> None:
    names = ["group", "age (years) [x]", 7, 0]
    table = people().set_axis(names, axis=1).set_axis([5] * 150)
    fitted = configured(sanitizer)
    expect(list(fitted.sanitize(table).columns) == names, "The names changed.")
    rows = fitted.fit_transform(table[names[:3]], table[0])
    expect(rows.shape == (150, 3), f"fit_transform(X, y) gave the shape {rows.shape}.")


def check_narrow_and_short_tables_work(sanitizer: Any) -> None:
    table = people()
    for odd in (table[["group"]], table[["group", "label"]], table[:20].assign(one=1.5, same="x")):
        release = configured(sanitizer, k=2).sanitize(odd)
        expect(len(release) and list(release.columns) == list(odd.columns), "The shape changed.")
    expect(set(release["one"]) == {1.5} and set(release["same"]) == {"x"}, "A constant changed.")


def check_numpy_in_gives_numpy_out(sanitizer: Any) -> None:
    table = people()
    X = np.column_stack([table["group"] == "a", table["age"], table["cost"]]).astype(np.float64)
    features, labels = configured(sanitizer, quasi_identifiers=[0]).sanitize(X, X[:, 1] > 50)
    expect(isinstance(features, np.ndarray) and features.shape[1] == 3, "X is not an array.")
    expect(isinstance(labels, np.ndarray) and labels.dtype == bool, "y is not an array of flags.")


def check_polars_in_gives_polars_out(sanitizer: Any) -> None:
    if importlib.util.find_spec("polars") is None:
        return
    import polars as pl

    table = pl.from_pandas(_mixed_dtypes(150)[["group", "date", "count", "answer", "single"]])
    table = table.with_columns(pl.col("date").cast(pl.Date))
    release = configured(sanitizer).sanitize(table)
    expect(isinstance(release, pl.DataFrame), f"Got a {type(release).__name__}.")
    expect(release.schema == table.schema, f"{table.schema} became {release.schema}.")
