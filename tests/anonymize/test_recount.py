import warnings

import pandas as pd
import pytest

from skpriv import Incognito, LocalSuppressor, UtilityWarning, k_anonymity


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize(
    ("more", "k"),
    [([], 4), ([["*", "*"]], 4), ([["*", "*"]] * 9, 4), ([["*", "f"]], 1), ([["*", None]], 1)],
)
def test_suppressed_rows_are_no_class(more, k, dtype):
    assert k_anonymity(pd.DataFrame([["30", "f"]] * 4 + more, dtype=dtype)) == k


def test_where_all_is_suppressed_everybody_hides_among_all():
    assert k_anonymity(pd.DataFrame([["*", "*"]] * 7)) == 7


def test_the_guarantee_leaves_suppressed_rows_out():
    table = pd.DataFrame({"job": ["cook"] * 20 + ["vet"] * 30 + ["judge", "spy", "pope"]})
    fitted = LocalSuppressor(3)
    assert (fitted.sanitize(table)["job"] == "*").sum() == 3
    assert fitted.guarantee_.k == 20
    assert "hides among fewer: at least 3" in str(fitted.guarantee_)


def test_too_few_suppressed_rows_fail_the_recount():
    fitted = LocalSuppressor(3).fit(pd.DataFrame({"job": ["cook"] * 20}))
    with pytest.raises(RuntimeError, match="bug"):
        fitted._recount(pd.DataFrame({"job": ["cook"] * 20 + ["*"]}))


def test_transform_says_what_became_of_another_table():
    def jobs(n_cooks, n_vets):
        return pd.DataFrame({"job": ["cook"] * n_cooks + ["vet"] * n_vets})

    fitted = Incognito(5).fit(jobs(20, 20))
    with pytest.warns(UtilityWarning, match="dropped 2 of 32 rows.*k = 30"):
        assert len(fitted.transform(jobs(30, 2))) == 30
    with pytest.warns(UtilityWarning, match="dropped 0 of 36 rows.*k = 6"):
        fitted.transform(jobs(30, 6))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted.transform(jobs(30, 25))
        Incognito(5, max_suppression=0.1).fit(jobs(30, 2)).transform(jobs(30, 2))
