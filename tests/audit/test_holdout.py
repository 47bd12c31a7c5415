from itertools import product

import numpy as np
import pandas as pd
import pytest

from skpriv import make_hospital_discharges
from skpriv.audit.holdout import check_drift, check_overlap
from skpriv.compare.align import align
from skpriv.compare.aligned import AlignedTables
from skpriv.compare.holdout import overlap_in, overlap_of


def columns_of(members, holdout):
    return align(members[:1], {"members": members, "holdout": holdout}).columns


def overlap(members, holdout):
    return check_overlap(overlap_in(AlignedTables(columns_of(members, holdout))))


def drift(members, holdout):
    return check_drift(columns_of(members, holdout), np.random.default_rng(0))


@pytest.fixture(scope="module")
def table():
    return make_hospital_discharges(3000, random_state=0)


def test_random_splits_are_seldom_doubted(table):
    checks = []
    for n_columns, n_holdout, seed in product([6, 12], [100, 1000], range(4)):
        rows = table.iloc[:, :n_columns].sample(frac=1, random_state=seed)
        checks += [check(rows[n_holdout:], rows[:n_holdout]) for check in (overlap, drift)]
    # At 0.6% a split, one alarm in 16 splits is ordinary and two are not.
    assert sum(check.verdict != "pass" for check in checks) <= 1


def test_false_alarms_of_overlap_are_rare_among_many_duplicates():
    rng = np.random.default_rng(0)
    checks = [check_overlap(overlap_of([rng.zipf(1.3, 600)], 500)) for _ in range(100)]
    assert sum(check.verdict != "pass" for check in checks) <= 1


@pytest.mark.parametrize(
    ("columns", "n_shared"), [(slice(None), 15), (slice(None), 1000), (slice(6), 300)]
)
def test_shared_rows_are_found(table, columns, n_shared):
    rows = table.iloc[:, columns]
    holdout = rows[2000 - n_shared : 3000 - n_shared]
    assert overlap(rows[:2000], holdout).verdict == "inconclusive"


def test_the_members_given_twice_are_found_even_if_every_row_has_twins(table):
    rows = table[["sex", "severity", "admission"]]
    assert "members again" in overlap(rows, rows[::-1]).summary


def test_drift_names_its_column(table):
    later = table[2000:].assign(total_charges=lambda rows: rows["total_charges"] * 1.4)
    check = drift(table[:2000], later)
    assert check.verdict == "inconclusive"
    assert "in total_charges," in check.summary


def test_drift_in_what_is_missing(table):
    later = table[2000:].assign(age=lambda rows: rows["age"].mask(rows.index % 5 == 0))
    assert "in age," in drift(table[:2000], later).summary


def test_drift_that_no_single_column_shows():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 2000))
    y = np.r_[x[:1000], -x[1000:]] + noise
    rows = pd.DataFrame({"x": x, "y": y})
    assert "go together" in drift(rows[:1000], rows[1000:]).summary
