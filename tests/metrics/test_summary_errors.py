import numpy as np
import pandas as pd
import pytest

from skpriv.metrics.summary_errors import (
    error_in_mean,
    error_in_median,
    error_in_range,
    error_in_std,
)


def test_against_pandas(discharges):
    real = discharges.select_dtypes("number")
    release = (real.iloc[:300] * 1.2).mask(real.iloc[:300] % 7 == 0)
    deviation, span = real.std(ddof=0), real.max() - real.min()
    expected = {
        error_in_mean: (release.mean() - real.mean()) / deviation,
        error_in_median: (release.median() - real.median()) / deviation,
        error_in_std: release.std(ddof=0) / deviation - 1,
        error_in_range: (release.max() - release.min()) / span - 1,
    }
    for metric, errors in expected.items():
        assert metric(real, release) == pytest.approx(errors.abs().mean())


def test_a_constant_column_is_its_own_unit():
    assert error_in_mean([0.1] * 7, [0.15] * 7) == pytest.approx(0.5)
    assert error_in_mean([0.0] * 7, [0.15] * 7) == pytest.approx(0.15)


def test_a_column_that_lost_every_number_is_named():
    real = pd.DataFrame({"cost": [1.5, 2.5]})
    with pytest.raises(ValueError, match="'cost' has no number"):
        error_in_mean(real, real.assign(cost=np.nan))
