"""Presence, closest record, density and density ratio, against their definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from skpriv import (
    BayNet,
    DensityDisclosure,
    DensityRatioAttack,
    DistanceToClosestRecord,
    PresenceDisclosure,
    make_hospital_discharges,
)


@pytest.fixture(scope="module")
def coded():
    """A release with a third of the members, and Hamming distances by brute force."""
    members, holdout, release = np.random.default_rng(0).choice(list("abcd"), (3, 300, 12))
    release[:100] = members[:100]
    return release, members, holdout, lambda a, b: (a[:, None] != b).sum(axis=2)


def test_presence_is_twice_the_auc_less_one(coded):
    release, members, holdout, hamming = coded
    own, others = (hamming(table, release).min(axis=1) for table in (members, holdout))
    result = PresenceDisclosure().evaluate(release, members, holdout)
    auc = roc_auc_score(np.arange(600) < 300, -np.r_[own, others])
    assert (result.auc, result.risk) == pytest.approx((auc, 2 * auc - 1))
    accuracies = [((own <= t).mean() + (others > t).mean()) / 2 for t in range(13)]
    assert result.curve["accuracy"].tolist() == pytest.approx(accuracies)
    assert result.mean_accuracy == pytest.approx(np.mean(accuracies))
    assert result.column_contributions.sum() == pytest.approx(others.mean() - own.mean())


def test_closest_record_is_the_one_sided_ks_statistic(coded):
    release, members, holdout, hamming = coded
    own, others = (hamming(table, members).min(axis=1) for table in (release, holdout))
    result = DistanceToClosestRecord().evaluate(release, members, holdout)
    assert result.risk == pytest.approx(ks_2samp(own, others, alternative="greater").statistic)
    assert result.risk - result.interval[0] == pytest.approx(np.sqrt(np.log(40) / 300))
    assert (result.exact_copies, result.holdout_exact_copies) == pytest.approx((1 / 3, 0))


@pytest.mark.parametrize("given", [None, 5])
def test_density_is_the_product_over_bars(coded, given):
    release, members, holdout, hamming = coded
    nearest = hamming(holdout, members).min(axis=1)
    radius = given or max(r for r in range(13) if (nearest <= r).mean() <= 0.05)

    def score(table):
        counts = (hamming(table, members) <= radius).sum(axis=1)
        risks = pd.Series([1 / count if count else 0 for count in counts])
        bars = risks.groupby(np.minimum(np.floor(risks * 10), 9))
        return (1 - bars.mean() * bars.size() / len(table)).prod()

    result = DensityDisclosure(given).evaluate(release, members, holdout)
    assert result.radius == radius
    assert result.risk == pytest.approx(max(0, 1 - score(release) / score(holdout)))
    assert result.plot().get_yscale() == "log"


@pytest.mark.parametrize("attack", [PresenceDisclosure, DistanceToClosestRecord, DensityDisclosure])
def test_the_copied_columns_drive_the_risk(attack):
    members, holdout, release = np.random.default_rng(0).choice(list("abcdefgh"), (3, 500, 9))
    release[:, :6] = members[:, :6]
    result = attack().evaluate(release, members, holdout)
    assert set(result.column_contributions.index[:6]) == set(range(6))
    assert len(result.plot_columns().patches) == 9


def test_density_ratio_beats_presence_on_an_overfitted_network():
    gains = []
    for seed in range(3):
        table = make_hospital_discharges(2500, random_state=seed)
        members, holdout = table[:500], table[500:]
        release = BayNet(degree=2, n_bins=25, random_state=seed).sanitize(members)
        strong, weak = (
            attack.evaluate(release, members, holdout).risk
            for attack in (DensityRatioAttack(), PresenceDisclosure())
        )
        gains.append(strong - weak)
    assert min(gains) > 0


def test_the_reference_must_be_other_people():
    members, holdout, reference = (make_hospital_discharges(200, random_state=i) for i in range(3))
    result = DensityRatioAttack(reference=reference).evaluate(members, members, holdout)
    assert len(result.nonmember_scores) == 200
    assert result.risk > 0.9
    for overlapping in (members, holdout):
        with pytest.raises(ValueError, match="other people"):
            DensityRatioAttack(reference=overlapping).evaluate(members, members, holdout)
    with pytest.raises(ValueError, match="splits the holdout"):
        DensityRatioAttack().evaluate(members, members, holdout[:8])
