import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skpriv import BayNet, Categorical, Datetime, Mondrian, Numeric, PrivBayes, guarantee_of
from skpriv.preprocessing.area_averager import AreaAverager
from skpriv.preprocessing.bander import Bander
from skpriv.preprocessing.date_coarsener import DateCoarsener
from skpriv.preprocessing.rare_value_remover import RareValueRemover

CENSUS = pd.DataFrame({"income": [31_234, 58_000]}, index=["north", "south"])
STEPS = [Bander({"age": 20}), DateCoarsener(), RareValueRemover(), AreaAverager("region", ["age"])]


@pytest.fixture
def visits(discharges):
    seen = pd.date_range("2023-01-01", periods=200, freq="37h")
    return discharges.loc[:199, ["age", "sex", "region"]].assign(seen=seen).set_axis([3] * 200)


@pytest.mark.parametrize("step", STEPS, ids=repr)
def test_a_step_is_an_ordinary_transformer(step, visits):
    before, fitted = visits.copy(), clone(step).fit(visits)
    result = pickle.loads(pickle.dumps(fitted)).transform(visits)
    assert list(result.columns) == list(fitted.get_feature_names_out())
    assert result.index.equals(visits.index)
    assert result[:1].astype(str).equals(fitted.transform(visits[:1]).astype(str))
    pd.testing.assert_frame_equal(visits, before)
    pl = pytest.importorskip("polars")
    assert clone(step).fit_transform(pl.from_pandas(visits)).shape == result.shape


@pytest.mark.parametrize("sanitizer", [Mondrian(), BayNet()], ids=repr)
def test_the_steps_can_precede_a_sanitizer(sanitizer, visits):
    release = make_pipeline(*clone(STEPS[::-1]), sanitizer).fit_transform(visits)
    assert list(release.columns) == ["age", "sex", "region_mean_age", "seen"]
    assert len(release) == 200


@pytest.mark.filterwarnings("ignore::skpriv.UtilityWarning")
def test_only_steps_that_learn_void_a_private_guarantee(visits):
    schema = {
        "age": Categorical(["<50", ">=50"]),
        "sex": Categorical(["F", "M"]),
        "region_income": Numeric(0, 100_000, nullable=True),
        "seen": Datetime("2023-01-01", "2024-01-01", resolution="D"),
    }
    public = [Bander([50]), DateCoarsener(), AreaAverager("region", averages=CENSUS)]
    for steps, holds in [(public, True), ([RareValueRemover(), *public], False)]:
        assert (
            guarantee_of(make_pipeline(*steps, PrivBayes(schema=schema)).fit(visits)).holds == holds
        )
    assert AreaAverager("region", ["age"]).fit(visits).learns_from_data_


def test_bands_are_ordered_and_leave_gaps_alone():
    bands = Bander(50).fit_transform(pd.DataFrame({"age": [120, np.nan, 7, 50]}))["age"]
    assert bands.cat.codes.tolist() == [2, -1, 0, 1]
    assert bands.cat.categories.tolist() == ["[0, 50)", "[50, 100)", "[100, 150)"]


def test_dates_keep_their_dtype():
    seen = pd.Series(pd.to_datetime(["2024-04-01 00:30", None, "1961-12-31 00:00"]))
    starts = pd.Series(pd.to_datetime(["2024-04-01", None, "1961-12-01"])).astype(seen.dtype)

    def forms(dates):
        return pd.DataFrame({"plain": dates, "zoned": dates.dt.tz_localize("Europe/Paris")})

    pd.testing.assert_frame_equal(DateCoarsener().fit_transform(forms(seen)), forms(starts))
    table = pd.DataFrame({"day": [datetime.date(2024, 5, 17)], "text": ["2024-05-17"]})
    row = DateCoarsener("week", columns=["day", "text"]).fit_transform(table).iloc[0]
    assert row.tolist() == [datetime.date(2024, 5, 13), pd.Timestamp("2024-05-13")]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("replacement", [None, "other"])
def test_rare_and_unseen_values_leave_no_trace(dtype, replacement):
    table = pd.DataFrame({"job": ["nurse", "nurse", "bishop", None, "jester"]}, dtype=dtype)
    remover = RareValueRemover(2, replacement=replacement).fit(table[:4])
    result = remover.transform(table)
    new = replacement or "-"
    assert result["job"].astype(object).fillna("-").tolist() == ["nurse", "nurse", new, "-", new]
    assert b"bishop" not in pickle.dumps([remover, result])


def test_rare_numbers_go_on_request_and_identifiers_are_left_to_the_sanitizer():
    table = pd.DataFrame({"code": [1] * 19 + [9], "name": [f"person {i}" for i in range(20)]})
    pd.testing.assert_frame_equal(RareValueRemover().fit_transform(table), table)
    codes = RareValueRemover(columns="code").fit_transform(table)["code"]
    assert (str(codes.dtype), codes.isna().sum()) == ("Int64", 1)


def test_area_averages_equal_a_group_by_and_hide_small_areas(visits):
    averager = AreaAverager("region", ["age"], min_count=20, digits=None).fit(visits)
    ages = visits.groupby("region")["age"]
    is_large = ages.transform("size") >= 20
    expected = np.where(is_large, ages.transform("mean"), visits["age"].mean())
    assert not is_large.all()
    assert averager.transform(visits)["region_mean_age"].to_numpy() == pytest.approx(expected)
    assert b"islands" not in pickle.dumps(averager)
    rows = pd.DataFrame({"region": ["north", "moon", None]})
    incomes = AreaAverager("region", averages=CENSUS).fit_transform(rows)["region_income"]
    assert incomes.fillna(0).tolist() == [31_000, 0, 0]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Bander({"aeg": 10}), "Did you mean 'age'"),
        (Bander({"sex": 10}), "'sex' should hold numbers"),
        (Bander({"seen": 10}), "'seen'"),
        (Bander(-1), "width"),
        (DateCoarsener("fortnight"), "unit"),
        (DateCoarsener(columns=["age"]), "'age' holds a number"),
        (DateCoarsener(columns=["sex"]), "'sex' should hold dates"),
        (RareValueRemover(0), "min_count"),
        (AreaAverager("region"), "either"),
        (AreaAverager("region", ["sex"]), "'sex' should hold numbers"),
    ],
)
def test_bad_parameters_are_named(step, message, visits):
    with pytest.raises(ValueError, match=message):
        step.fit(visits)
