"""What must hold for every attack on a release."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

from skpriv import (
    AttributeInference,
    BayNet,
    DensityDisclosure,
    DensityRatioAttack,
    DistanceToClosestRecord,
    IndHist,
    Linkability,
    MarginalAttack,
    PresenceDisclosure,
    PrivacyLeakWarning,
    QuasiIdentifierMatch,
    RareValueMatch,
    SchemaWarning,
    SinglingOut,
    Unsanitized,
    WorstCase,
    make_hospital_discharges,
)
from skpriv.attacks.table.base import SharedTables
from skpriv.compare import comparison

ATTACKS = [
    DistanceToClosestRecord(),
    DistanceToClosestRecord(metric="gower"),
    PresenceDisclosure(),
    PresenceDisclosure(metric="gower"),
    DensityDisclosure(),
    DensityDisclosure(metric="gower"),
    DensityRatioAttack(),
    DensityRatioAttack("domias"),
    RareValueMatch(),
    MarginalAttack(),
    AttributeInference(n_attacks=600),
    Linkability(),
    SinglingOut(n_attacks=200),
    QuasiIdentifierMatch(),
]
# It reads pairs of columns, not rows, so a copy shows less plainly as the cells fill.
ON_COUNTS = "MarginalAttack()"
TABLE = make_hospital_discharges(6000, random_state=0)


def tables(n_members=300, n_holdout=300):
    """Return members, a holdout, and fresh rows."""
    return TABLE[:n_members], TABLE[2000 : 2000 + n_holdout], TABLE[4000 : 4000 + n_members]


def run_all(release, members, holdout, attacks=ATTACKS):
    shared = SharedTables(release, members, holdout)
    return {repr(attack): shared.run(attack) for attack in attacks}


def risks(*arguments):
    return pd.Series({name: result.risk for name, result in run_all(*arguments).items()})


def repeated(table):
    return table.iloc[np.arange(len(table)) // 3]


def drawn_from_few(n_rows):
    pool = TABLE[:2000].sample(3 * n_rows, replace=True, random_state=0)
    return pool[:n_rows], pool[n_rows : 2 * n_rows], pool[2 * n_rows :]


@pytest.mark.parametrize(
    ("members", "holdout", "fresh", "high"),
    [
        pytest.param(*tables(800, 800), 0.9, id="plain"),
        pytest.param(*tables(2000, 100), 0.8, id="small holdout"),
        pytest.param(*map(repeated, tables(1200, 1200)), 0.9, id="people repeat"),
        # A third of this holdout equals a member, which no attack can tell from one.
        pytest.param(*drawn_from_few(800), 0.5, id="rows repeat by chance"),
    ],
)
def test_risk_rises_with_the_share_copied(members, holdout, fresh, high):
    n = len(members)
    none, half, full = (
        risks(pd.concat([members[:copied], fresh[copied:]]), members, holdout)
        for copied in (0, n // 2, n)
    )
    assert none[none > 0.13].empty
    assert half[(half < none + 0.1) | (half > full - 0.1)].empty
    assert full.pop(ON_COUNTS) > min(high, 0.7)
    assert full[full < high].empty


@pytest.mark.parametrize(
    ("n_holdout", "change"), [(200, pd.DataFrame), (15, pd.DataFrame), (200, repeated)]
)
def test_intervals_cover_zero_when_nothing_leaks(n_holdout, change):
    attacks = [a for a in ATTACKS if getattr(a, "metric", "") != "gower"]
    table = TABLE[["age", "sex", "region", "diagnosis", "length_of_stay", "total_charges"]]
    alarms = []
    for seed in range(8):
        rows = table.sample(800, random_state=seed)
        parts = map(change, (rows[:300], rows[300:600], rows[600 : 600 + n_holdout]))
        alarms += [result.interval[0] > 0 for result in run_all(*parts, attacks).values()]
    assert np.mean(alarms) <= 0.06


def generalised(table):
    decade = table["age"] // 10 * 10
    return table.assign(
        age=[f"[{low}, {low + 10})" for low in decade],
        region=table["region"].where(table["region"] == "north", "{south, east, west, islands}"),
        ethnicity="*",
    )


def test_generalised_rows_leak_only_if_they_are_the_members():
    members, holdout, fresh = tables(800, 800)
    leaked = risks(generalised(members), members, holdout)
    assert leaked.pop(ON_COUNTS) > 0.2
    assert leaked[leaked < 0.6].empty
    harmless = risks(generalised(fresh), members, holdout)
    assert harmless[harmless > 0.1].empty


def test_stars_neither_leak_nor_hide_a_leak():
    members, holdout, _ = tables()
    stars = pd.DataFrame("*", members.index, members.columns)
    for name, result in run_all(stars, members, holdout).items():
        assert result.interval[0] == 0, name
        assert result.risk < 0.1, name
    hidden = risks(pd.concat([members, stars[:5]]), members, holdout)
    assert hidden[hidden < 0.9].empty


def awkward(table):
    n = len(table)
    days = pd.to_timedelta(table["total_charges"].round(), unit="h")
    return table.assign(
        born=(pd.Timestamp("1700-01-01") + days).mask(table["age"] % 7 == 0),
        seen=(pd.Timestamp("2024-01-01") + days).dt.tz_localize("UTC").dt.tz_convert("CET"),
        waited=days,
        count=table["n_procedures"].astype("Int64").mask(table["age"] % 5 == 0),
        flag=(table["age"] > 50).astype("boolean").mask(table["age"] % 9 == 0),
        sex=table["sex"].astype("string"),
        region=table["region"].astype("category"),
        empty=np.nan,
        constant=1,
    ).set_axis([0] * n)


KINDS = {
    "dtypes": awkward,
    "names": lambda t: t.rename(columns={"age": 0, "sex": "a [b] $c$", "region": ("x", 1)}),
    "polars": lambda t: pl.from_pandas(awkward(t)),
    "numpy objects": lambda t: t.to_numpy(),
    "numpy numbers": lambda t: t.apply(
        lambda c: c.rank(method="dense") if c.dtype.kind not in "if" else c
    ).to_numpy(),
    "text": lambda t: t.astype(str),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_input(kind):
    members, holdout, fresh = map(KINDS[kind], tables())
    copied = risks(members, members, holdout)
    assert copied[copied < 0.85].empty
    for name, result in run_all(fresh, members, holdout).items():
        assert result.interval[0] < 0.03, name


def test_dtype_order_and_index_do_not_change_a_risk():
    members, holdout, fresh = tables()
    release = pd.concat([members[:150], fresh[150:]])
    recast = release.astype(str).iloc[:, ::-1].set_axis([7] * len(release))
    pd.testing.assert_series_equal(
        risks(recast, members, holdout), risks(release, members, holdout)
    )


def test_only_categories_and_one_column():
    members, holdout, _ = (t.select_dtypes(exclude="number") for t in tables())
    copied = risks(members, members, holdout, [a for a in ATTACKS if type(a) is not RareValueMatch])
    assert copied[copied < 0.25].empty
    members, holdout, _ = (t[["total_charges"]] for t in tables())
    assert WorstCase().evaluate(members, members, holdout).risk > 0.95
    for attack in (AttributeInference(), Linkability()):
        with pytest.raises(ValueError, match="needs"):
            attack.evaluate(members, members, holdout)


def test_a_copied_identifier_is_a_leak_and_a_replaced_one_hides_none():
    members, holdout, fresh = (t.assign(name=[f"p{i}" for i in t.index]) for t in tables())
    for name, result in run_all(fresh.assign(name=members["name"].array), members, holdout).items():
        assert result.risk > 0.95, name
        assert "'name' is copied" in " ".join(result.notes)
    replaced = risks(members.assign(name=fresh["name"].array), members, holdout)
    assert replaced[replaced < 0.9].empty


def test_an_identifier_of_300_000_values(monkeypatch):
    monkeypatch.setattr(comparison, "MAX_PAIRS", 1)
    monkeypatch.setattr(comparison, "MIN_QUERIES", 200)
    table = pd.DataFrame({"name": np.char.add("p", np.arange(301_000).astype(str))})
    table["group"] = np.arange(len(table)) % 7
    result = WorstCase().evaluate(table[:150_000], table[:300_000], table[300_000:])
    assert result.risk == pytest.approx(0.5, abs=0.02)
    assert any("A random" in note for note in result.notes)


def test_members_in_the_holdout_do_not_pass_for_a_low_risk():
    members, holdout, _ = tables()
    with pytest.raises(ValueError, match="Every holdout row is a member"):
        WorstCase().evaluate(members, members, members[:100])
    with pytest.warns(PrivacyLeakWarning, match="members too"):
        WorstCase().evaluate(members, members, pd.concat([holdout, members[:100]]))


def test_columns_that_differ_are_left_out_and_listed():
    members, holdout, _ = tables()
    release = members.drop(columns="sex").assign(
        region=members["region"].str.upper(), outcome=None, more=1
    )
    with pytest.warns(SchemaWarning, match="'region', 'outcome'"):
        results = run_all(release, members, holdout)
    for name, result in results.items():
        assert result.risk > 0.85, name
        assert all(word in " ".join(result.notes) for word in ("sex", "region", "more"))
    assert results["DistanceToClosestRecord()"].exact_copies == 1


@pytest.mark.parametrize("attack", ATTACKS, ids=repr)
def test_what_cannot_run_is_an_error(attack):
    members, holdout, _ = tables(50, 50)
    with pytest.raises(ValueError, match="release is empty"):
        attack.evaluate(members[:0], members, holdout)
    with pytest.raises(ValueError, match="at least 5 rows of holdout"):
        attack.evaluate(members, members, holdout[:2])
    with pytest.raises(ValueError, match="No value of the release"):
        attack.evaluate(members[["sex"]] + "x", members, holdout)
    wrong = {"quasi_identifiers": ["agee"], "metric": "cosine", "n_attacks": 0, "n_bins": 0}
    for name in wrong.keys() & attack.get_params().keys():
        if name != "n_bins" or getattr(attack, "metric", "") != "gower":
            with pytest.raises(ValueError, match=f"{name}|Did you mean 'age'"):
                clone(attack).set_params(**{name: wrong[name]}).evaluate(members, members, holdout)


@pytest.mark.parametrize("attack", [*ATTACKS, WorstCase()], ids=repr)
def test_as_a_scorer_with_a_plot(attack):
    (X, y), (X_test, y_test) = ((t.iloc[:, :-1], t.iloc[:, -1]) for t in tables()[:2])
    attack = pickle.loads(pickle.dumps(clone(attack)))
    raw = Unsanitized().fit(X, y)
    assert attack(raw, X_test, y_test) < 0.15
    assert attack(IndHist(random_state=0).fit(X, y), X_test, y_test) > 0.8
    # A network of so few rows gives members away, though only through its counts.
    reads_counts = isinstance(attack, MarginalAttack | WorstCase)
    assert (attack(BayNet(random_state=0).fit(X, y), X_test, y_test) > 0.8) != reads_counts
    result = attack.evaluate_estimator(raw, X_test)
    assert result.risk > 0.85
    assert "mortality_risk" in result.notes[0]
    assert result.plot().has_data()
    _, exposed, control = getattr(result, "worst", result).comparison
    assert exposed > control
