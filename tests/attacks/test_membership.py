import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from skpriv import (
    IndHist,
    MembershipInference,
    MembershipResult,
    NHSSanitizer,
    SanitizedClassifier,
    SanitizedRegressor,
    TableEncoder,
    Unsanitized,
)


def null_predictions(rng, n_rows):
    proba = rng.dirichlet([1, 1, 1], n_rows)
    return proba, (rng.random((n_rows, 1)) > proba.cumsum(axis=1)).sum(axis=1)


@pytest.fixture
def parity(data_dir):
    saved = np.load(data_dir / "tfp_parity.npz")
    return [saved[f"{what}_{side}"] for side in ("train", "test") for what in ("probs", "labels")]


def test_the_threshold_attack_equals_tensorflow_privacy(parity, data_dir):
    theirs = json.loads((data_dir / "tfp_parity.json").read_text())["member"]["THRESHOLD_ATTACK"]
    ours = MembershipInference("loss").evaluate_predictions(*parity)
    assert ours.auc == pytest.approx(theirs["auc"]["mean"], abs=1e-9)
    assert ours.max_advantage == pytest.approx(theirs["advantage"]["mean"], abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_attack_is_as_strong_as_their_trained_ones(parity, seed):
    assert MembershipInference(random_state=seed).evaluate_predictions(*parity).auc >= 0.83


def test_figures_agree_with_the_closed_form_and_scikit_learn():
    rng = np.random.default_rng(0)
    members, others = rng.normal(1, 1, 6000).round(1), rng.normal(0, 1, 3000).round(1)
    result = MembershipResult.from_scores(members, others, attack="shift")
    truth, scores = np.arange(9000) < 6000, np.r_[members, others]
    fpr, tpr, _ = roc_curve(truth, scores, drop_intermediate=False)
    assert result.interval[0] < 2 * norm.cdf(0.5) - 1 < result.interval[1]
    assert result.auc == pytest.approx(roc_auc_score(truth, scores))
    assert result.tpr_at_fpr(0.01) == pytest.approx(tpr[fpr <= 0.01].max())
    assert result.plot().get_xscale() == "log"


def test_the_epsilon_bound_is_under_the_truth_for_laplace_noise():
    rng = np.random.default_rng(0)
    scores = rng.laplace(1, 1, 20_000), rng.laplace(0, 1, 20_000)
    assert 0.85 < MembershipResult.from_scores(*scores, attack="").epsilon_lower_bound <= 1


def test_with_no_leak_the_advantage_is_unbiased_and_its_interval_covers():
    rng = np.random.default_rng(0)
    attack = MembershipInference(["loss", "confidence", "entropy"])
    results = [
        attack.evaluate_predictions(*null_predictions(rng, 500), *null_predictions(rng, 500))
        for _ in range(400)
    ]
    assert abs(np.mean([r.advantage for r in results])) < 0.01
    assert np.mean([r.max_advantage for r in results]) > 0.04
    intervals = np.array([r.advantage_interval for r in results])
    assert 0.93 <= np.mean((intervals[:, 0] <= 0) & (intervals[:, 1] >= 0)) <= 0.99


@pytest.mark.parametrize(
    "name", ["loss", "confidence", "entropy", "logistic", "knn", "mlp", "forest"]
)
def test_each_attacker_finds_a_planted_leak_and_no_other(name):
    rng, attack = np.random.default_rng(1), MembershipInference(name, n_folds=3)
    (proba, labels), others = null_predictions(rng, 300), null_predictions(rng, 300)
    assert attack.evaluate_predictions(proba, labels, *others).interval[0] == 0
    memorised = 0.3 * proba + 0.7 * np.eye(3)[labels]
    assert attack.evaluate_predictions(memorised, labels, *others).interval[0] > 0.4


def test_a_leak_in_one_class_shows_in_that_class():
    rng = np.random.default_rng(2)
    (proba, labels), (other_proba, other_labels) = (null_predictions(rng, 900) for _ in range(2))
    proba[labels == 2] = [0, 0, 1]
    names = np.array(["c", "b", "a"])
    result = MembershipInference().evaluate_predictions(
        pd.DataFrame(proba, columns=names),
        names[labels],
        pd.DataFrame(other_proba, columns=names)[["a", "b", "c"]],
        names[other_labels],
    )
    assert result.per_class.loc["a", "advantage"] > 0.9
    assert result.per_class.loc[["b", "c"], "low"].max() <= 0


def test_regressors_and_models_without_probabilities(discharges):
    X, y = discharges[["age", "length_of_stay", "n_procedures"]], discharges["total_charges"]
    attack, parts = MembershipInference(), (X[:500], y[:500], X[500:], y[500:])
    tree = SanitizedRegressor(Unsanitized(), DecisionTreeRegressor()).fit(*parts[:2])
    assert attack(tree, *parts[2:]) == 1 - attack.evaluate(tree, *parts).risk < 0.4
    assert attack.evaluate(LinearRegression().fit(*parts[:2]), *parts).interval[0] == 0
    sex = discharges["sex"]
    ridge = RidgeClassifier().fit(X[:500], sex[:500])
    assert attack.evaluate(ridge, X[:500], sex[:500], X[500:], sex[500:]).interval[0] == 0


def fitted(sanitizer, table):
    model = make_pipeline(TableEncoder(), RandomForestClassifier(30, random_state=0))
    X, y = table.drop(columns="mortality_risk"), table["mortality_risk"]
    return SanitizedClassifier(sanitizer, model).fit(X[:500], y[:500]), X[500:], y[500:]


def test_released_members_measure_overfitting_and_seed_members_leakage(discharges):
    arguments = fitted(IndHist(random_state=0), discharges)
    assert pickle.loads(pickle.dumps(MembershipInference()))(*arguments) > 0.9
    assert MembershipInference(members="released")(*arguments) < 0.3


def test_an_anonymizer_is_judged_on_the_people_it_released(discharges):
    sanitizer = NHSSanitizer(15, quasi_identifiers=["age", "sex", "ethnicity"], random_state=0)
    result = MembershipInference().evaluate_estimator(*fitted(sanitizer, discharges))
    assert result.risk == result.released.risk > result.advantage + 0.1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p, y: (p * np.nan, y), "NaN"),
        (lambda p, y: (p * 3, y), "add up to 1"),
        (lambda p, y: (p[:3], y[:3]), "at least 5 members"),
        (lambda p, y: (p, y[:-1]), "shape"),
        (lambda p, y: (p, y + 7), "classes="),
    ],
)
def test_an_attack_that_cannot_run_is_an_error(spoil, message):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=message):
        MembershipInference().evaluate_predictions(
            *spoil(*null_predictions(rng, 50)), *null_predictions(rng, 50)
        )
