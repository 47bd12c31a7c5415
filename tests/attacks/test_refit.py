import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from skpriv import (
    CART,
    BayNet,
    Categorical,
    IndHist,
    Mondrian,
    PrivBayes,
    RefitAttack,
    Schema,
    TableEncoder,
    Unsanitized,
    hospital_discharges_schema,
    make_hospital_discharges,
)

pytestmark = pytest.mark.filterwarnings("ignore::skpriv.UtilityWarning")

POPULATION = make_hospital_discharges(5000, random_state=0)
TABLE = POPULATION[:400]


def strangers(rows, rng):
    return POPULATION[400:].sample(len(rows), random_state=rng)


def copying(share):
    def sanitize(rows, rng):
        kept = rows[rng.random(len(rows)) < share]
        return pd.concat([kept, strangers(rows, rng)[len(kept) :]])

    return sanitize


def test_a_sanitizer_that_ignores_its_input_has_no_risk():
    results = [RefitAttack(12, random_state=seed).evaluate(strangers, TABLE) for seed in range(20)]
    assert abs(np.mean([result.auc for result in results]) - 0.5) < 0.005
    assert sum(result.interval[0] > 0 for result in results) <= 1
    assert not any(result.per_person["exposed"].any() for result in results)


@pytest.mark.parametrize("share", [0.2, 0.6])
def test_the_risk_is_the_share_that_is_copied(share):
    result = RefitAttack(32, whole_table=True).evaluate(copying(share), TABLE)
    assert result.risk_on_halves == pytest.approx(share, abs=0.05)
    assert result.interval[0] <= share <= result.interval[1]
    assert result.tpr_at_fpr(0.01) == pytest.approx(share, abs=0.07)


def test_a_whole_table_that_keeps_counts_has_the_risk_of_halves_of_twice_the_rows():
    method = BayNet(10, binning="quantile")
    result = RefitAttack(32, whole_table=True).evaluate(method, POPULATION[:1000])
    truth = RefitAttack(32).evaluate(method, POPULATION[:2000])
    # The truth is simulated too, so it has an interval of its own.
    assert result.interval[0] < truth.interval[1] < result.interval[1]
    assert result.risk < result.risk_on_halves


@pytest.mark.parametrize("epsilon", [0.1, 1])
def test_a_private_method_stays_under_its_bound(epsilon):
    method = PrivBayes(epsilon, schema=hospital_discharges_schema())
    result = RefitAttack(32).evaluate(method, TABLE)
    assert result.interval[0] <= np.tanh(epsilon / 2)
    assert not result.per_person["exposed"].any()


def test_it_names_the_people_who_are_always_copied_and_nobody_else():
    table = TABLE.set_axis([f"p{i}" for i in range(400)])
    chosen = table.nlargest(10, "total_charges")

    def sanitize(rows, rng):
        return pd.concat([rows.merge(chosen), strangers(rows, rng)])

    result = RefitAttack().evaluate(sanitize, table)
    people = result.per_person
    assert set(people.index[people["exposed"]]) == set(chosen.index)
    assert (people.loc[chosen.index, "low"] > 0.5).all()
    assert result.risk < 0.1
    assert "exposed" in [line.get_label() for line in result.plot().lines]


@pytest.mark.parametrize("schema", ["none", "inferred"])
def test_it_finds_an_outlier_who_stretches_a_range_and_names_the_column(schema):
    table = TABLE.copy()
    table.loc[7, "total_charges"] = 50 * table["total_charges"].max()
    method = IndHist(schema=Schema.infer(table) if schema == "inferred" else None)
    person = RefitAttack().evaluate(method, table).per_person.loc[7]
    assert (person["exposed"], person["column"]) == (True, "total_charges")


def test_it_finds_a_rare_category_that_is_released():
    table = TABLE.assign(ward=["secure", *["general"] * 399])

    def sanitize(rows, rng):
        return strangers(rows, rng).assign(ward=rows["ward"].to_numpy())

    result = RefitAttack().evaluate(sanitize, table)
    assert list(result.per_person.query("exposed")["column"].items()) == [(0, "ward")]
    assert result.column_contributions.index[0] == "ward"


def test_it_finds_a_leak_that_only_a_triple_shows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(8, size=(400, 3)), columns=list("abc")).astype(str)
    schema = Schema({name: Categorical(list("01234567")) for name in table})

    def sanitize(rows, rng):
        return rows.sample(4000, replace=True, random_state=rng)

    assert RefitAttack(16, schema=schema).evaluate(sanitize, table).risk > 0.6


def test_it_reads_generalised_releases():
    risks = [
        RefitAttack(16).evaluate(Mondrian(k, quasi_identifiers=list(TABLE)), TABLE).interval
        for k in (3, 60)
    ]
    assert risks[0][0] > max(0.5, risks[1][1])


def test_jobs_and_pickling_change_nothing():
    one, two = (
        pickle.loads(pickle.dumps(RefitAttack(8, n_jobs=n))).evaluate(CART(), TABLE) for n in (1, 2)
    )
    np.testing.assert_array_equal(one.scores, two.scores)
    assert pickle.loads(pickle.dumps(one)).risk == two.risk > 0


def test_as_a_scorer_it_ranks_a_search():
    X, y = TABLE.drop(columns="mortality_risk"), TABLE["mortality_risk"]
    steps = [("sanitize", CART()), ("encode", TableEncoder()), ("model", DecisionTreeClassifier())]
    private = PrivBayes(0.1, schema=hospital_discharges_schema())
    grid = {"sanitize": [Unsanitized(), BayNet(), private]}
    search = GridSearchCV(Pipeline(steps), grid, scoring=RefitAttack(8), cv=2, error_score="raise")
    raw, baynet, safest = search.fit(X, y).cv_results_["mean_test_score"]
    assert raw < 0.05 < baynet < 0.8 < safest


def test_slow_refits_are_announced_and_fewer(monkeypatch):
    monkeypatch.setattr("skpriv.attacks.method.refit.attack._MOST_SECONDS", 1e-6)
    monkeypatch.setattr("skpriv.attacks.method.refit.attack._SECONDS_WORTH_SAYING", 0)
    with pytest.warns(UserWarning, match="8 refits, in place of the usual 64, will take about"):
        result = RefitAttack().evaluate(strangers, TABLE)
    assert result.n_refits == 8
    assert "to name a lone exposed person" in result.notes[0]


@pytest.mark.parametrize(
    ("attack", "sanitizer", "n_rows", "message"),
    [
        (RefitAttack(3), strangers, 400, "n_refits"),
        (RefitAttack(max_ratio=0.5), strangers, 400, "max_ratio"),
        (RefitAttack(), strangers, 39, "40 rows"),
        (RefitAttack(4), lambda rows: rows[:0], 400, "empty release"),
    ],
)
def test_what_cannot_be_judged_is_refused(attack, sanitizer, n_rows, message):
    with pytest.raises(ValueError, match=message):
        attack.evaluate(sanitizer, TABLE[:n_rows])
