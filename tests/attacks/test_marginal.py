import numpy as np
import pandas as pd
import pytest

from skpriv import MarginalAttack, PresenceDisclosure


def people(seed, n_rows=600):
    codes = np.random.default_rng(seed).integers(30, size=(n_rows, 6))
    return pd.DataFrame(codes, columns=list("abcdef")).map("v{}".format)


def keeping_one_pair(table, seed):
    """Return other people, but for the cross table of two columns."""
    return people(seed, len(table)).assign(b=table["b"], e=table["e"])


def test_it_finds_the_one_cross_table_that_a_release_keeps():
    members, holdout = people(0), people(1)
    release = keeping_one_pair(pd.concat([members] * 3, ignore_index=True), 2)
    result = MarginalAttack().evaluate(release, members, holdout)
    assert result.interval[0] > 0.2
    assert result.interval[0] > PresenceDisclosure().evaluate(release, members, holdout).risk
    assert set(result.column_contributions.nlargest(2).index) == {"b", "e"}


@pytest.mark.parametrize("n_holdout", [600, 60])
def test_a_release_of_other_people_shows_nothing(n_holdout):
    results = [
        MarginalAttack().evaluate(people(seed), people(seed + 1), people(seed + 2, n_holdout))
        for seed in range(0, 120, 3)
    ]
    assert np.mean([result.auc for result in results]) == pytest.approx(0.5, abs=0.015)
    assert sum(result.interval[0] > 0 for result in results) <= 3
