"""What every utility function must do with every kind of input."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skpriv import (
    Categorical,
    IndHist,
    Schema,
    association_similarity,
    discriminator_score,
    ks_complement,
    make_release_scorer,
    marginal_similarity,
    statistical_similarity,
    tv_complement,
)
from skpriv.metrics.divergence import chi_squared_distance, js_divergence, kl_divergence
from skpriv.metrics.summary_errors import (
    error_in_mean,
    error_in_median,
    error_in_range,
    error_in_std,
)

N = 60
NUMERIC_ONLY = [ks_complement, error_in_mean, error_in_median, error_in_range, error_in_std]
DIVERGENCES = [kl_divergence, js_divergence, chi_squared_distance]
JOINT = [association_similarity, marginal_similarity, discriminator_score]
METRICS = [*NUMERIC_ONLY, *DIVERGENCES, *JOINT, statistical_similarity, tv_complement]
every_metric = pytest.mark.parametrize("metric", METRICS)


def loss(metric, real, release, **options):
    """Put every metric on one footing: 0 is perfect, and more is worse."""
    value = metric(real, release, **options)
    assert type(value) is float
    return 1 - value if getattr(metric, "greater_is_better", True) else value


def people():
    age = np.random.default_rng(0).permutation(np.arange(20, 20 + N))
    group = np.where(age < 50, "young", "old")
    return pd.DataFrame({"age": age, "cost": (age * 10.37).round(2), "group": group})


def spoiled(table):
    """Move the numbers, rename a category, and undo the relations."""
    return table.assign(
        age=np.sort(table["age"]) * 3, group=np.resize(["young", "unheard of"], len(table))
    )


def with_gaps(values, dtype=None):
    return pd.Series(values, dtype=dtype).mask(np.arange(N) % 5 == 0)


DAYS = pd.date_range("2020-01-01", periods=N)
EXTRA_COLUMNS = {
    "missing values": {"x": with_gaps(np.arange(N) / 4), "c": with_gaps(["a", "b"] * 30)},
    "all missing": {"x": np.nan, "c": None},
    "dates": {
        "gaps": with_gaps(DAYS),
        "zoned": DAYS.tz_localize("Europe/Paris"),
        "old": np.datetime64("1500-01-01", "s") + np.arange(N) * 86_400,
        "stay": with_gaps(pd.to_timedelta(np.arange(N), unit="h")),
    },
    "extension dtypes": {
        "i": with_gaps(range(N), "Int64"),
        "b": with_gaps([True, False] * 30, "boolean"),
        "s": with_gaps(["a", "b"] * 30, "string"),
        "c": pd.Categorical(["a", "b"] * 30, ["a", "b", "unused"]),
    },
    "odd names": {"stay [days] ": np.arange(N), 7: ["a", "b"] * 30},
    "0/1 label and constants": {"label": [0, 1] * 30, "x": 0.1, "c": "same"},
}


@every_metric
@pytest.mark.parametrize("kind", EXTRA_COLUMNS)
def test_a_copy_is_perfect_and_a_spoiled_copy_is_not(metric, kind):
    real = pd.concat([people(), pd.DataFrame(EXTRA_COLUMNS[kind], index=range(N))], axis=1)
    real.index = np.arange(N) // 2
    assert loss(metric, real, real.iloc[::-1]) == pytest.approx(0, abs=1e-9)
    assert 0.005 < loss(metric, real, spoiled(real)) < np.inf


@every_metric
def test_tables_are_matched_by_name_and_value(metric):
    real, release = people(), spoiled(people())
    expected = metric(real, release)
    recast = release.astype({"age": float, "cost": str, "group": "category"})
    assert metric(real, recast.assign(extra=1).iloc[:, ::-1]) == pytest.approx(expected)
    assert metric(real.assign(only_real=2.5), release) == pytest.approx(expected)
    as_polars = [pl.DataFrame(table.to_dict("list")) for table in (real, release)]
    assert metric(*as_polars) == pytest.approx(expected)
    numbers = [table[["age", "cost"]] for table in (real, release)]
    assert metric(*(table.to_numpy() for table in numbers)) == pytest.approx(metric(*numbers))


@every_metric
def test_identifiers_are_left_out(metric):
    real = people().assign(name=[f"patient {i}" for i in range(N)])
    assert loss(metric, real, real.assign(name="hidden")) == pytest.approx(0, abs=1e-9)


@every_metric
def test_one_column_or_only_categories(metric):
    real = people()
    assert loss(metric, real[["age"]], real[["age"]]) == pytest.approx(0, abs=1e-9)
    assert loss(metric, real["age"], real["age"].tolist()) == pytest.approx(0, abs=1e-9)
    coded = real[["group"]].assign(twin=real["group"])
    if metric in NUMERIC_ONLY:
        with pytest.raises(ValueError, match="numeric column"):
            metric(coded, coded)
    else:
        assert loss(metric, coded, coded.assign(twin="young")) > 0.05


@every_metric
def test_wider_generalisation_costs_more(metric):
    real = pd.concat([people()] * 3, ignore_index=True)
    real["age"] = 20 + (real["age"] - 20) ** 3 // 3600
    real.loc[real["age"] < 60, "group"] = "young"
    low = real["age"] // 2 * 2
    narrow = real.assign(age=[f"[{age}, {age + 2})" for age in low])
    wide = real.assign(age="[0, 200)", group="*")
    assert 0 <= loss(metric, real, narrow) + 1e-9 < loss(metric, real, wide)
    assert metric(real, wide) == metric(real, wide)


@every_metric
def test_tables_that_cannot_be_compared_are_refused(metric):
    with pytest.raises(ValueError, match="release"):
        metric(people(), people().iloc[:0])
    with pytest.raises(ValueError, match="no column in common"):
        metric(people(), people().add_prefix("other "))


@every_metric
def test_as_a_scorer_higher_is_better(metric):
    real, sanitizer = people(), IndHist(2, random_state=0)
    release = sanitizer.fit_transform(real)
    scorer = pickle.loads(pickle.dumps(make_release_scorer(metric)))
    sign = 1 if metric in (ks_complement, tv_complement, statistical_similarity, *JOINT) else -1
    assert scorer(sanitizer, real) == pytest.approx(sign * metric(real, release))
    assert make_release_scorer(metric, "holdout")(sanitizer, spoiled(real)) == pytest.approx(
        sign * metric(spoiled(real), release)
    )


@pytest.mark.parametrize("metric", [*DIVERGENCES, marginal_similarity, statistical_similarity])
def test_a_schema_makes_numbers_categories(metric):
    real = pd.DataFrame({"code": np.arange(0, 400, 2)})
    as_codes = Schema({"code": Categorical()})
    assert loss(metric, real, real + 1) < 0.01
    assert loss(metric, real, real + 1, schema=as_codes) > 0.3


@pytest.mark.parametrize("metric", [association_similarity, marginal_similarity, js_divergence])
def test_many_categories_make_no_square_array(metric):
    codes = np.arange(30_000)
    real = pd.DataFrame({"a": codes, "b": codes[::-1]})
    schema = Schema({"a": Categorical(), "b": Categorical()})
    assert loss(metric, real, real, schema=schema) == pytest.approx(0, abs=1e-9)
