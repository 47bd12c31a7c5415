"""Real people in the file are a leak, with the members alone."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.verdict import leaking
from skpriv import CART, Categorical, Schema, audit_release, make_hospital_discharges
from skpriv._stats.counts import beyond_expected, least_top_ratio
from tests.audit.test_audit_release import check_named

pytestmark = pytest.mark.filterwarnings("ignore::skpriv.UtilityWarning")

POPULATION = make_hospital_discharges(6000, random_state=1)
MEMBERS, FRESH, HOLDOUT = POPULATION[:2000], POPULATION[2000:4000], POPULATION[4000:]
NUMBERS = ["age", "length_of_stay", "total_charges"]


def with_copies(n):
    return pd.concat([MEMBERS[:n], FRESH[n:]], ignore_index=True)


def in_units(change):
    return lambda table: table.assign(**change(table[NUMBERS].astype(float)))


CHANGES = {
    "none": lambda table: table,
    "z-scores": in_units(lambda x: (x - x.mean()) / x.std()),
    "thousands": in_units(lambda x: x / 1000),
    "logarithms": in_units(np.log1p),
    "one more": lambda table: table.assign(total_charges=table["total_charges"] + 1),
    "fewer columns": lambda table: table.drop(columns=["region", "diagnosis", "outcome"]),
}


@pytest.mark.parametrize("n_copies", [100, 2000])
@pytest.mark.parametrize("change", CHANGES)
def test_copies_are_a_leak_at_any_limit(change, n_copies):
    release = CHANGES[change](with_copies(n_copies))
    result = audit_release(release, MEMBERS, max_risk=1, random_state=0)
    assert check_named(result, "Copied people").verdict == result.verdict == "leak"
    named = result.exposed.query("check == 'Copied people'")["row"]
    assert (named < n_copies).mean() > 0.8
    assert (named < n_copies).sum() > 0.3 * n_copies


@pytest.mark.parametrize("change", CHANGES)
def test_other_people_are_no_copies(change):
    result = audit_release(CHANGES[change](FRESH), MEMBERS, random_state=0)
    assert result.verdict == "not tested"
    assert result.exposed.empty


def test_a_few_copies_are_a_doubt_and_never_a_pass():
    verdicts = [
        audit_release(with_copies(n), MEMBERS, HOLDOUT, max_risk=0.3, random_state=0).verdict
        for n in (0, 5, 15)
    ]
    assert verdicts == ["pass", "inconclusive", "leak"]


def test_rows_that_everybody_shares_are_no_copies():
    few = ["sex", "region", "outcome", "severity"]
    result = audit_release(FRESH[few], MEMBERS[few], HOLDOUT[few], random_state=0)
    assert result.verdict == "pass"


def test_a_copy_outranks_a_drifted_holdout():
    older = HOLDOUT.assign(age=HOLDOUT["age"] + 10)
    result = audit_release(with_copies(50), MEMBERS, older, random_state=0)
    assert check_named(result, "Holdout drift").verdict == "inconclusive"
    assert result.verdict == "leak"


def test_the_exposed_are_kept_out_of_what_is_shown():
    members = MEMBERS.set_axis([f"patient-{i}" for i in range(2000)])
    result = audit_release(with_copies(30), members, random_state=0)
    assert "patient-0" in result.exposed.index
    assert "patient-" not in str(result) + json.dumps(result.to_dict())
    assert "Release no real rows" in str(result)


class TestRareValues:
    @pytest.fixture
    def members(self):
        return MEMBERS.assign(job=[f"job {i}" if i % 50 == 0 else "none" for i in range(2000)])

    def test_they_are_found_in_a_column_of_categories(self, members):
        release = FRESH.assign(job=members["job"].to_numpy())
        result = audit_release(release, members, schema=Schema({"job": Categorical()}))
        assert check_named(result, "Copied values").verdict == "leak"
        assert set(result.exposed["row"]) == set(range(0, 2000, 50))

    def test_real_amounts_in_shuffled_order_are_found(self):
        release = FRESH.assign(total_charges=MEMBERS["total_charges"].to_numpy()[::-1])
        check = check_named(audit_release(release, MEMBERS), "Copied values")
        assert (check.verdict, "total_charges" in check.summary) == ("leak", True)

    def test_a_public_list_names_nobody(self, members):
        release = FRESH.assign(job=members["job"].to_numpy())
        schema = Schema({"job": Categorical(list(members["job"].unique()))})
        result = audit_release(release, members, schema=schema)
        assert check_named(result, "Copied values").verdict == "pass"

    def test_our_synthesizer_releases_none(self, members):
        release = CART(random_state=0).sanitize(members)
        assert check_named(audit_release(release, members), "Copied values").verdict == "pass"


def test_no_planted_leak_passes_on_texas(texas_uncapped):
    members = texas_uncapped.frame.sample(3000, random_state=0)
    for kind, release in leaking(members, ["RACE"], "TOTAL_CHARGES").items():
        assert audit_release(release, members, random_state=0).verdict == "leak", kind


def test_chance_is_seldom_called_beyond_chance():
    rng = np.random.default_rng(0)
    for rate in (0.5, 3, 20):
        seen, found = rng.poisson(rate, size=(2, 20_000))
        is_doubt, is_sure = beyond_expected(found, seen + 0.5, seen + 3)
        assert is_doubt.mean() < 0.03
        assert is_sure.mean() < 0.002
    assert beyond_expected(25, 1, 4)[1]


def test_the_bound_on_the_top_ratio_is_a_lower_bound():
    rng = np.random.default_rng(0)
    bounds = [least_top_ratio(rng.random(500), rng.random(900), 0.05)[0] for _ in range(300)]
    assert np.mean(np.array(bounds) > 1) <= 0.05
    # Members are four times as dense as others above 0.9.
    members = np.r_[0.9 + rng.random(2000) / 10, 0.9 * rng.random(3000)]
    assert 3 < least_top_ratio(members, rng.random(5000), 0.05)[0] < 4
