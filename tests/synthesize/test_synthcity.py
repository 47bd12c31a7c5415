"""Run with ``.ci/backend synthcity``."""

import pickle
import random
import subprocess
import sys
import tempfile
from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from skpriv import (
    SanitizedClassifier,
    SynthcitySynthesizer,
    TableEncoder,
    audit_epsilon,
    make_hospital_discharges,
    similarity_scorer,
    statistical_similarity,
)
from skpriv.testing import expected_failed_checks, parametrize_with_sanitizer_checks

IS_INSTALLED = find_spec("synthcity") is not None
needs_backend = pytest.mark.skipif(
    not IS_INSTALLED, reason="needs its own environment: run .ci/backend synthcity"
)

GAN = {"n_iter": 1, "generator_n_units_hidden": 16, "discriminator_n_units_hidden": 16}
SURVIVAL = {"target_column": "died", "time_to_event_column": "total_charges"}
PLUGINS = {
    "adsgan": GAN,
    "arf": {"num_trees": 3, "max_iters": 1},
    "bayesian_network": {},
    "ctgan": GAN,
    "ddpm": {"n_iter": 2, "num_timesteps": 5},
    "dpgan": GAN,
    "marginal_distributions": {},
    "nflow": {"n_iter": 1},
    "pategan": {**GAN, "generator_n_iter": 2, "n_teachers": 2, "epsilon": 0.01},
    "privbayes": {"K": 2},
    "radialgan": {**GAN, "loader_params": {"domain_column": "sex"}},
    "survival_ctgan": {"n_iter": 1, "loader_params": SURVIVAL, "uncensoring_model": "cox_ph"},
    "tvae": {"n_iter": 1, "n_units_embedding": 8},
}


@pytest.fixture
def table():
    table = make_hospital_discharges(150, random_state=0)
    table["died"] = (table["age"] > 60).astype(np.int64)
    return table[["age", "sex", "total_charges", "died", "severity"]]


def tree():
    return make_pipeline(TableEncoder(), DecisionTreeClassifier(max_depth=3, random_state=0))


def test_plugin_parameters_are_parameters_like_the_others():
    original = SynthcitySynthesizer("ddpm", n_iter=5, model_params={"dropout": 0.1})
    model = clone(SanitizedClassifier(original, tree()))
    model.set_params(sanitizer__n_iter=7, sanitizer__lr=0.1, sanitizer__random_state=3)
    changes = {"n_iter": 7, "lr": 0.1, "random_state": 3}
    assert clone(model).sanitizer.get_params() == {**original.get_params(), **changes}
    assert pickle.loads(pickle.dumps(original)).get_params()["n_iter"] == 5
    assert "lr" not in original.get_params()


@pytest.mark.skipif(IS_INSTALLED, reason="the back end is installed")
def test_without_the_extra_the_error_gives_the_install_command(table):
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[synthcity\]"'):
        SynthcitySynthesizer().fit(table)


@needs_backend
@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_plugin_gives_new_rows_and_leaves_no_trace(plugin, table, tmp_path, monkeypatch, capfd):
    import torch

    def global_state():
        return random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()  # noqa: NPY002

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = global_state()
    sanitizer = SynthcitySynthesizer(plugin, random_state=0, **PLUGINS[plugin])
    release = sanitizer.sanitize(table)
    assert release.shape == table.shape
    assert release.dtypes.equals(table.dtypes)
    assert set(release["severity"]) <= set(table["severity"])
    assert not sanitizer.sample(20).equals(sanitizer.sample(20))
    assert sanitizer.guarantee_.claim == "no formal guarantee"
    assert not sanitizer.guarantee_.holds
    np.testing.assert_equal(global_state(), before)
    # Python and torch keep folders of their own among the temporary files.
    assert not [p for p in tmp_path.iterdir() if not p.name.startswith(("pymp-", "torch", "tmp"))]
    assert capfd.readouterr() == ("", "")


@needs_backend
def test_importing_synthcity_does_not_silence_our_warnings(tmp_path):
    code = """
import logging, warnings, pandas, skpriv
sanitizer = skpriv.SynthcitySynthesizer("marginal_distributions")
table = skpriv.make_hospital_discharges(50)
mode = pandas.options.mode
state = lambda: (warnings.filters[:], logging.root.handlers[:], mode.chained_assignment)
before = state()
sanitizer.sanitize(table)
assert state() == before
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


@needs_backend
def test_a_relation_between_columns_comes_through(table):
    release = SynthcitySynthesizer("bayesian_network", random_state=0).sanitize(table)
    assert statistical_similarity(table, release) > 0.85
    ages = release.groupby("died")["age"].mean()
    assert ages[1] - ages[0] > 10


@needs_backend
def test_unseeded_fits_differ_although_synthcity_defaults_to_a_seed(table):
    first, second = (SynthcitySynthesizer("ctgan", **GAN).fit_transform(table) for _ in range(2))
    assert not first.equals(second)


@needs_backend
def test_a_grid_search_reaches_the_plugin(table):
    X, y = table.drop(columns="died"), table["died"]
    model = SanitizedClassifier(SynthcitySynthesizer("privbayes", K=2, random_state=0), tree())
    grid = {"sanitizer__epsilon": [1e-4, 10]}
    search = GridSearchCV(model, grid, scoring=similarity_scorer, cv=2, error_score="raise")
    noisy, exact = search.fit(X, y).cv_results_["mean_test_score"]
    assert noisy < exact
    assert search.best_estimator_.sanitizer_._fitted.plugin.epsilon == 10


@needs_backend
def test_the_pickle_lacks_the_rows_that_the_plugin_holds(table):
    def share_found(stored):
        cents = np.rint(table["total_charges"].to_numpy() * 100)
        return np.mean([value.tobytes() in stored for value in cents])

    sanitizer = SynthcitySynthesizer("dummy_sampler").fit(table)
    assert share_found(pickle.dumps(sanitizer._fitted.plugin.X)) == 1
    assert share_found(pickle.dumps(sanitizer)) < 0.02
    with pytest.raises(ValueError, match=r"pickled.*Fit it again"):
        pickle.loads(pickle.dumps(sanitizer)).sample(5)


@needs_backend
@pytest.mark.parametrize(
    ("plugin", "parameters", "pattern"),
    [
        ("ctgn", {}, "Did you mean 'ctgan'"),
        ("ctgan", {"n_itre": 1}, "no parameter 'n_itre'. Did you mean 'n_iter'"),
        ("ctgan", {"workspace": "cache"}, "caches real rows"),
        ("timegan", {}, "not for a table"),
        ("survae", {}, "time_to_event_column"),
        ("radialgan", {"loader_params": {"domain_column": "sx"}}, "Did you mean 'sex'"),
    ],
)
def test_bad_parameters_are_named(table, plugin, parameters, pattern):
    with pytest.raises(ValueError, match=pattern):
        SynthcitySynthesizer(plugin, **parameters).fit(table)


@needs_backend
def test_the_audit_refutes_its_privbayes():
    sanitizer = SynthcitySynthesizer("privbayes", epsilon=1.0, K=1, strict=False)
    assert audit_epsilon(sanitizer, epsilon=1, n_fits=30, n_rows=12, random_state=0).refuted


@needs_backend
@parametrize_with_sanitizer_checks([SynthcitySynthesizer("bayesian_network")])
def test_the_contract(sanitizer, check):
    if check.__name__ == "check_two_loads_of_an_unseeded_model_differ":
        with pytest.raises(ValueError, match="drops the fitted plugin"):
            check(sanitizer)
    else:
        check(sanitizer)


@needs_backend
@parametrize_with_checks(
    [SynthcitySynthesizer("dummy_sampler")],
    expected_failed_checks=lambda estimator: {
        **expected_failed_checks(estimator),
        "check_estimators_pickle": "a pickle drops the fitted plugin, which can hold rows",
    },
)
def test_scikit_learn_compatibility(estimator, check):
    check(estimator)
