import warnings

import numpy as np
import pandas as pd
import pytest

from skpriv import CART, Categorical, Identifier, Mondrian, PrivacyLeakWarning, Schema
from skpriv.table.inference import infer_spec, is_identifier

SURNAMES = ["Okafor", "O'Neil", "Müller", "van Dijk", "Smith-Lee", "Ito"]
FULL = [f"{first} {last}" for first in ("Mary", "Kwame", "John", "Yuki") for last in SURNAMES]
COUNTRIES = "Chad,Georgia,Jordan,New Zealand,Peru,Saint Lucia,San Marino,Togo,Cuba,Fiji,Mali"


def numbered(form):
    return [form.format(i) for i in range(10, 40)]


def guessed(name, values):
    column = pd.Series(values * 20, name=name)
    assert is_identifier(column) == isinstance(infer_spec(column), Identifier)
    return is_identifier(column)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", ["jo@example.org", *["none given"] * 50]),
        ("x", [*numbered("Jo <jo{}@mail.example.org>"), *numbered("reason {}"), "-"]),
        ("x", numbered("+44 20 7946 09{}")),
        ("x", numbered("(202) 555-01{} x7")),
        ("x", [*numbered("202.555.01{}"), "unknown", None]),
        ("x", numbered("01 23 45 67 {}")),
        ("Mobile No.", numbered("077009001{}")),
        ("homePhoneNumber", [0, *range(2025550100, 2025550108)]),
        ("phone", [np.nan, 2025550100, 2025550101]),
        ("contact_no", numbered("98765432{}")),
        ("surname", SURNAMES),
        ("LASTNAME", SURNAMES),
        ("name of patient", FULL[:3]),
        ("name", numbered("Abc{0} Def{0}")),
        ("doctor", numbered("Abc{0} Def{0}")),
        ("x", FULL),
        (0, [", ".join(name.upper().split(" ", 1)[::-1]) for name in FULL]),
    ],
)
def test_what_names_people_is_an_identifier_however_often_it_repeats(name, values):
    assert guessed(name, values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("country_name", COUNTRIES.split(",")),
        ("customer_city_name", numbered("Port Town{}")),
        ("product_name", numbered("Blue Widget{}")),
        ("hospital name", ["St Mary", "John Radcliffe", "Royal Free"]),
        ("customer", ["New", "Returning"]),
        ("email", ["yes", "no"]),
        ("phone", [0, 1]),
        ("contact", ["cellular", "telephone"]),
        ("last_contact", numbered("20{}-01-31")),
        ("last_contact", [20240131, 20240201]),
        ("mobile_bytes", [5_000_000, 10_000_000]),
        ("x", numbered("01.02.20{}")),
        ("x", numbered("02134-12{}")),
        ("x", numbered("1{0}000-1{0}999")),
        ("x", numbered("0002-1433-{}")),
        ("x", numbered("010010201{}")),
        ("x", numbered("{}@1.50")),
    ],
)
def test_look_alikes_are_not(name, values):
    assert not guessed(name, values)


def test_the_public_tables_raise_no_false_alarm(data_dir):
    found = {
        name
        for path in [*data_dir.glob("*.csv"), *data_dir.glob("acs/*.csv")]
        for name, column in pd.read_csv(path, dtype=str).items()
        if column.nunique() <= 1000 and is_identifier(pd.concat([column.drop_duplicates()] * 20))
    }
    assert not found


@pytest.mark.filterwarnings("ignore::skpriv.SchemaWarning")
def test_repeated_names_are_released_only_if_declared():
    table = pd.DataFrame({"who": FULL * 8, "sex": ["f", "m"] * 96})
    assert not set(CART().sanitize(table)["who"]) & set(FULL)
    assert set(CART(schema={"who": Categorical()}).sanitize(table)["who"]) <= set(FULL)


@pytest.mark.parametrize("kind", [CART, Mondrian])
@pytest.mark.parametrize("action", ["drop", "replace"])
def test_a_misspelt_identifier_is_pointed_out(kind, action):
    table = pd.DataFrame({"ward": ["a", "b"] * 20, "age": [30, 40] * 20})
    public = Schema.infer(table).as_public()
    for rest in ({}, Schema.infer(table), public):
        with pytest.warns(PrivacyLeakWarning, match="'wrad'.*Did you mean 'ward'"):
            kind(schema={**rest, "wrad": Identifier(action)}).fit(table)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        kind(schema={"ssn": Identifier(action), "wrad": Categorical()}).fit(table)
        kind(schema={**public, "name": Identifier(action)}).fit(table)
        kind(schema={"Ward": Identifier(action), "wards": Identifier(action)}).fit(table)
