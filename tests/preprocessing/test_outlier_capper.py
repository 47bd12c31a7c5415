import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skpriv import OutlierCapper, hospital_discharges_schema


def test_it_clips_like_pandas_at_the_columns_precision(discharges):
    table = discharges.assign(flag=(np.arange(1000) < 10).astype(int))
    capped, expected = OutlierCapper(0.9, 0.1).fit_transform(table), table.copy()
    for name, decimals in {
        "age": 0,
        "n_procedures": 0,
        "length_of_stay": 0,
        "total_charges": 2,
    }.items():
        expected[name] = table[name].clip(*table[name].quantile([0.1, 0.9]).round(decimals))
    assert_frame_equal(capped, expected.astype(table.dtypes))


def test_missing_values_and_nullable_dtypes_survive():
    table = pd.DataFrame({"n": pd.array([1, None, 900], dtype="Int64")}, index=[4, 4, 2])
    capped = OutlierCapper(bounds={"n": (None, 10.5)}).fit_transform(table)
    assert_frame_equal(capped, table.clip(upper=10))


def test_public_bounds_learn_nothing(discharges):
    capper = OutlierCapper(bounds=hospital_discharges_schema()).fit(discharges)
    assert not capper.learns_from_data_
    assert capper.bounds_["age"] == (0, 100)


def test_a_mistyped_column_is_refused(discharges):
    with pytest.raises(ValueError, match="Did you mean 'age'"):
        OutlierCapper(bounds={"agee": (0, 90)}).fit(discharges)
