import json

import pytest

import skpriv
from skpriv._registry import METHODS
from skpriv.storage.documents.recipe import Recipe


@pytest.mark.parametrize("method", [method.name for method in METHODS if method.alias])
def test_a_recipe_rebuilds_its_sanitizer_without_the_seed(tmp_path, method):
    schema = skpriv.hospital_discharges_schema()
    sanitizer = getattr(skpriv, method)(schema=schema, random_state=987654321)
    Recipe.of(sanitizer, schema=schema).write(tmp_path / "recipe.json")
    assert "987654321" not in (tmp_path / "recipe.json").read_text()
    rebuilt = Recipe.read(tmp_path / "recipe.json").sanitizer().get_params()
    expected = {**sanitizer.get_params(), "random_state": None}
    assert rebuilt.pop("schema") == expected.pop("schema")
    # JSON has lists for tuples.
    assert json.dumps(rebuilt) == json.dumps(expected)


def test_a_domain_read_from_the_data_never_passes_for_public(tmp_path, discharges):
    Recipe(method="privbayes", schema=skpriv.Schema.infer(discharges)).write(tmp_path / "r.json")
    with pytest.warns(skpriv.PrivacyLeakWarning):
        assert not Recipe.read(tmp_path / "r.json").sanitizer().fit(discharges).guarantee_.holds


def test_hierarchies_are_found_beside_the_recipe(tmp_path):
    (tmp_path / "sex.csv").write_text("F;*\nM;*\n")
    Recipe(method="datafly", hierarchies={"sex": tmp_path / "sex.csv"}).write(tmp_path / "r.json")
    assert json.loads((tmp_path / "r.json").read_text())["hierarchies"] == {"sex": "sex.csv"}
    assert list(Recipe.read(tmp_path / "r.json").sanitizer().hierarchies) == ["sex"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ('"method": "Unsanitized"', "no method 'Unsanitized'"),
        ('"method": "privbays"', "Did you mean 'privbayes'"),
        ('"method": "mst", "parameters": {"random_state": 1}', "holds no seed"),
        ('"method": "mst", "parameters": {"epsilom": 1}', "Did you mean 'epsilon'"),
        ('"method": "mst", "parameters": {"epsilon": 1, "epsilon": 9}', "given twice"),
        ('"method": "mst", "parameters": {"epsilon": Infinity}', "Infinity is not a number"),
        ('"method": "baynet", "parameters": {"epsilon": 1}', "BayNet has no setting 'epsilon'"),
        ('"method": "nhs", "quasi_identifier": ["age"]', "Did you mean 'quasi_identifiers'"),
        ('"method": "nhs", "quasi_identifiers": "age,sex"', "must be a list"),
        ('"method": "nhs", "schema": "schema.json"', "whole schema"),
        ('"method": "nhs",', "not valid JSON.*line 1"),
        ('"method": null', 'names no "method"'),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(tmp_path, fields, message):
    (tmp_path / "r.json").write_text(f'\ufeff{{"skpriv_recipe": 1, {fields}}}', encoding="utf-8")
    with pytest.raises(ValueError, match=f"r.json: .*{message}"):
        Recipe.read(tmp_path / "r.json")


@pytest.mark.parametrize(
    ("text", "message"), [('{"skpriv_recipe": 2}', "reads format 1"), ("[]", "Not a skpriv recipe")]
)
def test_another_document_is_refused(tmp_path, text, message):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        Recipe.read(tmp_path / "r.json")
