"""Every sanitizer survives saving, and files that were saved earlier still work.

If a change of private state fails a test here, make `load` convert the old state: docs/saving.md.
"""

import inspect
import warnings
import zipfile
from functools import cache

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone

import skpriv
from skpriv import Anonymizer, Sanitizer, Synthesizer, column_similarities, load, save
from skpriv._registry import locations
from tests.storage.saved_fixtures import FOLDER, classes_released, fitted, simulated_table

FILES = sorted(FOLDER.parent.glob("format_*/*.skpriv"))
fitted_once = cache(fitted)


def fresh(name):
    try:
        return fitted_once(name)
    except ModuleNotFoundError as error:
        pytest.skip(str(error))


def test_every_public_sanitizer_can_be_saved_and_has_a_file():
    public = {name: getattr(skpriv, name) for name in skpriv.__all__ if name[0].isupper()}
    concrete = {
        name
        for name, cls in public.items()
        if isinstance(cls, type) and issubclass(cls, Sanitizer) and not inspect.isabstract(cls)
    }
    assert concrete - {"SynthcitySynthesizer"} == set(locations()), "see skpriv/_registry.py"
    saved = {path.stem for path in FOLDER.glob("*.skpriv")}
    assert saved == set(locations()), "run python tests/storage/saved_fixtures.py"


@pytest.mark.parametrize("name", locations())
def test_a_loaded_sanitizer_gives_the_same_rows_and_holds_no_raw_one(name, tmp_path):
    sanitizer, table, path = fresh(name), simulated_table(), tmp_path / "saved"
    save(sanitizer, path, force=True)
    loaded = load(path)
    assert type(loaded) is type(sanitizer)
    assert loaded.get_params() == sanitizer.get_params()
    assert loaded.guarantee_ == sanitizer.guarantee_
    features = table.drop(columns="risk")
    assert_frame_equal(loaded.transform(features), sanitizer.transform(features))

    with zipfile.ZipFile(path) as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    assert b"patient" not in stored
    forms = [
        (repr(cost).encode(), np.float64(cost).tobytes(), np.rint(cost * 100).tobytes())
        for cost in table["cost"].dropna().tolist()
    ]
    # Bounds and quantiles are real values, unless they are paid for.
    assert np.mean([any(form in stored for form in of_one) for of_one in forms]) < 0.1


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_file_saved_earlier_still_works(path):
    loaded, table = load(path), simulated_table()
    features = table.drop(columns="risk")
    assert type(loaded).__name__ == path.stem
    assert str(loaded.guarantee_)
    assert repr(clone(loaded)) == repr(loaded)
    assert list(loaded.get_feature_names_out()) == list(loaded.transform(features).columns)
    if isinstance(loaded, Synthesizer):
        X, y = loaded.sample(1000)
        release = X.assign(risk=y)
        assert release.dtypes.equals(table.dtypes)
        scores = column_similarities(table.drop(columns="name"), release.drop(columns="name"))
        assert scores.min() > 0.7
    elif isinstance(loaded, Anonymizer):
        assert classes_released(loaded) == path.with_suffix(".txt").read_text(encoding="utf-8")
    else:
        assert_frame_equal(loaded.transform(features), features)
    lacking = [key for key in vars(fresh(path.stem)) if not hasattr(loaded, key)]
    assert not lacking, "Old files lack these attributes: give each a default on the class."


@pytest.mark.parametrize("name", locations())
def test_so_does_one_that_was_left_to_guess(name, tmp_path):
    """No schema, hierarchy or target, and a sensitive column: other classes make up this state."""
    sanitizer, table = clone(fresh(name)), simulated_table().drop(columns="name")
    changes = {"schema": None, "hierarchies": None, "sensitive": "risk", "l": 2, "n_updates": 5}
    sanitizer.set_params(**{key: changes[key] for key in changes.keys() & sanitizer.get_params()})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        sanitizer.fit(table)
    save(sanitizer, tmp_path / "saved", force=True)
    assert_frame_equal(load(tmp_path / "saved").transform(table), sanitizer.transform(table))
