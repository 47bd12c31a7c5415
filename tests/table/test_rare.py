import pickle
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest

from skpriv import (
    CART,
    Categorical,
    Identifier,
    IndHist,
    PrivBayes,
    Schema,
    UtilityWarning,
    load,
    save,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::skpriv.UtilityWarning", "ignore::skpriv.PrivacyLeakWarning"
)

ILLNESS = ["flu"] * 150 + ["gout"] * 41 + ["mumps"] * 5 + ["kuru"] * 4


def drawn(values, dtype=None, spec=None, **settings):
    table = pd.DataFrame({"x": pd.Series(values, dtype=dtype)})
    schema = None if spec is None else {"x": spec}
    return IndHist(schema=schema, random_state=0, **settings).fit(table).sample(20_000)["x"]


@pytest.mark.parametrize("kind", [CART, PrivBayes])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("schema", ["none", "open", "inferred"])
def test_a_rare_value_is_in_no_release_file_or_message(kind, dtype, schema, tmp_path):
    table = pd.DataFrame({"Illness": pd.Series(ILLNESS, dtype=dtype), "age": range(200)})
    inferred = Schema.infer(table.rename(columns=str.lower))
    schemas = {"none": None, "open": {"illness": Categorical()}, "inferred": inferred}
    fitted = kind(schema=schemas[schema])
    with pytest.warns(UtilityWarning, match="'Illness'.* fewer than 5") as caught:
        X, y = fitted.sanitize(table[["age"]], table["Illness"])
    assert y.dtype.name == table["Illness"].dtype.name
    save(fitted, tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        document = archive.read("sanitizer.json")
    assert b"mumps" in document
    later = load(tmp_path / "model").sample(2000)
    messages = [str(warning.message) for warning in caught]
    assert b"kuru" not in document + pickle.dumps((fitted, X, y, later, messages))
    assert fitted.schema is schemas[schema]
    assert len(fitted.fit_transform(table[["age"]], table["Illness"])) == 200


def test_a_listed_category_or_a_count_of_one_keeps_it_without_a_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert "kuru" in set(drawn(ILLNESS, spec=Categorical(set(ILLNESS))))
        assert "kuru" in set(drawn(ILLNESS, min_category_count=1))
        assert "mumps" in set(drawn(ILLNESS[:-4]))
    assert set(drawn(ILLNESS, min_category_count=6)) == {"flu", "gout"}
    with pytest.raises(ValueError, match="min_category_count"):
        drawn(ILLNESS, min_category_count=0)


def test_values_that_nobody_holds_are_rare_too():
    assert "kuru" not in drawn(ILLNESS[:-4], pd.CategoricalDtype(set(ILLNESS))).cat.categories
    # Unlisted values count as the first category, and must not make that common.
    spec = Categorical(["kuru", "flu", "gout"], from_data=True)
    with pytest.warns(match="unlisted"):
        assert set(drawn(ILLNESS, spec=spec)) == {"flu", "gout"}


def test_the_common_categories_keep_their_shares():
    few = drawn(["a"] * 600 + ["b"] * 200 + [None] * 160 + list("cdefghijkl") * 4)
    assert [(few == "a").mean(), few.isna().mean()] == pytest.approx([0.63, 0.16], abs=0.02)
    many = drawn(["a"] * 30 + ["b"] * 30 + list("cdefghijkl") * 4)
    assert [(many == "a").mean(), many.isna().mean()] == pytest.approx([0.3, 0.4], abs=0.02)
    codes = drawn([0] * 80 + [1] * 8 + [2] * 4 + [3] * 4 + [4] * 4, np.int8)
    assert (codes.dtype, set(codes)) == (np.int8, {0, 1})
    assert (codes == 1).mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("dtype", [object, "Int64", float, np.int32, np.uint8, "category"])
def test_a_column_of_only_rare_values_keeps_its_dtype_and_none_of_them(dtype):
    found = drawn(range(1, 30), dtype, Categorical())
    assert found.dtype.name == pd.Series([1], dtype=dtype).dtype.name
    assert not found.isin(range(1, 30)).any()


def test_a_schema_that_was_set_after_the_fit_is_pickled_without_its_values():
    table = pd.DataFrame({"who": ["secret", "other"] * 10, "age": range(20)})
    fitted = IndHist(schema={"who": Identifier()}).fit(table)
    assert b"secret" not in pickle.dumps(fitted.set_params(schema=Schema.infer(table)))
