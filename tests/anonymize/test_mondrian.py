import numpy as np
import pandas as pd
import pytest

from skpriv import Categorical, Mondrian


@pytest.mark.parametrize("k", [1, 3, 10])
def test_no_class_could_be_cut_again(k):
    table = pd.DataFrame(np.random.default_rng(k).integers(0, [4, 30, 1000], (200, 3)))
    release = Mondrian(k).fit_transform(table)
    for rows in release.groupby([0, 1, 2]).indices.values():
        values = np.sort(table.to_numpy()[rows], axis=0)
        assert len(rows) >= k
        assert len(rows) < 2 * k or (values[k - 1] == values[-k]).all()


def test_cells_say_what_a_class_holds():
    table = pd.DataFrame(
        {
            "pay": [1.25, 2.5, 80.0, np.nan],
            "seen": pd.to_datetime(["2020-01-01", "2020-01-01", "2024-02-01", "2024-03-01"]),
            "job": ["a, b", "c", "d", None],
            "same": 7,
        }
    )
    release = Mondrian(2).fit_transform(table)
    assert release.drop_duplicates().to_numpy().tolist() == [
        ["[1.25, 2.5]", "2020-01-01", '{"a, b", c}', 7],
        ["80 or missing", "[2024-02-01, 2024-03-01]", "{d} or missing", 7],
    ]


def test_ordered_categories_are_cut_in_their_order():
    table = pd.DataFrame({"size": ["S", "L", "M", "XL"]})
    schema = {"size": Categorical(["S", "M", "L", "XL"], ordered=True)}
    assert set(Mondrian(2, schema=schema).sanitize(table)["size"]) == {"{S, M}", "{L, XL}"}


def test_a_hierarchy_is_cut_between_its_branches():
    lands = {"Chad": "Africa", "Peru": "Americas", "Mali": "Africa", "Cuba": "Americas"}
    table = pd.DataFrame({"land": ["Chad", "Mali", *["Peru"] * 3, *["Cuba"] * 3]})
    release = Mondrian(2, hierarchies={"land": lands}).fit_transform(table)
    assert release["land"].tolist() == ["Africa", "Africa", *["Peru"] * 3, *["Cuba"] * 3]


def test_a_new_row_gets_the_cells_of_the_nearest_class():
    mondrian = Mondrian(2, transform_mode="predict").fit(pd.DataFrame({"age": [20, 25, 60, 65]}))
    rows = mondrian.transform(pd.DataFrame({"age": [-3, 40, 45, 200, np.nan]}))
    assert rows["age"].tolist() == ["[20, 25]"] * 2 + ["[60, 65]"] * 3


def test_the_classes_do_not_depend_on_the_order_of_the_rows(discharges):
    mondrian = Mondrian(quasi_identifiers=["age", "sex", "region", "ethnicity"])
    backward = mondrian.fit_transform(discharges[::-1]).sort_index()
    pd.testing.assert_frame_equal(mondrian.fit_transform(discharges), backward)


def test_an_entropy_exactly_at_the_limit_is_used_only_where_no_more_can_be_had():
    table = pd.DataFrame({"age": range(4), "two": list("pqpq"), "four": list("pqrs")})
    mondrian = Mondrian(2, quasi_identifiers="age", l=2, l_kind="entropy")
    assert mondrian.set_params(sensitive="two").fit(table).guarantee_.k == 2
    assert mondrian.set_params(sensitive="four").fit(table).guarantee_.k == 4
