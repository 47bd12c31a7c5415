import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from scipy import sparse, stats
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from skpriv import (
    IndHist,
    LikelihoodRatioAttack,
    MembershipInference,
    NHSSanitizer,
    SanitizedClassifier,
    SanitizedRegressor,
    TableEncoder,
    Unsanitized,
)

X, y = make_classification(1200, n_features=6, flip_y=0.3, random_state=0)
SIDES = X[:400], y[:400], X[400:800], y[400:800]


def test_it_beats_the_plain_attack_at_a_low_false_positive_rate():
    model = RandomForestClassifier(15, random_state=0).fit(*SIDES[:2])
    result = LikelihoodRatioAttack("all", n_shadows=12).evaluate(model, *SIDES)
    plain = MembershipInference().evaluate(model, *SIDES)
    assert result.tpr_at_fpr(0.01) > plain.tpr_at_fpr(0.01) + 0.1
    assert (result.per_attacker.loc[["lira", "rmia"], "auc"] > plain.auc).all()
    assert result.judged == "model"


def test_a_model_of_other_rows_shows_nothing():
    model = DecisionTreeClassifier(random_state=0).fit(X[800:], y[800:])
    result = LikelihoodRatioAttack("all").evaluate(model, *SIDES)
    assert result.interval[0] == 0
    assert result.auc == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("attacker", ["lira", "rmia"])
@pytest.mark.parametrize("model", [DecisionTreeRegressor(random_state=0), Ridge(1e-3)])
def test_a_regressor_that_memorises_is_caught(attacker, model):
    rows, values = make_regression(200, 150, noise=50, random_state=0)
    model.fit(rows[:100], values[:100])
    attack = LikelihoodRatioAttack(attacker, n_shadows=6)
    assert attack.evaluate(model, rows[:100], values[:100], rows[100:], values[100:]).auc > 0.9


def test_saved_predictions_come_near_the_best_possible_test():
    """Each row has a difficulty, and membership adds 1.5 deviations to its logit."""
    rng = np.random.default_rng(0)
    difficulty, is_member = rng.normal(0, 3, 2000), np.arange(2000) < 1000
    in_shadow = rng.permuted(np.tile(np.arange(40)[:, None] < 20, 2000), axis=0)

    def predict(is_in):
        return 1 / (1 + np.exp(-difficulty - 1.5 * is_in - rng.normal(size=2000)))

    target, labels = predict(is_member), np.ones(1000, dtype=int)
    given = target[:1000], labels, target[1000:], labels
    attack, best = LikelihoodRatioAttack(), stats.norm.cdf(1.5 / np.sqrt(2))
    online = attack.evaluate_predictions(
        *given, shadow_predictions=[predict(rows) for rows in in_shadow], in_shadow=in_shadow
    )
    offline = attack.evaluate_predictions(
        *given, shadow_predictions=[predict(0) for _ in range(20)]
    )
    assert [online.auc, offline.auc] == pytest.approx([best, best], abs=0.04)
    with pytest.raises(ValueError, match="needs shadow models"):
        attack.evaluate_predictions(*given)
    with pytest.raises(ValueError, match="in_shadow must have the shape"):
        attack.evaluate_predictions(*given, shadow_predictions=[target], in_shadow=in_shadow)
    with pytest.raises(ValueError, match="left out of at least one"):
        attack.evaluate_predictions(*given, shadow_predictions=[target], in_shadow=in_shadow[:1])


@pytest.mark.parametrize("wrap", [pd.DataFrame, sparse.csr_array, pl.DataFrame, np.ndarray.tolist])
def test_any_container_and_any_number_of_jobs_gives_the_same_scores(wrap):
    attack = LikelihoodRatioAttack(n_shadows=4)
    expected = attack.evaluate(LogisticRegression().fit(*SIDES[:2]), *SIDES).member_scores
    sides = wrap(SIDES[0]), SIDES[1], wrap(SIDES[2]), SIDES[3]
    with parallel_config("threading"):
        found = attack.set_params(n_jobs=2).evaluate(LogisticRegression().fit(*sides[:2]), *sides)
    assert found.member_scores == pytest.approx(expected, abs=1e-4)


class Watched(IndHist):
    seeds = []  # noqa: RUF012

    def _fit(self, data, rng):
        self.seeds.append(self.random_state)
        super()._fit(data, rng)


def test_as_a_scorer_its_shadows_refit_the_sanitizer_with_fresh_seeds():
    scorer = pickle.loads(pickle.dumps(LikelihoodRatioAttack(n_shadows=6)))
    tree = DecisionTreeClassifier(random_state=0)
    raw = make_pipeline(Unsanitized(), tree).fit(*SIDES[:2])
    synthetic = SanitizedClassifier(Watched(random_state=0), tree).fit(*SIDES[:2])
    assert scorer(raw, *SIDES[2:]) < 0.75 < 0.9 < scorer(synthetic, *SIDES[2:])
    assert len(set(Watched.seeds)) == 1 + 6


def test_the_released_people_set_an_anonymizers_risk():
    table = pd.DataFrame(X[:600]).assign(town=np.r_[np.zeros(200), np.arange(400) // 4][::-1])
    table = table.sample(frac=1, random_state=0).astype({"town": str})
    values = pd.Series(np.random.default_rng(0).normal(size=600), name="value")
    sanitizer = NHSSanitizer(5, quasi_identifiers=["town"], cap=None)
    model = make_pipeline(TableEncoder(), DecisionTreeRegressor(random_state=0))
    fitted = SanitizedRegressor(sanitizer, model).fit(table[:300], values[:300])
    attack = LikelihoodRatioAttack(n_shadows=4)
    result = attack.evaluate_estimator(fitted, table[300:], values[300:])
    assert result.risk == result.released.risk > result.advantage + 0.2


def test_a_model_that_cannot_be_refitted_is_an_error_not_a_low_risk():
    forest = RandomForestClassifier(5, random_state=0)
    frozen = FrozenEstimator(forest.fit(*SIDES[:2]))

    class Service:
        classes_, predict_proba = forest.classes_, staticmethod(forest.predict_proba)

    attack = LikelihoodRatioAttack(n_shadows=4)
    with pytest.raises(ValueError, match="not refitted"):
        attack.evaluate(frozen, *SIDES)
    with pytest.raises(TypeError, match="shadow_model="):
        attack.evaluate(Service(), *SIDES)
    assert attack.set_params(shadow_model=forest).evaluate(Service(), *SIDES).interval[0] > 0
