"""A model's own training rows are refused as non-members, and other rows never are."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from skpriv import (
    IndHist,
    LikelihoodRatioAttack,
    MembershipInference,
    MembershipResult,
    PrivacyLeakWarning,
    SanitizedClassifier,
    Unsanitized,
)

X, y = make_classification(600, n_features=5, flip_y=0.3, random_state=0)
ATTACKS = [MembershipInference("loss"), LikelihoodRatioAttack(n_shadows=4)]
SOME = np.random.default_rng(0).permutation(300)[:100]
pytestmark = pytest.mark.filterwarnings("error::skpriv.PrivacyLeakWarning")


def tree(sanitizer=None):
    """A model that memorises, and has only two distinct predictions."""
    return SanitizedClassifier(sanitizer or Unsanitized(), DecisionTreeClassifier(random_state=0))


@pytest.mark.parametrize("attack", ATTACKS)
def test_scorers_and_evaluate(attack):
    model = tree().fit(X[:300], y[:300])
    for route in (attack, lambda m, *rows: attack.evaluate(m, X[:300], y[:300], *rows)):
        for rows in (slice(300), SOME):
            with pytest.raises(ValueError, match="own training rows"):
                route(model, X[rows], y[rows])
        with pytest.warns(PrivacyLeakWarning, match="Some non-members"):
            route(model, X[250:], y[250:])
        route(model, X[300:], y[300:])


def test_the_synthetic_rows_that_a_model_was_trained_on():
    model = tree(IndHist(random_state=0)).fit(X[:300], y[:300])
    release = model.sanitizer_._released_rows().to_numpy()
    with pytest.raises(ValueError, match="own training rows"):
        MembershipInference()(model, release[:, :-1].astype(float), release[:, -1].astype(int))


@pytest.mark.parametrize("form", [sparse.csr_matrix, pd.DataFrame, np.ndarray.tolist, None])
def test_any_form_of_input(form):
    rows = form(X) if form else [dict(zip("abcde", row, strict=True)) for row in X]
    model = LogisticRegression() if form else make_pipeline(DictVectorizer(), LogisticRegression())
    members = rows[:300], y[:300]
    ATTACKS[0].evaluate(model.fit(*members), *members, rows[300:], y[300:])
    with pytest.raises(ValueError, match="own training rows"):
        ATTACKS[0].evaluate(model, *members, rows[100:200], y[100:200])


@pytest.mark.parametrize(
    ("model", "rows"), [(LogisticRegression(), SOME), (DecisionTreeClassifier(), slice(300))]
)
def test_saved_predictions(model, rows):
    proba = model.fit(X[:300], y[:300]).predict_proba(X)
    given = proba[:300], y[:300], proba[rows], y[rows]
    with pytest.raises(ValueError, match="own training rows"):
        ATTACKS[0].evaluate_predictions(*given)
    with pytest.raises(ValueError, match="own training rows"):
        ATTACKS[1].evaluate_predictions(*given, shadow_predictions=[proba])


@pytest.mark.parametrize("n_classes", [2, 30])
@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("model", [DummyClassifier(), DecisionTreeClassifier()])
def test_few_distinct_predictions_on_a_stratified_split_are_fine(model, n_classes, is_sorted):
    labels = np.repeat(np.arange(n_classes), 600 // n_classes)
    halves = train_test_split(np.arange(600), test_size=0.5, stratify=labels, random_state=0)
    first, second = (labels[np.sort(half) if is_sorted else half] for half in halves)
    proba = model.fit(first[:, None], first).predict_proba
    given = proba(first[:, None]), first, proba(second[:, None]), second
    assert ATTACKS[0].evaluate_predictions(*given).interval[0] == 0


def test_a_train_score_is_nan_and_the_test_score_stands():
    model = SanitizedClassifier(Unsanitized(), RandomForestClassifier(10, random_state=0))
    scoring = {"privacy": MembershipInference(), "accuracy": "accuracy"}
    with pytest.warns(UserWarning, match="return_train_score"):
        scores = cross_validate(model, X, y, scoring=scoring, cv=2, return_train_score=True)
    assert np.isnan(scores["train_privacy"]).all()
    assert (scores["test_privacy"] < 0.9).all()
    assert (scores["train_accuracy"] > 0.9).all()


def test_a_result_cannot_be_asserted():
    result = MembershipResult.from_scores(np.ones(50), np.zeros(50), attack="planted")
    with pytest.raises(TypeError, match=r"result\.interval\[1\] <= "):
        assert result
