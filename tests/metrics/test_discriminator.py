import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from skpriv import discriminator_score, make_hospital_discharges


def test_fresh_rows_cannot_be_told_apart():
    # One score has a standard error near 0.035 at this size.
    samples = (make_hospital_discharges(1600, random_state=seed) for seed in range(4))
    assert np.mean([discriminator_score(rows[:1000], rows[1000:]) for rows in samples]) > 0.95


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_shifted_normals_get_the_score_of_the_best_classifier(estimator):
    real, release = np.random.default_rng(0).normal(size=(2, 3000, 2))
    score = discriminator_score(real, release + np.array([1, 0]), estimator=estimator)
    assert score == pytest.approx(2 * norm.sf(1 / np.sqrt(2)), abs=0.05)


@pytest.mark.parametrize("jitter", [0, 0.001])
@pytest.mark.parametrize("estimator", [None, ExtraTreesClassifier(20, random_state=0)])
def test_copied_rows_do_not_hide_the_rows_that_are_wrong(estimator, jitter):
    rng = np.random.default_rng(0)
    real = rng.normal(size=(600, 6))
    release = real + jitter * rng.normal(size=real.shape)
    release[:180] += 10
    assert discriminator_score(real, release, estimator=estimator) == pytest.approx(0.7, abs=0.05)


def test_how_often_a_repeated_row_occurs_is_a_clue():
    real, release = (pd.Series(["a", "b"]).repeat(n) for n in ([500, 500], [900, 100]))
    assert discriminator_score(real, release) == pytest.approx(0.6, abs=0.03)


def test_small_tables_work_down_to_a_stated_limit():
    real = np.arange(10.0)
    assert discriminator_score(real, real + 100) < 0.3
    with pytest.raises(ValueError, match="needs 10 rows"):
        discriminator_score(real, real[:9])
