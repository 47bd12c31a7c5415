import datetime as dt
import json
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from skpriv import Categorical, Datetime, Duration, Guarantee, Identifier, Numeric, Schema
from skpriv._registry import locations
from skpriv.storage.saved.classes import RECORDS, class_named, name_of
from skpriv.storage.saved.dtypes import describe_zone
from skpriv.storage.saved.state import from_document, to_document

ARROW_TYPES = [
    pa.int8(),
    pa.float64(),
    pa.bool_(),
    pa.string(),
    pa.large_string(),
    pa.date32(),
    pa.time64("ns"),
    pa.duration("us"),
    pa.timestamp("ms", "Asia/Tokyo"),
    pa.decimal128(9, 2),
    pa.dictionary(pa.int32(), pa.string()),
]
VALUES = [
    *(None, True, 10**30, -0.0, float("nan"), float("-inf"), "é\ud800", b"\x00", pd.NA, pd.NaT),
    *([1, (2, [3])], {(1, "a"): {2: 3}, "array": [0]}, {1}, frozenset("a"), range(1, 9, 2)),
    *(np.float32(0.1), np.uint64(2**64 - 1), np.bool_(True), np.str_("a"), np.float64("nan")),
    *(np.datetime64("1650-01-01"), np.timedelta64(3, "ns"), np.datetime64("NaT", "us")),
    *(Decimal("1.10"), UUID(int=5), Path("a/b.csv"), pd.Interval(1, 2.5, "left")),
    *(pd.Period("2020-03"), pd.Period("2020"), pd.Period("2020-03-01 10:00", "15min")),
    *(pd.Timestamp("1650-02-03"), pd.Timestamp("2020-01-01 00:00:00.000000001"), pd.Timedelta(1)),
    pd.Timestamp("2020-10-25 01:30", tz="UTC").tz_convert("Europe/London"),
    *(dt.date(1500, 1, 2), dt.time(1, 2, 3), dt.timedelta(-1, 2, 3), dt.datetime(2020, 1, 2, 3)),
    dt.datetime(2020, 6, 1, tzinfo=dt.timezone(dt.timedelta(hours=-3.5))),
    *(np.array([[1, 2]], dtype=np.int8), np.array(["a", 1, None], dtype=object)),
    pd.Index(["a", 1]),
    *map(np.dtype, ("O", "float32", "datetime64[s]", "<U3")),
    *map(pd.api.types.pandas_dtype, ("UInt8", "Float32", "boolean", "string", "string[pyarrow]")),
    *(pd.Series(["text"]).dtype, pd.PeriodDtype("M"), pd.SparseDtype(float, 0.0)),
    *(pd.DatetimeTZDtype("us", zone) for zone in ("UTC", "America/New_York", "+05:30")),
    *(pd.CategoricalDtype(), pd.CategoricalDtype(["b", "a"], ordered=True)),
    pd.cut([1, 5], 2).dtype,
    pd.CategoricalDtype(pd.date_range("2020", periods=2, tz="Asia/Tokyo").tolist()),
    *map(pd.ArrowDtype, ARROW_TYPES),
    Guarantee(k=5, quasi_identifiers=("age", 0)).voided_by("Why."),
    Schema(
        {
            0: Numeric(0, 1.5, decimals=2, from_data=True),
            ("a", "b"): Categorical([dt.date(2020, 1, 1), 1, "1", None]),
            "when": Datetime("1700-01-01", "2020-01-01", resolution="D"),
            "stay": Duration("0 days", "30 days"),
            "name": Identifier("drop"),
        }
    ),
]


def round_trip(value):
    arrays = []
    text = json.dumps(to_document(value, arrays), allow_nan=False)
    return from_document(json.loads(text), arrays)


def test_values_come_back_with_their_types():
    for value in VALUES:
        copy = round_trip(value)
        assert type(copy) is type(value)
        assert repr(copy) == repr(value)
        if isinstance(value, pd.api.extensions.ExtensionDtype):
            assert copy == value


def test_every_kind_of_zone_is_stored_by_name():
    zones = ZoneInfo("Europe/London"), pd.DatetimeTZDtype(tz="dateutil/Europe/London").tz
    assert [describe_zone(zone) for zone in zones] == ["Europe/London"] * 2


@pytest.mark.parametrize(
    "value", [pd.DataFrame({"a": [1]}), pd.Series([1]), len, pd.ArrowDtype(pa.list_(pa.int8()))]
)
def test_rows_and_code_have_no_form(value):
    with pytest.raises(TypeError):
        to_document({"nested": [value]}, [])


def test_a_zone_cannot_be_a_path():
    with pytest.raises(ValueError, match="ZoneInfo keys"):
        from_document({"dtype": ["zoned", "us", "../UTC"]}, [])


def test_a_field_added_since_saving_gets_its_default():
    assert from_document({"record": ["Guarantee", ["k", 5]]}, []) == Guarantee(k=5)


@pytest.mark.parametrize("allowed", [RECORDS, locations()], ids=["records", "sanitizers"])
def test_each_listed_class_is_where_the_list_says(allowed):
    assert [name_of(class_named(name, allowed), allowed) for name in allowed] == list(allowed)
