"""What every anonymizer promises, checked by plain pandas on random tables."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from skpriv import (
    Anonymizer,
    Categorical,
    Datafly,
    EmptyReleaseError,
    Incognito,
    LocalSuppressor,
    Mondrian,
    NHSSanitizer,
    Numeric,
    SanitizedClassifier,
    TableEncoder,
)
from skpriv.compare.align import align
from skpriv.compare.aligned import CodedColumn
from skpriv.testing import expected_failed_checks, parametrize_with_sanitizer_checks

GENERALISERS = [
    Mondrian(),
    Datafly(),
    Incognito(),
    LocalSuppressor(),
    LocalSuppressor(method="value"),
]
QUASI = ["age", "town", "born", "grade"]
CRITERIA = [
    {},
    {"l": 2, "sensitive": "illness"},
    {"l": 2.2, "l_kind": "entropy", "sensitive": "illness"},
    {"l": 2, "l_kind": "recursive", "c": 2, "sensitive": ["illness", "pay"]},
    {"t": 0.25, "sensitive": "illness"},
    {"t": 0.15, "l": 3, "sensitive": "pay"},
    {"t": 0.2, "l": 2, "l_kind": "entropy", "sensitive": "illness"},
]


def random_table(seed, n_rows=160):
    rng = np.random.default_rng(seed)
    age = rng.integers(0, 90, n_rows)
    table = pd.DataFrame(
        {
            "age": age,
            "town": rng.choice(
                ["a", "b, c", 'd"', "NA", "e"], n_rows, p=[0.5, 0.2, 0.2, 0.08, 0.02]
            ),
            "born": pd.Timestamp("1990-01-01")
            + pd.to_timedelta(rng.integers(0, 3000, n_rows), "D"),
            "grade": pd.Categorical(rng.choice(list("xyz"), n_rows), list("zyx"), ordered=True),
            "illness": np.array(list("pqrs"))[(age // 45 + rng.integers(0, 3, n_rows))],
            "pay": (age * rng.random(n_rows)).round(),
        }
    )
    return table.mask(rng.random(table.shape) < rng.choice([0.01, 0.05, 0.2], table.shape[1]))


def expect_criteria(release, quasi, k, sensitive=(), l=None, l_kind="distinct", c=3, t=None):
    groups = release.groupby(quasi, dropna=False, observed=True)
    assert groups.size().min() >= k
    for name in [sensitive] if isinstance(sensitive, str) else sensitive:
        is_number = release[name].dtype.kind == "f"
        values = release[name].fillna(np.inf if is_number else "missing")
        counts = pd.crosstab(groups.ngroup(), values).to_numpy()
        shares = counts / counts.sum(axis=1, keepdims=True)
        falling = -np.sort(-counts, axis=1)
        if l and l_kind == "distinct":
            assert (counts > 0).sum(axis=1).min() >= l
        elif l and l_kind == "entropy":
            assert (shares**-shares).prod(axis=1).min() >= l - 1e-9
        elif l:
            assert (falling[:, 0] < c * falling[:, l - 1 :].sum(axis=1)).all()
        if t:
            gaps = shares - counts.sum(axis=0) / counts.sum()
            ordered = np.abs(gaps.cumsum(axis=1)).sum(axis=1) / (counts.shape[1] - 1)
            assert (ordered if is_number else np.abs(gaps).sum(axis=1) / 2).max() <= t + 1e-9


def expect_truthful(release, table):
    """Each cell holds the real value of its row."""
    for column in align(release, {"real": table.loc[release.index]}).columns:
        real = column.real[0]
        if isinstance(column, CodedColumn):
            holds = np.vstack([np.eye(column.size, dtype=bool), column.covers])[
                column.release, real
            ]
        else:
            inside = (column.low <= real) & (real <= column.high)
            holds = np.where(np.isnan(real), column.or_missing, inside)
        assert holds.all(), column.name


@parametrize_with_sanitizer_checks(GENERALISERS[:4])
def test_contract(sanitizer, check):
    check(sanitizer)


@parametrize_with_checks(
    [Mondrian(2), Datafly(2), Incognito(2, quasi_identifiers=[0]), LocalSuppressor(2)],
    expected_failed_checks=expected_failed_checks,
)
def test_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(35))
def test_a_saved_release_meets_its_criteria_and_is_true(seed):
    # 5 anonymizers and 7 criteria, so every pair occurs.
    table, anonymizer, criteria = random_table(seed), GENERALISERS[seed % 5], CRITERIA[seed % 7]
    k, share = 2 + seed % 4, 0.0 if isinstance(anonymizer, Mondrian) else 0.1 * (seed % 3)
    anonymizer = clone(anonymizer).set_params(k=k, quasi_identifiers=QUASI, **criteria)
    if share:
        anonymizer.set_params(max_suppression=share)
    release = anonymizer.fit_transform(table)
    saved = pd.read_csv(io.StringIO(release.to_csv()), keep_default_na=False, na_values="")
    expect_criteria(saved, QUASI, k, **criteria)
    expect_truthful(release, table)
    assert len(table) - len(release) == anonymizer.n_suppressed_ <= share * len(table)
    shown = saved[(saved[QUASI] != "*").any(axis=1)]
    k_shown, k_all = (t.groupby(QUASI, dropna=False).size().min() for t in (shown, saved))
    assert anonymizer.guarantee_.k == (k_shown if len(shown) else k_all)
    is_noted = "do not count towards k" in " ".join(anonymizer.guarantee_.caveats)
    assert is_noted == (k_all < anonymizer.guarantee_.k)


@pytest.mark.parametrize("seed", range(6))
def test_nhs_meets_the_same_criteria(seed):
    criteria, quasi = CRITERIA[seed % 6], ["age", "grade"]
    sanitizer = NHSSanitizer(3, quasi_identifiers=quasi, n_bins=3, **criteria)
    expect_criteria(sanitizer.sanitize(random_table(seed, 400)), quasi, 3, **criteria)


@pytest.mark.parametrize("anonymizer", GENERALISERS, ids=repr)
def test_a_model_learns_from_the_release_and_takes_any_real_row(anonymizer):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(2, 9, 600) * 10, "town": rng.choice(list("abcd"), 600)})
    y = pd.Series((X["age"] > 50) | (X["town"] == "a"), name="ill")
    odd = pd.DataFrame({"age": [-5, 500, np.nan], "town": ["unheard of", None, "a"]})
    anonymizer = clone(anonymizer).set_params(k=10)
    encoder, model = OneHotEncoder(handle_unknown="ignore"), LogisticRegression(C=100)
    for pipeline in (
        make_pipeline(anonymizer, encoder, model),
        SanitizedClassifier(anonymizer, make_pipeline(TableEncoder(), model)),
    ):
        assert pipeline.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.8
        assert len(pipeline.predict(odd)) == 3


@pytest.mark.filterwarnings("ignore::skpriv.UtilityWarning")
@pytest.mark.parametrize("anonymizer", GENERALISERS, ids=repr)
def test_the_target_can_be_sensitive_or_a_quasi_identifier(anonymizer):
    table = random_table(0).dropna(subset="illness")
    X, y = table[QUASI], table["illness"]
    fitted = clone(anonymizer).set_params(sensitive="illness", l=3, transform_mode="predict")
    features, labels = fitted.sanitize(X, y)
    expect_criteria(features.assign(illness=labels), QUASI, 10, "illness", l=3)
    fitted.set_params(sensitive=None, l=None, quasi_identifiers=["town", "illness"])
    features, labels = fitted.sanitize(X, y)
    expect_criteria(features.assign(illness=labels), ["town", "illness"], 10)
    assert fitted.transform(X[:7]).shape == (7, 4)


@pytest.mark.parametrize("anonymizer", GENERALISERS[1:], ids=repr)
def test_a_suppressed_value_is_nowhere_in_the_release(anonymizer):
    towns = np.r_[np.resize(list("abcdef"), 119), ["Zanzibar"]]
    table = pd.DataFrame({"town": pd.Categorical(towns), "sex": np.resize(list("FFFMMMM"), 120)})
    release = clone(anonymizer).set_params(k=12, max_suppression=0.05).sanitize(table)
    assert b"Zanzibar" not in pickle.dumps(release)


@pytest.mark.parametrize("anonymizer", GENERALISERS, ids=repr)
def test_detail_below_a_declared_precision_cannot_split_a_class(anonymizer):
    table = pd.DataFrame({"dose": np.r_[np.linspace(0.9, 1.1, 20), np.linspace(4.9, 5.1, 20)]})
    schema = {"dose": Numeric(0, 10, integer=True)}
    release = clone(anonymizer).set_params(schema=schema).sanitize(table)
    assert len(release) == 40
    expect_criteria(release, ["dose"], 10)


def test_numbers_declared_unordered_are_all_equally_far_apart():
    table = pd.DataFrame({"town": list("aabb"), "code": [1, 3, 2, 4]})
    options = {"k": 2, "sensitive": "code", "t": 0.4}
    assert Mondrian(**options).fit(table).guarantee_.k == 2
    assert Mondrian(**options, schema={"code": Categorical()}).fit(table).guarantee_.k == 4


def test_the_guarantee_reports_what_was_recounted():
    table = pd.DataFrame({"town": list("aaabbb"), "illness": ["p", "q", None, "p", "p", "q"]})
    guarantee = Mondrian(2, sensitive="illness").fit(table).guarantee_
    assert (guarantee.k, guarantee.l, guarantee.t) == (3, 2, pytest.approx(1 / 6))
    assert (guarantee.quasi_identifiers, guarantee.sensitive) == (("town",), ("illness",))
    assert "Missing counts" in guarantee.caveats[0]


def test_the_recount_stops_a_release_that_fails():
    class Careless(Anonymizer):
        def _fit(self, data, quasi, rng):
            pass

        def _recode(self, data):
            return {}

        def _anonymize(self, table, data):
            return table, np.ones(len(table), dtype=bool)

    table = pd.DataFrame({"town": list("aaaaabbbbb"), "illness": list("pppppqqqqp")})
    for criteria in ({"k": 6}, {"l": 2}, {"t": 0.1}):
        careless = Careless()
        vars(careless).update(criteria, sensitive="illness")
        with pytest.raises(RuntimeError, match="reached only"):
            careless.sanitize(table)


@pytest.mark.parametrize("anonymizer", GENERALISERS, ids=repr)
def test_a_diversity_that_the_table_lacks_is_refused(anonymizer):
    table = pd.DataFrame({"town": list("ab") * 20, "illness": ["p"] * 38 + ["q"] * 2})
    with pytest.raises(EmptyReleaseError, match="too uneven"):
        clone(anonymizer).set_params(sensitive="illness", l=2, l_kind="entropy").fit(table)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"l": 2}, "sensitive="),
        ({"t": 1.5, "sensitive": "pay"}, "t must be"),
        ({"l": 2.5, "sensitive": "pay"}, "l must be a whole"),
        ({"l": 0.5, "l_kind": "entropy", "sensitive": "pay"}, "l must be"),
        ({"l": 9, "sensitive": "illness"}, "above the 5 distinct values of column 'illness'"),
        ({"l_kind": "entropic"}, "l_kind"),
        ({"sensitive": "ilness"}, "Did you mean 'illness'"),
        ({"sensitive": "age", "quasi_identifiers": QUASI}, "both sensitive"),
        ({"sensitive": [*QUASI, "illness", "pay"]}, "none is left"),
        ({"max_suppression": 5}, "max_suppression"),
        ({"hierarchies": {"twon": {"a": "b"}}}, "Did you mean 'town'"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        Datafly(**parameters).fit(random_table(1))
