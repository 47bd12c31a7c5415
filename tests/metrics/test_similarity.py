import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cityblock
from scipy.stats import ks_2samp

from skpriv import (
    column_similarities,
    ks_complement,
    make_hospital_discharges,
    statistical_similarity,
    tv_complement,
)


def test_against_scipy(discharges):
    release = make_hospital_discharges(700, random_state=1).query("diagnosis != 'injury'")
    numeric = discharges.select_dtypes("number").columns
    expected = {}
    for name in discharges:
        if name in numeric:
            expected[name] = 1 - ks_2samp(discharges[name], release[name], method="asymp").statistic
        else:
            shares = [table[name].value_counts(normalize=True) for table in (discharges, release)]
            expected[name] = 1 - cityblock(*pd.DataFrame(shares).fillna(0).to_numpy()) / 2
    expected = pd.Series(expected)
    assert column_similarities(discharges, release).to_dict() == pytest.approx(expected.to_dict())
    assert statistical_similarity(discharges, release) == pytest.approx(expected.mean())
    assert ks_complement(discharges, release) == pytest.approx(expected[numeric].mean())
    assert tv_complement(discharges, release) == pytest.approx(expected.drop(numeric).mean())


def test_missing_values_count():
    assert ks_complement([1.0, 2.0, 1.0, 2.0], [1.0, 2.0, np.nan, np.nan]) == 0.5
    assert tv_complement(["a", "a", "a", "a"], ["a", "a", "a", None]) == 0.75


def test_a_band_counts_as_evenly_spread():
    assert ks_complement(np.arange(30, 40).repeat(5), ["[30, 40)"] * 50) == 1
    assert ks_complement(np.arange(30, 40).repeat(5), ["[30, 50)"] * 100) == pytest.approx(0.5)
