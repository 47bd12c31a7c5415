import numpy as np
import pandas as pd
import pytest

from skpriv import Schema
from skpriv.audit.game.features import FEATURE_SETS, Features
from skpriv.compare.reading import Reader, n_matches
from skpriv.table.cells import attach_meanings

REAL = pd.DataFrame(
    {
        "cost": [1.5, 2.5, 9.0, 4.0, np.nan, 7.5],
        "day": pd.to_datetime(["2020-01-01", "2020-03-01", None] * 2),
        "land": ["fr", "fr", "fr", "de", "de", None],
    }
)
READER = Reader.fit(REAL, REAL[:1], Schema())


def test_a_value_matches_what_holds_it():
    release = pd.DataFrame(
        {
            "cost": ["[1, 2)", "[1, 1.5)", "*"],
            "day": ["[2019-12-01, 2020-02-01)", "2020-03-01", "*"],
            "land": ["Europe", "{de, it}", "*"],
        }
    )
    attach_meanings(release, {"land": {"Europe": ["fr", "de"]}})
    columns, rows = READER.read(release), READER.rows(REAL)
    assert n_matches(columns, rows[0]).tolist() == [3, 0, 3]
    assert n_matches(columns, rows[4]).tolist() == [1, 2, 3]
    assert columns[2].counts().tolist() == pytest.approx([5 / 6, 11 / 6, 0, 1 / 3])


def test_features_agree_with_pandas():
    table = REAL.dropna()[["cost", "land"]]
    reader = Reader.fit(table, table[:1], Schema())
    target = reader.rows(table[:1])
    features = Features.fit(FEATURE_SETS, reader.read(table), target)
    (measured,) = features.measure(reader.read(pd.concat([table[:1], table])), [1, 3], target)
    scaled = (table["cost"] - table["cost"].mean()) / table["cost"].std(ddof=0)
    assert measured["summary"][1] == pytest.approx([0, scaled.median(), 1, 2, 0, 1], abs=1e-6)
    assert measured["histogram"].sum(axis=1).tolist() == [2, 6]
    correlation = table["cost"].corr(table["land"] == "fr")
    assert measured["correlation"][1] == pytest.approx([correlation, -correlation, -1], abs=1e-6)
    assert measured["match"][1, :2].tolist() == [0, 1]
