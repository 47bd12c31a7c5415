import numpy as np
import pandas as pd
import pytest

from skpriv import split_holdout
from skpriv.table.splitting import deal, deal_into_sets, subsample

GROUPS = np.random.default_rng(0).permutation(np.repeat(np.arange(60), np.arange(60) % 4 + 1))
N_ROWS = len(GROUPS)


@pytest.mark.parametrize("independently", [False, True])
def test_a_holdout_keeps_groups_together_and_loses_no_row(independently):
    table = pd.DataFrame({"who": GROUPS.astype(str)})
    members, holdout = split_holdout(
        table, groups=table["who"], independently=independently, random_state=0
    )
    assert not set(members["who"]) & set(holdout["who"])
    assert sorted([*members.index, *holdout.index]) == list(table.index)
    assert independently or holdout["who"].nunique() == 12


def test_so_do_folds_samples_and_sets():
    rng = np.random.default_rng(0)
    folds = pd.Series(deal(N_ROWS, 3, rng, GROUPS)).groupby(GROUPS)
    assert (folds.nunique() == 1).all()
    assert folds.first().value_counts().tolist() == [20, 20, 20]
    chosen = subsample(N_ROWS, 7, rng, GROUPS)
    assert len(set(GROUPS[chosen])) == 7
    assert len(chosen) == np.isin(GROUPS, GROUPS[chosen]).sum()
    sets = deal_into_sets(N_ROWS, 8, 3, rng, GROUPS)
    assert (sets.sum(axis=0) == 3).all()
    assert (pd.DataFrame(sets.T).groupby(GROUPS).nunique() == 1).all(axis=None)
