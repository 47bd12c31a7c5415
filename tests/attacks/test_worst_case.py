import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from skpriv import (
    BayNet,
    DistanceToClosestRecord,
    IndHist,
    Linkability,
    MembershipInference,
    NHSSanitizer,
    PresenceDisclosure,
    TableEncoder,
    Unsanitized,
    WorstCase,
    make_hospital_discharges,
    release_attacks,
)
from skpriv._stats.intervals import Estimate, Z, highest

KNOWN = ["age", "sex", "region"]
MEMBERS, HOLDOUT, FRESH = (make_hospital_discharges(1500, random_state=i) for i in range(3))


def nudged():
    noise = np.random.default_rng(0).normal(1, 0.02, len(MEMBERS))
    return MEMBERS.assign(
        total_charges=MEMBERS["total_charges"] * noise, age=MEMBERS["age"] + 1, sex=FRESH["sex"]
    )


LEAKS = {
    "near copies": nudged,
    "k-anonymous": lambda: NHSSanitizer(quasi_identifiers=KNOWN).sanitize(MEMBERS),
    "columns shuffled": lambda: MEMBERS.apply(np.random.default_rng(0).permutation),
}
SOUND = {
    "fresh": lambda: FRESH,
    "histograms": lambda: IndHist(random_state=0).sanitize(MEMBERS),
}


@pytest.mark.parametrize("name", [*LEAKS, *SOUND])
def test_the_battery_tells_leaks_from_sound_releases(name):
    battery = WorstCase(release_attacks(KNOWN, "diagnosis"))
    result = battery.evaluate({**LEAKS, **SOUND}[name](), MEMBERS, HOLDOUT)
    assert result.interval[0] > 0.5 if name in LEAKS else result.risk < 0.1
    assert len({each.attack for each in result.results}) == len(battery.attacks) == 10


def test_only_the_marginal_attack_sees_what_a_network_keeps():
    release = BayNet(random_state=0).sanitize(MEMBERS)
    result = WorstCase(release_attacks(KNOWN, "diagnosis")).evaluate(release, MEMBERS, HOLDOUT)
    assert result.worst.attack == "MarginalAttack"
    assert result.interval[0] > 0
    assert all(each.risk < 0.1 for each in result.results if each is not result.worst)


def test_sharing_the_work_changes_no_result():
    attacks = release_attacks(KNOWN)
    tables = LEAKS["k-anonymous"](), MEMBERS[:900], HOLDOUT[:300]
    result = WorstCase(attacks).evaluate(*tables)
    alone = [attack.evaluate(*tables) for attack in attacks]
    assert [r.interval for r in result.results] == [r.interval for r in alone]
    assert result.risk == result.worst.risk == max(r.risk for r in alone)
    assert result.interval[0] < max(r.interval[0] for r in alone)


def test_the_interval_allows_for_having_tried_many():
    tries = np.random.default_rng(0).normal(0, 0.03, (400, 20))
    alarms = [
        highest([Estimate.clipped(x, x - Z * 0.03, x + Z * 0.03) for x in row]).interval[0] > 0
        for row in tries
    ]
    assert np.mean(tries.max(axis=1) > Z * 0.03) > 0.3
    assert np.mean(alarms) < 0.05


def test_a_scorer_takes_attacks_on_the_model_too():
    (X, y), (X_test, y_test) = ((t.iloc[:300, :-1], t.iloc[:300, -1]) for t in (MEMBERS, HOLDOUT))
    forest = RandomForestClassifier(10, random_state=0)
    model = make_pipeline(Unsanitized(), TableEncoder(), forest).fit(X, y)
    scorer = WorstCase([MembershipInference("loss"), WorstCase([DistanceToClosestRecord()])])
    result = scorer.evaluate_estimator(model, X_test, y_test)
    assert [each.judged for each in result.results] == ["model", "table"]
    assert result.judged == scorer.judges == "table"
    assert WorstCase([MembershipInference()]).judges == "model"
    with pytest.raises(ValueError, match="attack a model"):
        scorer.evaluate(MEMBERS, MEMBERS, HOLDOUT)


def test_a_failing_or_missing_attack_raises():
    with pytest.raises(ValueError, match="Did you mean 'age'"):
        WorstCase([PresenceDisclosure(), Linkability(["agee"])]).evaluate(FRESH, MEMBERS, HOLDOUT)
    for attacks in ([], [PresenceDisclosure], "presence"):
        with pytest.raises(ValueError, match="list of at least one attack"):
            WorstCase(attacks).evaluate(FRESH, MEMBERS, HOLDOUT)
