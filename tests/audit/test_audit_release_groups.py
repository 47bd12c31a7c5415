"""What an audit says of groups: right against the truth, and with no small count."""

import re

import numpy as np
import pandas as pd
import pytest

from skpriv import BayNet, IndHist, NHSSanitizer, audit_release, make_hospital_discharges

QUASI = ["age", "sex", "ethnicity", "region"]


def kept_of(result, column):
    found = next(shown for shown in result.suppression if shown.column == column)
    return {
        group.group: group.words if group.share is None else group.share for group in found.groups
    }


def assert_matches(found, is_kept, groups):
    truth = is_kept.groupby(groups).mean()
    figures = {group: share for group, share in found.items() if isinstance(share, float)}
    assert len(figures) >= 2
    assert figures == pytest.approx({group: truth[group] for group in figures}, abs=0.03)


@pytest.fixture(scope="module")
def members():
    return make_hospital_discharges(3000, random_state=0)


def test_a_banded_and_capped_release_is_traced(members):
    sanitizer = NHSSanitizer(11, quasi_identifiers=QUASI)
    is_kept = members.index.to_series().isin(sanitizer.fit_transform(members).index)
    result = audit_release(sanitizer.sanitize(members), members, guarantee=sanitizer.guarantee_)
    assert result.k == sanitizer.guarantee_.k
    assert list(result.unchanged_columns) == list(members.columns.drop("age"))
    for name in ("ethnicity", "region"):
        assert_matches(kept_of(result, name), is_kept, members[name])
    assert kept_of(result, "region")["islands"] == "none or a few"
    assert not any(shown.is_estimate for shown in result.suppression)


def test_groups_are_traced_through_a_column_that_is_all_stars(members):
    is_kept = np.random.default_rng(1).random(3000) < members["sex"].map({"F": 0.9, "M": 0.4})
    result = audit_release(members[is_kept].assign(sex="*", age="[0, 100]"), members)
    assert_matches(kept_of(result, "sex"), is_kept, members["sex"])


def test_groups_that_cannot_be_told_apart_are_marked_as_estimates(members):
    table = members[["sex", "region"]]
    result = audit_release(table[:1500].assign(sex="*"), table)
    assert all(shown.is_estimate for shown in result.suppression)
    assert result.suppression


def test_texas_loses_most_of_one_race(texas):
    sanitizer = NHSSanitizer(11, quasi_identifiers=texas.quasi_identifiers)
    frame = texas.frame
    is_kept = frame.index.to_series().isin(sanitizer.fit_transform(frame).index)
    result = audit_release(frame[is_kept], frame, quasi_identifiers=texas.quasi_identifiers)
    found = kept_of(result, "RACE")
    assert_matches(found, is_kept, frame["RACE"])
    assert 0.32 in found.values()


@pytest.mark.parametrize("synthesizer", [IndHist(random_state=0), BayNet(random_state=0)])
@pytest.mark.parametrize("n_rows", [300, 3000])
def test_a_synthetic_table_has_nothing_unchanged_or_removed(members, synthesizer, n_rows):
    result = audit_release(synthesizer.fit(members).sample(n_rows), members)
    assert result.unchanged_columns == result.suppression == ()


def screened(n_removed):
    """What is shown of a release that lacks `n_removed` people of group b, and 20 of group c."""
    table = pd.DataFrame({"group": np.repeat(list("abc"), [60, 40, 50]), "x": np.arange(150) / 7})
    table["side"] = "left"
    table.loc[:29, "side"] = "right"
    release = table.drop(index=[*range(60, 60 + n_removed), *range(100, 120)])
    result = audit_release(release, table, quasi_identifiers=["group", "side"])
    return result.suppression, [d for d in result.distributions if d.column != "x"]


def test_a_small_count_cannot_be_had_by_subtraction():
    # The loss of the left side, less that of group c, would be the loss of group b.
    assert screened(1)[0][0].groups[0].words == "60%"
    assert screened(1)[1] == screened(2)[1] == screened(4)[1]
    assert screened(1)[0][0] == screened(10)[0][0]
    left = [screened(n_removed)[0][1].groups[0].share for n_removed in range(11)]
    n_kept = 100 - np.arange(11)
    implied = n_kept / np.array(left) - n_kept - 20
    assert implied == pytest.approx([0, 0, 0, 5, 5, 5, 5, 5, 10, 10, 10], abs=0.8)


def test_rare_values_and_extremes_are_not_shown(members):
    table = members.copy()
    table.loc[:9, "diagnosis"] = "kuru"
    table.loc[0, "total_charges"] = 7_654_321
    shown = {d.column: d for d in audit_release(table, table).distributions}
    assert "kuru" not in repr(shown)
    charges = shown["total_charges"]
    assert charges.labels[0].startswith("under")
    assert re.fullmatch(r"\d\d,000 and over", charges.labels[-1])
    assert min(charges.real) * len(table) >= 9
    counts = table["sex"].value_counts(normalize=True)
    assert shown["sex"].real == pytest.approx(tuple(counts[list(shown["sex"].labels)]), abs=0.003)
