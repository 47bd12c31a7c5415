import hashlib
import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skpriv import (
    Categorical,
    Guarantee,
    Hierarchy,
    PresenceDisclosure,
    PrivacyLeakWarning,
    Schema,
    audit_release,
    make_hospital_discharges,
)
from skpriv.audit.release import utility as release_utility

QUASI = ["age", "sex", "region"]
COLUMNS = [*QUASI, "diagnosis", "length_of_stay", "total_charges", "mortality_risk"]


@pytest.fixture(scope="module")
def tables():
    """Fresh rows, members and a holdout."""
    table = make_hospital_discharges(1800, random_state=0)[COLUMNS]
    return table[:600], table[600:1200], table[1200:]


def audit(*tables, max_risk=0.3, **options):
    return audit_release(*tables, max_risk=max_risk, random_state=0, **options)


def check_named(result, name):
    return next(check for check in result.checks if check.name == name)


@pytest.fixture(scope="module")
def clean(tables):
    return audit(*tables, quasi_identifiers=QUASI, target="mortality_risk")


def test_fresh_rows_pass(clean):
    assert (clean.verdict, clean.judged, clean.passed) == ("pass", "table", True)
    assert len(clean.attacks) >= 5
    assert all(result.interval[1] <= 0.3 for result in clean.attacks.values())
    assert clean.unchanged_columns == clean.suppression == ()


def test_the_result_is_plain_data(clean, tables):
    data = clean.to_dict()
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    text = tables[0].to_csv(index=False, lineterminator="\n")
    assert data["release_sha256"] == hashlib.sha256(text.encode()).hexdigest()
    assert "random_state" not in json.dumps(data)


def test_a_copy_leaks_whatever_its_dtypes_and_names(tables):
    _, members, holdout = tables
    copy = members.astype(str).rename(columns=str.upper).sample(frac=1, random_state=0)
    result = audit(pl.from_pandas(copy), members, holdout, quasi_identifiers=QUASI)
    assert result.verdict == "leak"
    assert result.worst.risk > 0.9
    assert list(result.unchanged_columns) == COLUMNS


def test_an_estimate_within_the_limit_is_not_enough(clean, tables):
    highest = max(result.interval[1] for result in clean.attacks.values())
    result = audit(*tables, quasi_identifiers=QUASI, max_risk=highest - 1e-6)
    assert result.worst.risk < result.max_risk
    assert result.verdict == "inconclusive"
    assert result.more_holdout_rows > 0


def test_a_later_quarter_as_holdout_gives_no_confident_verdict(tables):
    fresh, members, holdout = tables
    result = audit(
        fresh.assign(quarter="Q1", year=1),
        members.assign(quarter="Q1", year=1),
        holdout.assign(quarter="Q2", year=2),
        max_risk=0.1,
    )
    assert result.worst.interval[0] > 0.1
    assert result.verdict == "inconclusive"
    assert "quarter" in result.reasons[0]
    assert result.more_holdout_rows is None


def test_a_copy_cannot_hide_behind_members_in_the_holdout(tables):
    _, members, holdout = tables
    with pytest.warns(PrivacyLeakWarning, match="members too"):
        result = audit(members, members, pd.concat([members[:500], holdout[:20]]))
    assert check_named(result, "Holdout overlap").verdict == "inconclusive"
    assert check_named(result, "Copied people").verdict == result.verdict == "leak"
    assert audit(members, members, members[:500]).verdict == "leak"
    assert audit(tables[0], members, members[:500]).verdict == "error"


def test_an_attack_that_cannot_run_blocks_a_pass(tables, monkeypatch):
    def fail(*_):
        raise KeyError("a private value")

    monkeypatch.setattr(PresenceDisclosure, "_attack", fail)
    result = audit(*tables, max_risk=1)
    assert result.verdict == "error"
    assert "KeyError" in check_named(result, "PresenceDisclosure").summary
    assert len(result.attacks) >= 4


@pytest.mark.parametrize("given", [(), ("members",), ("holdout",)])
def test_without_both_real_tables_privacy_is_not_tested(tables, given):
    real = dict.fromkeys(given, tables[1])
    result = audit(tables[0], **real, quasi_identifiers=["sex", "region"])
    assert result.verdict == "not tested"
    assert "privacy not tested" in str(result)
    assert result.k == tables[0].groupby(["sex", "region"]).size().min()
    assert bool(result.utility) == bool(given)


def test_columns_that_attacks_cannot_see_block_a_pass(tables):
    fresh, members, holdout = tables
    release = fresh.rename(columns={"total_charges": "cost"}).replace({"sex": {"F": "woman"}})
    result = audit(release, members, holdout.drop(columns="diagnosis"), max_risk=1)
    assert result.verdict == "inconclusive"
    assert all(name in result.reasons[0] for name in ("cost", "sex", "diagnosis"))


def test_a_column_more_is_listed(tables):
    result = audit(tables[0].assign(weight=1), *tables[1:], max_risk=1)
    assert result.verdict == "pass"
    assert "weight" in result.differences[0]
    varied = tables[0].assign(weight=tables[1]["total_charges"].to_numpy())
    assert "weight" in audit(varied, *tables[1:], max_risk=1).reasons[0]


def test_a_false_k_is_a_leak(tables):
    release = tables[0]
    k = int(release.groupby("region").size().min())
    verdicts = [
        audit(release, guarantee=Guarantee(k=claimed, quasi_identifiers=("region",))).verdict
        for claimed in (k, k + 1)
    ]
    assert verdicts == ["not tested", "leak"]


class TestIdentifiers:
    @pytest.fixture
    def named(self, tables):
        return [table.assign(name=[f"person {i}" for i in table.index]) for table in tables]

    def test_one_real_name_is_a_leak(self, named):
        release, members, holdout = named
        assert audit(release, members).copied_identifiers == ()
        release.iloc[0, -1] = members.iloc[5, -1]
        result = audit(release, members, holdout, max_risk=1)
        assert (result.verdict, result.copied_identifiers) == ("leak", ("name",))
        assert not re.search(r"person \d", json.dumps(result.to_dict()))

    def test_under_another_name(self, named):
        release, members, _ = named
        release = release.drop(columns="name").assign(label=members["name"].to_numpy())
        assert audit(release, members).copied_identifiers == ("label",)

    def test_made_up_names_that_hit_everyone_alike(self, named):
        release, members, holdout = named
        everyone = pd.concat(named)["name"].sample(len(release), random_state=0).to_numpy()
        result = audit(release.assign(name=everyone), members, holdout, max_risk=1)
        assert result.verdict == "pass"

    def test_row_numbers_count_only_if_they_lead_to_the_person(self, tables):
        fresh, members = (table.assign(id=np.arange(600)) for table in tables[:2])
        assert audit(fresh, members).copied_identifiers == ()
        noisy = members.assign(total_charges=fresh["total_charges"].to_numpy())
        assert audit(noisy, members).copied_identifiers == ("id",)

    def test_a_declared_code_is_no_identifier(self, named):
        schema = Schema({"name": Categorical()})
        assert audit(named[1], named[1], schema=schema).copied_identifiers == ()


class TestUtility:
    def test_the_model_learns_from_the_release(self, clean, tables):
        release, _, holdout = tables
        score = clean.utility[0]
        commonest = holdout["mortality_risk"].value_counts(normalize=True).max()
        assert score.baselines["commonest class"] == pytest.approx(commonest)
        assert score.value == pytest.approx(score.baselines["trained on the members"], abs=0.06)
        shuffled = release.assign(mortality_risk=release["mortality_risk"].to_numpy()[::-1])
        useless = audit(shuffled, holdout=holdout, target="mortality_risk").utility[0]
        assert useless.value < commonest + 0.03 < score.value

    def test_a_numeric_target_on_capped_rows(self, tables, monkeypatch):
        monkeypatch.setattr(release_utility, "MOST_TRAINING_ROWS", 200)
        score = audit(tables[0], holdout=tables[2], target="total_charges").utility[0]
        assert score.name.startswith("R squared")
        assert score.value > 0.3
        assert "at most 200 rows" in score.note

    def test_a_release_without_the_target_is_an_error(self, tables):
        result = audit(tables[0].drop(columns="diagnosis"), tables[1], target="diagnosis")
        assert result.verdict == "error"
        assert "'diagnosis' is not in every table" in result.reasons[0]


def test_hierarchies_give_labels_their_meaning(tables):
    _, members, holdout = tables
    parts = dict(north="up", south="down", east="side", west="side", islands="side")  # noqa: C408
    release = members.assign(region=members["region"].map(parts))
    assert "region" in audit(release, members).differences[0]
    result = audit(release, members, holdout, hierarchies={"region": Hierarchy.from_mapping(parts)})
    assert (result.verdict, result.differences) == ("leak", ())
    assert release.attrs == {}


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"target": "diagnose"}, ValueError, "Did you mean 'diagnosis'"),
        ({"quasi_identifiers": ["agee"]}, ValueError, "Did you mean 'age'"),
        ({"hierarchies": {"regoin": {"a": "b"}}}, ValueError, "Did you mean 'region'"),
        ({"max_risk": 10}, ValueError, "max_risk"),
        ({"guarantee": "epsilon 1"}, TypeError, "guarantee must be"),
        ({"holdout": pd.DataFrame({"age": []})}, ValueError, "holdout is empty"),
    ],
)
def test_bad_arguments_are_refused(tables, options, error, words):
    with pytest.raises(error, match=words):
        audit(*tables[:2], **options)


def test_awkward_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "seen [date]": pd.Timestamp("1700-01-01", tz="UTC")
            + pd.to_timedelta(rng.integers(0, 9000, 600), "D"),
            0: pd.to_timedelta(rng.integers(0, 500, 600), "h"),
            "count": pd.array(rng.integers(0, 40, 600), "Int64"),
            "flag": pd.array(rng.choice([True, False, None], 600), "boolean"),
            "kind": pd.Categorical(rng.choice(["a", "NA", None], 600)),
            "empty": np.nan,
            "same": 1.5,
        }
    ).set_axis([7] * 600)
    table.iloc[::9, [0, 2]] = None
    members, holdout = table.iloc[:300], table.iloc[300:]
    result = audit(members.iloc[:250], members, holdout, target="flag", quasi_identifiers=[0])
    assert {check.verdict for check in result.checks} == {"pass", "leak"}
    labels = {shown.column: shown.labels for shown in result.distributions}
    assert labels["seen [date]"][0].startswith("before 170")
    assert labels["0"][-1].endswith("days and over")
    json.dumps(result.to_dict(), allow_nan=False)


def test_arrays_and_a_single_column():
    release, members, holdout = np.random.default_rng(0).normal(size=(3, 200, 2))
    assert audit(members, members, holdout).verdict == "leak"
    assert audit(release[:, :1], members[:, :1], holdout[:, :1], max_risk=1).verdict == "pass"
