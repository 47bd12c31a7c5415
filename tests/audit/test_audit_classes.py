"""A class that a model gives away is a leak, and a class that is high by luck is not."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from skpriv import (
    LikelihoodRatioAttack,
    MembershipInference,
    SanitizedClassifier,
    Unsanitized,
    audit_predictions,
    write_report,
)


def predictions(sizes, rng, exposed=()):
    """Rare classes get low probabilities: for `exposed` ones far higher, and yet the lowest."""
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    logits = rng.normal(0, 0.3, (len(labels), len(sizes))) + 2 * np.log(sizes)
    rows = np.flatnonzero(np.isin(labels, exposed))
    logits[rows, labels[rows]] += 2.5
    return softmax(logits, axis=1), labels


def audit(sizes, exposed=(), seed=0, other_sizes=None):
    rng, names = np.random.default_rng(seed), np.array([f"dx{i}" for i in range(len(sizes))])
    sides = predictions(sizes, rng, exposed), predictions(other_sizes or sizes, rng)
    given = [part for proba, labels in sides for part in (proba, names[labels])]
    return audit_predictions(*given, classes=names, random_state=seed)


def test_an_exposed_rare_class_is_a_leak_and_is_named(tmp_path):
    result = audit([3000, 2000, 40], exposed=[2])
    assert result.attacks["MembershipInference"].interval[1] < 0.1
    assert result.verdict == "leak"
    assert result.worst.risk > 0.9
    assert "class dx2 " in result.reasons[0]
    write_report(result, tmp_path / "report.html")
    assert "class dx2 " in (tmp_path / "report.html").read_text("utf-8")
    assert audit([3000, 2000, 40]).verdict == "pass"


def test_a_class_too_small_to_name_is_a_leak_without_its_name_or_figures():
    result = audit([3000, 30], exposed=[1], other_sizes=[1000, 10])
    assert result.verdict == "leak"
    assert "too small to name" in result.reasons[0]
    assert "dx1" not in str(result) + str(result.to_dict())
    assert result.worst.risk < 0.1


def test_many_tiny_classes_are_judged_together():
    sizes = [4000, *[3] * 20]
    assert "small classes together" in audit(sizes, exposed=range(1, 21)).reasons[0]
    assert audit(sizes).verdict == "pass"


def test_the_bound_allows_for_the_number_of_classes():
    rng, attack, alone, jointly = np.random.default_rng(0), MembershipInference("loss"), 0, 0
    for _ in range(40):
        sides = (predictions([15] * 60, rng) for _ in range(2))
        table = attack.evaluate_predictions(*next(sides), *next(sides)).per_class
        alone += (table["low"] > 0).any()
        jointly += (table["joint_low"] > 0).any()
    assert jointly <= 1 < alone


@pytest.mark.parametrize("attack", [MembershipInference(), LikelihoodRatioAttack(n_shadows=8)])
def test_a_scorer_gives_the_worst_class(attack):
    X, _ = make_classification(3000, n_features=5, random_state=0)
    y = (np.random.default_rng(0).random(3000) < 0.03).astype(int)
    model = SanitizedClassifier(Unsanitized(), DecisionTreeClassifier(random_state=0))
    arguments = model.fit(X[:1500], y[:1500]), X[1500:], y[1500:]
    assert attack.set_params(worst_class=False)(*arguments) > 0.85
    assert attack.set_params(worst_class=True)(*arguments) < 0.2


def test_a_regressor_keeps_its_risk():
    truth, errors = np.random.default_rng(0).normal(size=(2, 2, 200))
    given = truth[0] + 0.2 * errors[0], truth[0], truth[1] + errors[1], truth[1]
    result = MembershipInference().evaluate_predictions(*given)
    assert result.worst_class().interval == result.interval
