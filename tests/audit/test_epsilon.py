import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import stats
from sklearn.pipeline import make_pipeline

from benchmarks.broken import BoundsFromData, NoNoiseOnEmptyCells, TooLittleNoise
from skpriv import (
    BayNet,
    Categorical,
    Datetime,
    Identifier,
    Numeric,
    OutlierCapper,
    PrivBayes,
    Schema,
    audit_epsilon,
)
from skpriv.audit.epsilon.distinguisher import epsilon_shown
from skpriv.audit.epsilon.neighbours import given_pair, worst_case_pairs

BITS = pd.DataFrame({"bit": [0]}), pd.DataFrame({"bit": [1]})


def randomised_response(epsilon, leak=0.0):
    """Exactly (epsilon, leak)-DP: with probability `leak` it says the bit outright, as 2 or 3."""

    def respond(table, rng):
        bits = table.to_numpy()
        if rng.random() < leak:
            return bits + 2
        return bits ^ (rng.random() < 1 / (1 + np.exp(epsilon)))

    return respond


@pytest.mark.parametrize("broken", [TooLittleNoise, BoundsFromData, NoNoiseOnEmptyCells])
def test_a_broken_mechanism_is_refuted(broken):
    result = audit_epsilon(broken(epsilon=0.5), n_fits=30, random_state=0)
    assert result.refuted
    assert 0.5 == result.claimed_epsilon < result.epsilon_lower_bound <= result.ceiling


def test_priv_bayes_is_not_refuted_even_with_a_seed_of_its_own():
    sanitizer = PrivBayes(epsilon=1, random_state=7)
    result = audit_epsilon(sanitizer, n_fits=50, random_state=0)
    assert not result.refuted
    assert result.interval[0] <= np.tanh(1 / 2)
    assert (result.judged, result.neighbours) == ("method", "replace_one")
    assert "audited with one" in result.notes[0]
    assert sanitizer.schema is None
    assert "not refuted" in result.plot().get_title()


def test_the_bound_is_close_below_a_known_epsilon():
    result = audit_epsilon(randomised_response(1.5), BITS, epsilon=1, n_fits=400, random_state=0)
    assert 1 < result.epsilon_lower_bound <= 1.5
    assert result.interval[0] < np.tanh(1.5 / 2) < result.interval[1]


@pytest.mark.parametrize("fpr", [0.01, 0.1, 0.26])
def test_a_tight_claim_is_refuted_less_often_than_promised(fpr):
    counts = np.arange(201)
    is_refuted = epsilon_shown(counts[:, None], counts[None, :], 200, 0.0, 0.05) > 1
    chances = np.outer(stats.binom.pmf(counts, 200, np.e * fpr), stats.binom.pmf(counts, 200, fpr))
    assert 0 < chances[is_refuted].sum() < 0.05


def test_choosing_among_many_tests_finds_nothing_in_pure_noise():
    def noise(table, rng):
        return rng.integers(0, 4, table.shape)

    assert audit_epsilon(noise, epsilon=0.01, n_fits=30, random_state=0).epsilon_lower_bound == 0


def test_delta_is_allowed_for():
    leaky = randomised_response(0.1, leak=0.4)
    assert audit_epsilon(leaky, BITS, epsilon=0.1, n_fits=50, random_state=0).refuted
    assert not audit_epsilon(leaky, BITS, epsilon=0.1, delta=0.4, n_fits=50, random_state=0).refuted


def test_the_row_count_is_a_leak_only_under_add_remove():
    def blank(table):
        return np.zeros(table.shape)

    options = {"epsilon": 0.5, "n_fits": 20, "random_state": 0}
    assert not audit_epsilon(blank, **options).refuted
    result = audit_epsilon(blank, neighbours="add_remove", **options)
    assert result.refuted
    assert "number of rows" in result.test


@pytest.mark.parametrize(("n_fits", "ceiling"), [(10, 0.8), (100, 3.3)])
def test_a_copy_reaches_the_ceiling(n_fits, ceiling):
    result = audit_epsilon(lambda table: table, BITS, epsilon=0.1, n_fits=n_fits)
    assert result.epsilon_lower_bound == result.ceiling == pytest.approx(ceiling, abs=0.03)
    assert "same release" in result.notes[0]


def test_too_few_fits_are_refused_with_the_number_that_is_enough():
    with pytest.raises(ValueError, match=r"ceiling is epsilon 0\.81.*n_fits=30 "):
        audit_epsilon(PrivBayes(epsilon=1), n_fits=10)
    assert epsilon_shown(29, 0, 29, 0, 0.05) < 2 <= epsilon_shown(30, 0, 30, 0, 0.05)
    with pytest.raises(ValueError, match="Audit the same sanitizer at an epsilon of 1"):
        audit_epsilon(PrivBayes(epsilon=1000))


def test_a_domain_left_open_is_refuted():
    open_ended = PrivBayes(epsilon=0.5, schema=Schema({"cost": Numeric(0, None)}))
    assert audit_epsilon(open_ended, n_fits=30, random_state=0).refuted


def test_a_pipeline_is_audited_whole():
    def spread(values):
        return pd.DataFrame({"cost": values})

    tables = spread([1.5, 2.5, 3.5]), spread([1.5, 2.5, 90.5])
    pipeline = make_pipeline(OutlierCapper(), PrivBayes(epsilon=0.5))
    result = audit_epsilon(pipeline, tables, n_fits=40, random_state=0)
    assert (result.refuted, result.claimed_epsilon) == (True, 0.5)


class Foreign:
    """Not a scikit-learn estimator, and a plain copy of it would repeat its noise."""

    epsilon = 0.5

    def __init__(self):
        self.noise = np.random.default_rng(0)

    def fit(self, table):
        self.mean = table["bit"].sum() + self.noise.laplace(scale=1 / self.epsilon)

    def sample(self, n):
        return pd.DataFrame({"BIT": np.full(n, self.mean)})


def test_a_foreign_generator_gets_fresh_noise_and_any_number_of_jobs_agrees():
    result = audit_epsilon(Foreign(), BITS, n_fits=40, random_state=0)
    assert (result.refuted, result.claimed_epsilon, result.notes) == (False, 0.5, ())
    with parallel_config("threading"):
        again = audit_epsilon(Foreign(), BITS, n_fits=40, n_jobs=2, random_state=0)
    assert vars(again) == vars(result)


def test_a_generalised_release_is_read():
    def banded(table):
        return pd.DataFrame({"amount": [f"[0, {table['amount'].max() + 1:.0f})"] * len(table)})

    assert audit_epsilon(banded, epsilon=0.3, n_fits=12).refuted


@pytest.mark.parametrize("neighbours", ["replace_one", "add_remove"])
def test_built_tables_are_neighbours_within_the_domain(neighbours):
    schema = Schema(
        {
            "name": Identifier(),
            "born": Datetime("1950-01-01", "2020-01-01", resolution="D"),
            "age": Numeric(0, 110, integer=True),
            7: Categorical(["x", "y", "z"]),
        }
    )
    for pair in worst_case_pairs(schema, 6, neighbours, is_ours=False):
        assert given_pair((pair.first, pair.second), neighbours).position == pair.position
        assert pair.second["age"].between(0, 110).all()
        assert pair.second["born"].between("1950-01-01", "2020-01-01").all()


@pytest.mark.parametrize(
    ("sanitizer", "options", "message"),
    [
        (BayNet(), {}, "claims no epsilon"),
        (PrivBayes, {}, "not the class"),
        ("PrivBayes", {}, "none of these"),
        (PrivBayes(), {"tables": BITS[0]}, "pair of neighbouring"),
        (PrivBayes(), {"tables": (BITS[0], BITS[0])}, "exactly one row"),
        (PrivBayes(), {"tables": BITS, "neighbours": "add_remove"}, "one more row"),
        (PrivBayes(), {"confidence": 1}, "confidence"),
        (lambda table: table.add_prefix("x"), {"epsilon": 1}, "none of the table's columns"),
    ],
)
def test_what_cannot_be_audited_is_an_error(sanitizer, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        audit_epsilon(sanitizer, **options)
