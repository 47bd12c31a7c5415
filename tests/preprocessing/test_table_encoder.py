import numpy as np
import pandas as pd
import pytest

from skpriv import TableEncoder


def encode(values, **parameters):
    encoder = TableEncoder(**parameters)
    array = encoder.fit_transform(pd.DataFrame({"x": values}))
    return dict(zip(encoder.get_feature_names_out(), array.T.tolist(), strict=True))


def test_bands_become_middles_and_open_ones_lie_beyond_their_end():
    assert encode(["<30", "[30, 40)", "42", ">=50"]) == {"x": [25, 35, 42, 55]}
    assert encode(["<40", ">=40"]) == {"x": [30, 50]}
    assert encode(["[1, 3]", "4 or missing", "*", None]) == {
        "x": [2, 4, 3, 3],
        "x is missing": [0, 0, 1, 1],
    }


def test_bands_of_time_lie_on_the_scale_of_their_values():
    dates = encode(["[2020-01-01, 2020-01-03)", "2021-05-05", "2021-05-05 10:00:00"])
    assert dates == encode(
        pd.to_datetime(["2020-01-02 00:00", "2021-05-05 00:00", "2021-05-05 10:00"])
    )
    spans = encode(["[1 days 00:00:00, 3 days 00:00:00]", "0 days 05:00:00"])
    assert spans == encode(pd.to_timedelta([48, 5], unit="h"))


def test_a_set_is_shared_among_its_members():
    assert encode(["a", "{a, b}", "*", None]) == {
        "x=*": [0, 0, 1, 0],
        "x=a": [1, 0.5, 0, 0],
        "x=b": [0, 0.5, 0, 0],
    }


def test_text_that_only_looks_generalised_stays_categories():
    assert list(encode(["<=50K", ">50K"])) == ["x=<=50K", "x=>50K"]
    assert list(encode(["1", "2", "*"])) == ["x=*", "x=1", "x=2"]
    assert list(encode(["1", "2", "*"], max_categories=2)) == ["x", "x is missing"]


def test_rare_and_unseen_categories_get_no_indicator():
    encoder = TableEncoder(max_categories=2).fit(pd.DataFrame({"x": list("aabbc")}))
    rows = encoder.transform(pd.DataFrame({"x": ["b", "c", "z", None]}))
    assert rows.tolist() == [[0, 1], [0, 0], [0, 0], [0, 0]]


def test_gaps_infinities_and_identifiers_never_reach_the_model():
    table = pd.DataFrame({"x": [np.nan, np.inf, *range(18)], "name": [f"p{i}" for i in range(20)]})
    encoder = TableEncoder()
    rows = encoder.fit_transform(table.assign(void=None))
    assert list(encoder.get_feature_names_out()) == ["x", "x is missing"]
    assert np.isfinite(rows.astype(np.float32)).all()
    assert rows[0].tolist() == pytest.approx([9, 1])
