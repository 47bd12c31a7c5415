import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

from benchmarks.game import TEXAS_TARGETS
from skpriv import (
    BayNet,
    Categorical,
    IndHist,
    Numeric,
    PrivacyGame,
    PrivacyLeakWarning,
    PrivBayes,
    Schema,
    Unsanitized,
    pick_outliers,
)

pytestmark = pytest.mark.filterwarnings("ignore:Targets lie outside")

SCHEMA = Schema(
    {
        "cost": Numeric(0, 1000, decimals=2),
        "age": Numeric(0, 110, decimals=1),
        "ward": Categorical(["a", "b", "c", "rare"]),
    }
)


@pytest.fixture(scope="module")
def people():
    """Rows 0 and 1 have an extreme cost, and row 0 is alone in its ward."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "cost": rng.uniform(10, 50, 400).round(2),
            "age": rng.uniform(20, 80, 400).round(1),
            "ward": rng.choice(list("abc"), 400),
        }
    )
    table.loc[0, ["cost", "ward"]], table.loc[1, "cost"] = (990.0, "rare"), 985.0
    return table


def small(features="summary", **options):
    sizes = {"seed_size": 40, "n_shadow_fits": 4, "n_test_fits": 8, "n_releases": 3}
    return PrivacyGame(features, **{**sizes, **options})


def copy(table):
    return table


def test_every_attacker_finds_an_outlier_that_stretches_the_range(people):
    game = small("all", n_shadow_fits=8, n_test_fits=12)
    with pytest.warns(PrivacyLeakWarning, match=r"0 in \['cost', 'ward'\]"):
        result = game.evaluate(BayNet(10, min_category_count=1), people, people.iloc[[0]])
    scores = result.scores.loc[0]
    assert list(scores.index) == ["summary", "histogram", "correlation", "match"]
    assert scores["found"].all()
    assert scores.loc["summary", ["tpr", "fpr", "precision"]].tolist() == [1, 0, 1]
    assert (scores["privacy_gain"] == 1 - (scores["tpr"] - scores["fpr"])).all()
    assert (scores["raw_advantage"] == 1).all()
    assert (result.outlier_count, result.judged) == (1, "method")
    assert 0 < result.interval[0] < result.risk
    assert "990" not in result.notes[0]
    assert [text.get_text() for text in result.plot().get_xticklabels()] == ["0\nfound"]


@pytest.mark.parametrize("targets", [[0, 1], [1]])
def test_another_outlier_is_taken_for_the_target(people, targets):
    def largest(table):
        return table[["cost"]].nlargest(1, "cost")

    plain, cloaked = (
        small(nonmember=name).evaluate(largest, people, targets).per_target.loc[1]
        for name in ("none", "outlier")
    )
    assert plain["tpr"] == cloaked["tpr"] == 1
    assert cloaked["fpr"] >= plain["fpr"] + 0.25


def test_priv_bayes_with_a_declared_domain_stays_within_its_bound(people):
    with warnings.catch_warnings():
        warnings.simplefilter("error", PrivacyLeakWarning)
        result = small().evaluate(PrivBayes(0.1, schema=SCHEMA, random_state=1), people, [0])
    assert result.outlier_count == 0
    assert result.interval[0] <= np.tanh(0.1 / 2)


def test_fresh_rows_give_nobody_away_and_both_worlds_have_one_size(people):
    seen = []

    def fresh(table, rng):
        seen.append(len(table))
        return people.iloc[2:].sample(len(table), random_state=rng)

    result = small(nonmember="random").evaluate(fresh, people, [0, 1, 2])
    assert (result.outlier_count, result.interval[0]) == (0, 0)
    # Three worlds with a target, and one without that they share.
    assert seen == [40] * (3 + 1) * (4 + 8)


def test_an_ordinary_row_is_found_in_a_generalised_release(people):
    def generalise(table):
        low = np.floor(table["cost"]).astype(int)
        return table.assign(
            cost=[f"[{start}, {start + 1})" for start in low],
            ward=table["ward"].map({"a": "{a, b}", "b": "{a, b}"}).fillna("*"),
        )

    result = small("match").evaluate(generalise, people, [5])
    assert result.per_target.loc[5, ["tpr", "fpr", "found"]].tolist() == [1, 0, True]


def test_the_raw_table_hides_a_target_among_its_doubles(people):
    twins = pd.concat([people.iloc[[5]]] * 200 + [people.iloc[6:106]])
    row = small("match").evaluate(copy, twins, people.iloc[5]).per_target.iloc[0]
    assert (row["raw_tpr"], row["raw_fpr"], row["found"]) == (1, 1, False)


def test_a_target_from_elsewhere_is_matched_whatever_its_dtypes(people):
    population = people.iloc[2:].astype({"ward": "category"})
    target = people.iloc[[0]].astype(str)[["ward", "age", "cost"]]
    assert small("match").evaluate(copy, population, target).risk == 1


def test_an_array_is_handed_over_as_an_array(people):
    def reverse(array):
        return array[::-1, :].astype(np.float32)

    assert small("match").evaluate(reverse, people[["cost", "age"]].to_numpy(), [7]).risk == 1


def test_an_empty_release_is_an_outcome(people):
    def only_with_outlier(table):
        return table if table["cost"].max() > 900 else table.iloc[:0]

    assert small(["summary", "correlation"]).evaluate(only_with_outlier, people[1:], [0]).risk == 1


@pytest.mark.parametrize("sensitive", ["ward", "cost"])
def test_a_secret_leaks_from_a_copy_and_not_from_other_peoples_rows(people, sensitive):
    game = small(sensitive=sensitive, n_test_fits=7)
    leaked = game.evaluate(copy, people.drop(index=1), [0]).per_target.loc[0]
    assert leaked[["tpr", "fpr", "privacy_gain", "found"]].tolist() == [1, 0, 0, True]
    hidden = game.evaluate(lambda table: people[2:40], people.drop(index=1), [0]).per_target.loc[0]
    assert hidden[["advantage", "raw_advantage", "privacy_gain"]].tolist() == [0, 1, 1]


def test_dropping_an_outlier_costs_it_its_prediction(people):
    def without_outliers(table):
        return table[table["cost"] < 900]

    result = small(n_test_fits=4).evaluate_utility(without_outliers, people, [0], label="ward")
    own = result.per_target.loc[0]
    assert own["advantage"] == own["raw_without_target"] == 0
    assert own["raw_advantage"] > 0.3
    assert result.scores.loc[(0, "others"), "with_target"] == pytest.approx(1 / 3, abs=0.07)
    assert "ward" in result.plot().get_title()


def test_as_a_scorer_it_plays_for_the_outliers_of_both_folds(people):
    X, y = people[["cost", "age"]], people["ward"]
    scorer = pickle.loads(pickle.dumps(small("match", n_targets=1, n_shadow_fits=2)))
    model = make_pipeline(Unsanitized(), DummyClassifier()).fit(X[100:], y[100:])
    assert scorer(model, X[:100], y[:100]) == 0


def test_dask_gives_the_same_scores(people):
    distributed = pytest.importorskip("distributed")
    game = small(n_shadow_fits=2, n_test_fits=6)
    alone = game.evaluate(IndHist(), people, [9])
    options = {"protocol": "tcp", "processes": False, "n_workers": 2, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", **options), parallel_config("dask"):
        spread = game.set_params(n_jobs=2).evaluate(IndHist(), people, [9])
    pd.testing.assert_frame_equal(alone.scores, spread.scores)
    assert (alone.risk, alone.interval) == (spread.risk, spread.interval)


def test_a_texas_outlier_is_found_until_it_is_capped(texas, texas_uncapped):
    charges = [name for name in texas.frame if name.startswith("TOTAL_CHARGES")]
    game = small(seed_size=300)
    found = [
        game.evaluate(BayNet(25), data.frame[charges], TEXAS_TARGETS[-1:]).outlier_count
        for data in (texas_uncapped, texas)
    ]
    assert found == [1, 0]


def test_pick_outliers_skips_identifiers_and_doubles(people):
    table = pd.concat([people, people.iloc[[0]]], ignore_index=True)
    table["name"] = "p" + table.index.where(table.index < 400, 0).astype(str)
    assert pick_outliers(table, 2).index.tolist() == [0, 1]
    with pytest.raises(ValueError, match="401 outliers from 400 distinct"):
        pick_outliers(table, 401)


@pytest.mark.parametrize(
    ("options", "targets", "message"),
    [
        ({"features": "moments"}, [0], "features must be one of"),
        ({"nonmember": "twin"}, [0], "nonmember must be one of"),
        ({"sensitive": "wards"}, [0], "Did you mean 'ward'"),
        ({"seed_size": 300}, [0], "too few for a reference"),
        ({"n_test_fits": 3}, [0], "might be chance"),
        ({}, [400], "positions in the population"),
        ({}, [], "targets is empty"),
        ({}, pd.DataFrame({"cost": [1.0]}), "'age' is not a column"),
    ],
)
def test_a_game_that_cannot_be_played_is_an_error(people, options, targets, message):
    with pytest.raises(ValueError, match=message):
        small(**options).evaluate(copy, people, targets)
