"""Inference, linking, singling out and quasi-identifier matching, on cases with known answers."""

import numpy as np
import pandas as pd
import pytest

from skpriv import (
    AttributeInference,
    Linkability,
    NHSSanitizer,
    QuasiIdentifierMatch,
    SinglingOut,
    make_hospital_discharges,
)
from skpriv._stats.intervals import Rate, auc_excess, excess

KNOWN = ["age", "sex", "region"]


def three(n=600):
    return (make_hospital_discharges(n, random_state=seed) for seed in range(3))


def test_imputation_is_no_leak():
    members, holdout, fresh = (t.assign(secret=t["age"] > 50) for t in three())
    result = AttributeInference(KNOWN, "secret").evaluate(fresh, members, holdout)
    assert result.attack_rate.value > 0.95
    assert result.per_secret.loc["secret", "baseline"] < 0.6
    assert result.interval[0] == 0


def test_inference_names_the_secret_that_leaks():
    members, holdout, fresh = three()
    release = fresh.assign(**{name: members[name] for name in ("total_charges", "diagnosis")})
    result = AttributeInference(["total_charges"]).evaluate(release, members, holdout)
    assert result.column_contributions.idxmax() == "diagnosis"
    assert result.per_secret.loc["diagnosis", "members"] == 1
    with pytest.raises(ValueError, match=r"cannot use \['sex'\]"):
        AttributeInference(sensitive=["sex", "age"]).evaluate(
            release, members, holdout.drop(columns="sex")
        )


def test_a_scorer_knows_the_sanitizers_quasi_identifiers():
    members, holdout, _ = three()
    sanitizer = NHSSanitizer(k=5, quasi_identifiers=KNOWN).fit(members)
    secrets = AttributeInference().evaluate_estimator(sanitizer, holdout).per_secret.index
    assert set(secrets) == set(members.columns) - set(KNOWN)
    assert QuasiIdentifierMatch().evaluate_estimator(sanitizer, holdout).max_sample_risk <= 1 / 5
    assert SinglingOut(n_attacks=100)(sanitizer, holdout) > 0.95
    assert SinglingOut(list(members), n_attacks=300)(sanitizer, holdout) < 0.5


@pytest.mark.parametrize("k", [1, 3])
def test_links_equal_brute_force(k):
    members, holdout, release = np.random.default_rng(0).choice(list("abc"), (3, 80, 8))
    result = Linkability([0, 1, 2, 3], n_neighbors=k).evaluate(release, members, holdout)
    for table, rate in ((members, result.attack_rate), (holdout, result.control_rate)):
        halves = (table[:, None] != release).reshape(80, 80, 2, 4).sum(axis=3)
        is_near = halves <= np.sort(halves, axis=1)[:, k - 1 : k]
        assert rate.value == pytest.approx(is_near.all(axis=2).any(axis=1).mean())


def test_picking_among_ties_finds_one_link_a_class():
    members, holdout, _ = three()
    attack = Linkability(KNOWN, ["total_charges"], ties="pick")
    linked = attack.evaluate(members, members, holdout).attack_rate.value
    assert linked == pytest.approx(members.groupby(KNOWN).ngroups / len(members))


def test_singling_out_by_one_column_equals_a_count_by_hand():
    release = pd.DataFrame({"x": list("abcdee"), "y": list("uuuuuv")})
    members = pd.DataFrame({"x": list("abccz"), "y": list("uuuvu")})
    holdout = pd.DataFrame({"x": list("azzee"), "y": list("vuvuv")})
    # The release isolates a, b, c and d. The members have one a and one b, the holdout one a.
    result = SinglingOut(["x"]).evaluate(release, members, holdout)
    assert (result.attack_rate.value, result.control_rate.value) == pytest.approx((0.5, 0.25))
    assert result.risk == pytest.approx(1 / 3)


def test_match_risks_are_one_over_class_sizes():
    members = pd.DataFrame({"age": [31, 32, 33, 34, 45, 46, 99]})
    holdout = pd.DataFrame({"age": [35, 36, 50, 60, 70]})
    release = pd.DataFrame({"age": ["[30, 40)"] * 4 + ["[40, 50)"] * 2})
    result = QuasiIdentifierMatch(threshold=0.3).evaluate(release, members, holdout)
    assert result.member_risks.tolist() == [0.25] * 4 + [0.5] * 2 + [0]
    assert (result.sample_risk, result.share_above_threshold) == pytest.approx((2 / 7, 2 / 7))
    assert result.exceeds_threshold
    assert result.risk == pytest.approx(6 / 7 - 2 / 5)
    assert result.membership_accuracy == pytest.approx((4 * 4 / 6 + 2) / 6)

    population = pd.DataFrame({"age": np.arange(100).repeat(2)})
    result = QuasiIdentifierMatch(population=population).evaluate(release, members, holdout)
    assert result.population_risk == pytest.approx(1 / 20)
    assert result.membership_accuracy == pytest.approx((4 * 4 / 20 + 2 * 2 / 20) / 6)


def test_match_on_a_raw_table_agrees_with_pandas():
    members, holdout, _ = three()
    result = QuasiIdentifierMatch(KNOWN).evaluate(members, members, holdout)
    assert result.sample_risk == pytest.approx(members.groupby(KNOWN).ngroups / len(members))
    with pytest.raises(ValueError, match="population's quasi-identifier 'region'"):
        QuasiIdentifierMatch(KNOWN, population=members[KNOWN[:2]]).evaluate(
            members, members, holdout
        )


@pytest.mark.parametrize("risk", [0, 0.4])
def test_intervals_cover_the_true_risk(risk):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        members, control = rng.random(1000) < 0.3 + 0.7 * risk, rng.random(50) < 0.3
        scores = rng.random(1000) + (rng.random(1000) < risk), rng.random(50)
        estimates = (
            excess(Rate.of(members, 1000), Rate.of(control, 50), relative=True),
            auc_excess(*scores, (1000, 50)),
        )
        covered.append([low <= risk <= high for _, (low, high) in estimates])
    assert np.mean(covered, axis=0).min() > 0.92
