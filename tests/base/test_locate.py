import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from skpriv import (
    BayNet,
    MembershipInference,
    OutlierCapper,
    RiskResult,
    SanitizedClassifier,
    Unsanitized,
    make_release_scorer,
    statistical_similarity,
)

against_holdout = make_release_scorer(statistical_similarity, against="holdout")
NUMBERS = ["age", "length_of_stay", "total_charges"]


def tree():
    return DecisionTreeClassifier(random_state=0)


def raw():
    return make_pipeline(Unsanitized(), tree())


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), Unsanitized(), tree()),
        make_pipeline(make_pipeline(OutlierCapper(), StandardScaler(), Unsanitized()), tree()),
        make_pipeline(StandardScaler(), SanitizedClassifier(Unsanitized(), tree())),
        GridSearchCV(make_pipeline(StandardScaler(), raw()), {}, cv=2),
        VotingClassifier([("only", raw())]),
    ],
)
def test_held_out_rows_take_the_path_of_the_seed_rows(model, discharges):
    X, y = discharges[NUMBERS], discharges["severity"]
    model.fit(X[:500], y[:500])
    assert against_holdout(model, X[:500], y[:500]) == pytest.approx(1)
    with pytest.raises(ValueError, match="its own training rows"):
        MembershipInference()(model, X[:500], y[:500])
    assert MembershipInference()(model, X[500:], y[500:]) < 0.7


def test_a_transformed_target_is_transformed_for_the_holdout_too(discharges):
    X, y = discharges[NUMBERS[:2]], discharges["total_charges"]
    inner = make_pipeline(Unsanitized(), DecisionTreeRegressor())
    model = TransformedTargetRegressor(inner, func=np.log, inverse_func=np.exp).fit(X, y)
    assert against_holdout(model, X, y) == pytest.approx(1)


def test_a_branch_has_a_release_but_no_model_of_its_own(discharges):
    branches = make_column_transformer((Unsanitized(), ["age"]), (FunctionTransformer(), NUMBERS))
    X, y = discharges[NUMBERS], discharges["sex"]
    model = make_pipeline(branches, tree()).fit(X, y)
    assert against_holdout(model, X, y) == pytest.approx(1)
    with pytest.raises(ValueError, match="sanitizer's output alone"):
        MembershipInference()(model, X, y)


def test_a_scorer_says_why_it_cannot_find_the_rows(discharges, tmp_path):
    X, y = discharges[NUMBERS], discharges["sex"]
    cached = make_pipeline(BayNet(random_state=0), tree(), memory=str(tmp_path))
    cases = {
        "no fitted skpriv sanitizer": tree(),
        "2 fitted sanitizers": VotingClassifier([("a", raw()), ("b", raw())]),
        "memory=": cached,
    }
    make_pipeline(BayNet(random_state=0), tree(), memory=str(tmp_path)).fit(X, y)
    for message, model in cases.items():
        with pytest.raises(ValueError, match=message):
            MembershipInference()(model.fit(X, y), X, y)


def test_a_failed_attack_cannot_become_a_result():
    with pytest.raises(ValueError, match="no valid risk"):
        RiskResult(attack="any", judged="table", risk=np.nan, interval=(0, 1))
