import numpy as np
import pytest
from scipy import stats

from skpriv._stats.paired import beyond_chance, highest_mean, mean_interval


@pytest.mark.parametrize("wins", [0, 9, 15])
def test_two_outcomes_give_the_exact_binomial_interval(wins):
    differences = np.where(np.arange(15) < wins, 1.0, -1.0)
    exact = stats.binomtest(wins, 15).proportion_ci()
    found = mean_interval(differences, np.random.default_rng(0))
    assert (np.array(found) + 1) / 2 == pytest.approx(np.array(exact), abs=0.01)


@pytest.mark.parametrize("wins", [11, 12, 13, 14])
def test_chance_is_the_sign_test_shared_among_all_tried(wins):
    differences = np.zeros((5, 15))
    differences[0] = np.where(np.arange(15) < wins, 0.5, -0.5)
    expected = stats.binomtest(wins, 15, alternative="greater").pvalue <= 0.05 / 5
    assert beyond_chance(differences, np.random.default_rng(0)).tolist() == [expected] + [False] * 4


def test_the_highest_of_many_is_not_luck():
    rng = np.random.default_rng(0)
    nulls = rng.uniform(-0.6, 0.6, (25, 10, 15))
    risks, intervals = zip(*(highest_mean(null, rng) for null in nulls), strict=True)
    assert np.mean(risks) < 0.7 * nulls.mean(axis=2).max(axis=1).mean()
    assert all(low == 0 for low, _ in intervals)
