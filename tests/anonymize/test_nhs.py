import numpy as np
import pandas as pd
import pytest

from skpriv import EmptyReleaseError, NHSSanitizer

QUASI = ["age", "sex", "ethnicity", "region"]


def test_it_does_what_the_three_steps_do_in_pandas(discharges):
    table = discharges.assign(diagnosis=["rabies", *discharges["diagnosis"][1:]])
    expected = table.copy()
    for name, decimals in {
        "age": 0,
        "n_procedures": 0,
        "length_of_stay": 0,
        "total_charges": 2,
    }.items():
        expected[name] = table[name].clip(upper=round(table[name].quantile(0.95), decimals))
    expected["age"] = [f"[{age}, {age + 10})" for age in expected["age"].astype(int) // 10 * 10]
    expected = expected[1:]
    expected = expected[expected.groupby(QUASI)["sex"].transform("size") >= 5]
    release = NHSSanitizer(5, quasi_identifiers=QUASI).fit_transform(table)
    pd.testing.assert_frame_equal(release, expected, check_dtype=False)


def test_real_rows_are_capped_and_banded_but_never_dropped():
    table = pd.DataFrame({"age": np.arange(100), "cost": np.arange(100.0)})
    sanitizer = NHSSanitizer(2, quasi_identifiers=["age"], transform_mode="predict").fit(table)
    rows = sanitizer.transform(pd.DataFrame({"age": [-4, 300], "cost": [1.0, 1e6]}))
    assert rows.to_numpy().tolist() == [["[0, 10)", 1.0], ["[90, 100)", 94.0]]


def test_t_is_measured_from_the_table_and_from_what_is_left_of_it():
    illness = {"a": "pppp", "b": "pppp", "c": "pppq", "d": "ppqq", "e": "pqqq", "f": "pqqq"}
    table = pd.DataFrame([(k, v) for k, vs in illness.items() for v in vs], columns=["town", "ill"])
    # Once a, b, e and f are gone, c and d are 0.125 from their own mean.
    sanitizer = NHSSanitizer(2, sensitive="ill", t=0.13)
    assert set(sanitizer.sanitize(table)["town"]) == {"c", "d"}
    with pytest.raises(EmptyReleaseError, match=r"meet t=0\.1"):
        sanitizer.set_params(t=0.1).fit(table)
