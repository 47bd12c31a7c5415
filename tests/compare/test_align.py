import numpy as np
import pandas as pd
import pytest

from skpriv import Categorical, Schema
from skpriv.compare.align import align
from skpriv.compare.aligned import CodedColumn, NumberColumn
from skpriv.compare.points import Cells
from skpriv.table.cells import attach_meanings


def aligned(released, real, **options):
    release, table = pd.DataFrame({"x": released}), pd.DataFrame({"x": real})
    return align(release, {"real table": table}, **options).columns[0]


def held(column, row):
    """Say which real rows one released cell holds."""
    real = column.real[0]
    if isinstance(column, NumberColumn):
        is_within = (real >= column.low[row]) & (real <= column.high[row])
        return (is_within | (np.isnan(real) & column.or_missing[row])).tolist()
    cells = Cells(real, column.size, column.covers)
    return (cells.costs(real, column.release[[row]]) == 0).tolist()


DATES = pd.Series(pd.to_datetime(["1750-01-01", None, "2024-06-30"]))
BERLIN = pd.Series(pd.to_datetime(["2024-01-01 00:30", "2024-07-01 12:00"])).dt.tz_localize("CET")


@pytest.mark.parametrize(
    ("real", "released"),
    [
        ([1, 2, 3], [1.0, 2.0, 3.0]),
        ([1, 2, 3], ["1", "2", "3"]),
        (["01", "02", "x"], pd.Categorical(["01", "02", "x"])),
        (["01", "02", "10"], [1, 2, 10]),
        ([True, False], ["True", "False"]),
        ([True, False], [1, 0]),
        ([1, 0], [True, False]),
        ([0.1, 0.2, np.nan], np.array([0.1, 0.2, np.nan], dtype=np.float32)),
        (pd.array([1, None, 3], dtype="Int64"), [1.0, np.nan, 3.0]),
        (pd.array(["a", None], dtype="string"), np.array(["a", None], dtype=object)),
        (DATES, ["1750-01-01", None, "2024-06-30"]),
        (DATES, DATES.dt.date),
        (BERLIN, BERLIN.dt.tz_convert("UTC")),
        (pd.to_timedelta([1, 2], unit="D"), ["1 days", "2 days"]),
        ([1.0, np.inf, -np.inf], [1.0, np.inf, -np.inf]),
    ],
)
def test_a_copy_matches_whatever_its_dtype(real, released):
    column = aligned(released, real)
    for form in (column, column.binned(10), column.by_value()):
        assert [held(form, row) for row in range(len(real))] == np.eye(len(real)).tolist()


@pytest.mark.parametrize(
    ("cell", "real", "expected"),
    [
        ("[30, 40)", [29, 30, 39, 40], [0, 1, 1, 0]),
        ("(0.1, 0.3]", [0.1, 0.2, 0.3, 0.4], [0, 1, 1, 0]),
        ("[0.1, 0.3)", [0.1, 0.29, 0.3], [1, 1, 0]),
        ("30-39", [29, 30, 39, 40], [0, 1, 1, 0]),
        (">= 90", [89, 90, 120], [0, 1, 1]),
        ("[1, 2] or missing", [1, 3, np.nan], [1, 0, 1]),
        ("*", [1, np.nan], [1, 1]),
        ("*", ["a", None], [1, 1]),
        ("{a, c}", ["a", "b", "c"], [1, 0, 1]),
        ("750**", ["75001", "75101"], [1, 0]),
        ("750**", [75001, 75101], [1, 0]),
        ("[2024-01-01, 2025-01-01)", DATES, [0, 0, 1]),
        ("18-24", ["18-24", "20"], [1, 0]),
    ],
)
def test_a_cell_holds_its_values(cell, real, expected):
    column = aligned([cell], real)
    assert held(column, 0) == expected
    assert held(column.binned(10), 0) == expected
    assert column.holds_everyone()[0] == all(expected)
    if isinstance(column, NumberColumn):
        assert held(column.ranked(), 0) == expected


def test_named_labels_hold_what_the_release_says():
    release = pd.DataFrame({"x": ["Europe"]})
    real = {"real table": pd.DataFrame({"x": ["France", "Peru"]})}
    assert align(release, real).columns[0].is_unmatched
    attach_meanings(release, {"x": {"Europe": ["France"]}})
    assert held(align(release, real).columns[0], 0) == [True, False]


def test_identifiers_with_a_dash_are_not_bands():
    phones = [f"{i % 900 + 100}-{i + 1000}" for i in range(30_000)]
    column = aligned(phones[:15_000], phones[15_000:])
    assert column.is_identifier
    assert column.is_unmatched


def test_differences_are_listed():
    real = pd.DataFrame({"Age": [1, 2], "b": ["x", "y"], "c": [1, 2]})
    release = pd.DataFrame({"b": ["x", "y"], " age": ["1", "2"], "d": [1, 2]})
    tables = align(release, {"real table": real})
    assert tables.names == ["Age", "b"]
    assert [text.split()[-1] for text in tables.differences] == ["['c'].", "['d'].", "rows."]
    with pytest.raises(ValueError, match="no column in common"):
        align(release[["d"]], {"real table": real})


def test_a_schema_decides_the_kind():
    assert isinstance(aligned([1], [1, 2], schema=Schema({"x": Categorical()})), CodedColumn)


def test_bins_are_quantiles_and_keep_a_point_mass_apart():
    values = np.r_[np.zeros(500), np.arange(1.0, 501)]
    codes = aligned(values, values).binned(10).real[0]
    assert np.bincount(codes).tolist() == [500, 100, 100, 100, 100, 100]


def test_drawn_values_spread_evenly_over_their_cell():
    rng = np.random.default_rng(0)
    numbers = aligned(["[10, 14)"] * 40, [9, 10, 15]).drawn(rng).release
    assert pd.Series(numbers).value_counts().to_dict() == dict.fromkeys([10, 11, 12, 13], 10)
    codes = aligned(["{a, c}"] * 40, ["a", "b", "c"]).drawn(rng).release
    assert np.bincount(codes).tolist() == [20, 0, 20]
