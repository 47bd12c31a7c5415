import numpy as np
import pandas as pd

from skpriv import LocalSuppressor

QUASI = ["sex", "ethnicity", "region", "diagnosis"]


def test_rows_in_large_classes_keep_every_cell(discharges):
    suppressor = LocalSuppressor(5, quasi_identifiers=QUASI)
    blanks = suppressor.fit_transform(discharges)[QUASI] == "*"
    is_safe = discharges.groupby(QUASI)["age"].transform("size") >= 5
    # At most one class is given up, to keep the last few rows company.
    assert blanks[is_safe].any(axis=1).sum() < 10
    assert blanks[~is_safe].any(axis=1).all()
    assert blanks[~is_safe].sum(axis=1).mean() < 2
    assert suppressor.n_blanked_ == blanks.sum().to_dict()


def test_a_value_is_blanked_in_every_row_or_in_none(discharges):
    release = LocalSuppressor(5, quasi_identifiers=QUASI, method="value").fit_transform(discharges)
    for name in QUASI:
        assert set((release[name] == "*").groupby(discharges[name]).mean()) <= {0, 1}
    assert (release[QUASI] != "*").any().sum() >= 2


def test_a_lone_row_is_dropped_if_allowed_and_else_hidden_among_others():
    table = pd.DataFrame({"code": [10] * 5 + [20] * 3 + [30]})
    assert LocalSuppressor(3).fit_transform(table)["code"].tolist() == ["10"] * 5 + ["*"] * 4
    release = LocalSuppressor(3, max_suppression=0.2).fit_transform(table)
    pd.testing.assert_frame_equal(release, table[:8])


def test_new_rows_follow_the_learned_rules():
    table = pd.DataFrame({"town": ["Ely", "Ely", "Rye", "Wem"], "sex": list("FFMM")})
    new = pd.DataFrame({"town": ["Ely", "Ely", "Hay"], "sex": list("FMM")})
    rows = LocalSuppressor(2, transform_mode="predict").fit(table).transform(new)
    assert rows.to_numpy().tolist() == [["Ely", "F"], ["*", "M"], ["*", "M"]]


def test_many_columns_do_not_need_every_choice_of_blanks():
    table = pd.DataFrame(np.random.default_rng(0).random((60, 30)) < 0.05)
    release = LocalSuppressor(5).sanitize(table)
    assert release.value_counts().min() >= 5
    assert (release == "*").to_numpy().mean() < 0.6
