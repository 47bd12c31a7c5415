import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from skpriv import BayNet, Categorical, Identifier, Numeric, Schema, SchemaWarning
from skpriv.table.binning import equal_width_bins, quantile_bins, round_edges
from skpriv.table.codec import TableCodec
from skpriv.table.encoded import Range, draw_codes
from skpriv.testing.input_checks import _mixed_dtypes

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def test_every_dtype_survives_encoding():
    table = _mixed_dtypes(100)
    codec = TableCodec.fit(table, Schema(), policy="declared")
    assert_frame_equal(codec.decode(codec.encode(table).columns), table)


def test_declared_codes_match_a_column_of_numbers():
    table = pd.DataFrame({"ward": [1, 2, 2]})
    codec = TableCodec.fit(table, Schema({"ward": Categorical(["02", "01"])}), policy="public")
    assert codec.encode(table).columns[0].tolist() == [1, 0, 0]


def test_a_schema_that_mostly_mismatches_is_refused(discharges):
    with pytest.raises(ValueError, match="'sex' are not among"):
        BayNet(schema={"sex": Categorical(["female", "male"])}).fit(discharges)


def test_text_in_a_numeric_column_is_named_but_not_shown():
    table = pd.DataFrame({"age": ["31", "Ann Smith"]})
    with pytest.raises(ValueError, match="'age' should hold numbers") as error:
        BayNet(schema={"age": Numeric(0, 99)}).fit(table)
    assert "Ann" not in str(error.value)


def test_a_long_identifier_is_replaced_or_dropped():
    table = pd.DataFrame({"note": np.arange(300_000).astype(str), "x": np.arange(300_000) % 3})
    with pytest.warns(SchemaWarning, match="note"):
        assert not BayNet().sanitize(table)["note"].isin(table["note"]).any()
    assert list(BayNet(schema={"note": Identifier("drop")}).sanitize(table[:50])) == ["x"]


@quick
@given(st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=60), st.integers(1, 12))
def test_a_value_drawn_from_a_bin_falls_in_it(values, n_bins):
    ticks = np.array([*values, np.nan])
    domain = Range(min(values), max(values), integer=True, nullable=True)
    for bins in (equal_width_bins(domain, n_bins), quantile_bins(ticks, domain, n_bins)):
        codes = bins.encode(ticks)
        assert (bins.encode(bins.decode(codes, np.random.default_rng(0))) == codes).all()
        assert bins.size <= n_bins + 1


@quick
@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6), st.integers(1, 20))
def test_round_bands_cover_their_range(low, width, n_bins):
    edges = round_edges(low, low + width, n_bins, Range(low, low + width))
    assert edges[0] <= low < edges[1]
    assert edges[-2] <= low + width < edges[-1]
    assert len(edges) <= n_bins + 3


def test_codes_are_drawn_in_proportion():
    weights = np.array([[1, 0, 3], [0, 5, 0]])
    drawn = draw_codes(weights, np.resize([0, 1], 20_000), np.random.default_rng(0))
    assert set(drawn[1::2]) == {1}
    assert np.bincount(drawn[::2]) / 10_000 == pytest.approx([0.25, 0, 0.75], abs=0.015)


@pytest.mark.parametrize(
    "spec", [Numeric(0, 9, integer=True, nullable=True), Categorical([1, 2, None])]
)
def test_one_missing_value_does_not_show_in_a_public_domain(spec):
    full, gapped = (
        TableCodec.fit(pd.DataFrame({"x": [1, 2, last]}), Schema({"x": spec}), policy="public")
        for last in (2, None)
    )
    assert full == gapped


@pytest.mark.parametrize("dtype", [object, "string[python]"])
def test_one_crafted_text_does_not_recode_the_others(dtype):
    table = pd.DataFrame({"sex": ["F\0x", "F", "F", "M"]}, dtype=dtype)
    codec = TableCodec.fit(table, Schema({"sex": Categorical(["M", "F"])}), policy="public")
    assert codec.columns[0].encode(table["sex"]).tolist() == [-1, 1, 1, 0]
