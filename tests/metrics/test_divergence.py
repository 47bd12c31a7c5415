import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import chi2_contingency, entropy

from skpriv.metrics.divergence import chi_squared_distance, js_divergence, kl_divergence

COUNTS = np.array([[50, 30, 20], [20, 100, 180]])


@pytest.mark.parametrize("values", [["a", "b", "c"], [1.5, 2.5, np.nan]])
def test_against_scipy(values):
    real, release = (np.repeat(values, counts) for counts in COUNTS)
    assert kl_divergence(real, release, pseudo_count=1e-9) == pytest.approx(entropy(*COUNTS))
    assert js_divergence(real, release) == pytest.approx(jensenshannon(*COUNTS, base=2) ** 2)
    statistic = chi2_contingency(COUNTS, correction=False).statistic
    assert chi_squared_distance(real, release) == pytest.approx(statistic / COUNTS.sum())


def test_disjoint_values_give_the_upper_bounds_and_a_finite_kl():
    real, release = ["a"] * 10, ["b"] * 30
    assert js_divergence(real, release) == chi_squared_distance(real, release) == pytest.approx(1)
    assert 3 < kl_divergence(real, release) < np.inf


def test_equal_shares_cost_nothing_whatever_the_lengths():
    assert kl_divergence(["a", "a", "b"], ["a", "a", "b"] * 50) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("options", [{"pseudo_count": 0}, {"n_bins": 1}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        kl_divergence([1.0], [1.0], **options)
