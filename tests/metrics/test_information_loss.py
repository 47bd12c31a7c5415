import pandas as pd
import pytest

from skpriv import Mondrian, make_release_scorer
from skpriv.metrics.information_loss import discernibility, normalised_certainty_penalty

REAL = pd.DataFrame({"age": [20, 30, 40, 60, 70], "job": list("abcdd")})


def test_a_copy_loses_nothing_and_stars_lose_all():
    assert (discernibility(REAL, REAL), normalised_certainty_penalty(REAL, REAL)) == (5, 0)
    stars = REAL.assign(age="*", job="*")
    assert (discernibility(REAL, stars), normalised_certainty_penalty(REAL, stars)) == (25, 1)


def test_bands_sets_and_suppressed_rows_by_hand():
    release = pd.DataFrame(
        {"age": ["[0, 30]"] * 2 + [">=40"] * 2, "job": ["{a, b}"] * 2 + ["c", "d"]}
    )
    assert discernibility(REAL, release) == 4 + 1 + 1 + 5
    assert discernibility(REAL, release, ["age"]) == 4 + 4 + 5
    expected = (2 * 10 / 50 + 2 * 30 / 50 + 2 * 2 / 4 + 2) / 10
    assert normalised_certainty_penalty(REAL, release) == pytest.approx(expected)


def test_a_label_that_cannot_be_read_costs_as_much_as_a_star():
    assert normalised_certainty_penalty(REAL, REAL.assign(job="clerical"), ["job"]) == 1


def test_scorers_negate_the_loss_on_the_anonymizers_own_columns():
    mondrian = Mondrian(2, quasi_identifiers=["age"]).fit(REAL)
    assert make_release_scorer(discernibility)(mondrian, REAL) == -13
    penalty = make_release_scorer(normalised_certainty_penalty)(mondrian, REAL)
    assert penalty == pytest.approx(-(2 * 10 + 3 * 30) / 50 / 5)


def test_a_release_with_more_rows_than_its_source_is_refused():
    with pytest.raises(ValueError, match="made from"):
        discernibility(REAL[:2], REAL)
