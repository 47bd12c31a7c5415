import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

from benchmarks.anonymizers import OPTIMA, arx_adult
from skpriv import Datafly, Hierarchy, Incognito, l_diversity, similarity_scorer, t_closeness
from skpriv.metrics.information_loss import discernibility, normalised_certainty_penalty

HIERARCHIES = {
    "age": Hierarchy.bands([4, 16]),
    "zip": Hierarchy.prefixes([2, 1]),
    "dose": Hierarchy.cuts([1, 2, 3], [2]),
}


def random_table(seed):
    rng = np.random.default_rng(seed)
    age = rng.binomial(31, rng.beta(2, 2, 150))
    columns = {
        "age": age,
        "zip": rng.choice(["a11", "a12", "a21", "b11", "b21"], 150, p=[0.4, 0.3, 0.2, 0.08, 0.02]),
        "dose": rng.poisson(1.5, 150),
        "illness": np.take(list("pqrs"), age // 16 + rng.integers(0, 3, 150)),
    }
    return pd.DataFrame(columns)


def every_release(table, k, l=1):
    """Yield the release of each combination of levels, by plain pandas."""
    ladders = [
        [hierarchy.generalise(table[name], level) for level in range(hierarchy.height + 1)]
        for name, hierarchy in HIERARCHIES.items()
    ]
    for columns in itertools.product(*ladders):
        release = pd.concat([*columns, table["illness"]], axis=1)
        groups = release.groupby(list(HIERARCHIES))["illness"]
        yield release[(groups.transform("size") >= k) & (groups.transform("nunique") >= l)]


@pytest.mark.parametrize(
    ("seed", "share", "criteria", "loss"),
    [
        (0, 0.0, {}, discernibility),
        (1, 0.05, {}, discernibility),
        (2, 0.3, {"l": 3}, discernibility),
        (3, 0.0, {"t": 0.3}, discernibility),
        (4, 0.1, {}, normalised_certainty_penalty),
        (5, 0.0, {"l": 2.5, "l_kind": "entropy"}, normalised_certainty_penalty),
    ],
)
def test_incognito_finds_what_exhaustive_search_finds(seed, share, criteria, loss):
    table, quasi = random_table(seed), list(HIERARCHIES)
    allowed = [
        release
        for release in every_release(table, 4, criteria.get("l", 1))
        if len(release) >= (1 - share) * len(table)
        and ("t" not in criteria or t_closeness(release, quasi, "illness") <= 0.3)
        and (
            "l_kind" not in criteria or l_diversity(release, quasi, "illness", kind="entropy") > 2.5
        )
    ]
    search = Incognito(4, hierarchies=HIERARCHIES, max_suppression=share, loss=loss.__name__)
    release = search.set_params(sensitive="illness", **criteria).sanitize(table)
    assert loss(table, release) == pytest.approx(min(loss(table, r, quasi) for r in allowed))


@pytest.mark.parametrize(
    ("case", "levels", "n_suppressed"),
    [
        ("k=5", (1, 1, 1, 2, 3, 2, 2, 1, 1), 0),
        ("k=5, up to 4% suppressed", (0, 0, 1, 2, 3, 2, 2, 1, 1), 105),
        ("k=5, t=0.2 on occupation", (1, 4, 1, 1, 3, 2, 2, 1), 0),
    ],
)
def test_incognito_reaches_the_known_optima_on_adult(data_dir, case, levels, n_suppressed):
    (table, hierarchies), (options, known) = arx_adult(), OPTIMA[case]
    search = Incognito(5, hierarchies=hierarchies, **options)
    assert discernibility(table, search.sanitize(table)) == known
    assert search.n_suppressed_ == n_suppressed
    assert tuple(search.levels_.values()) == levels


def test_a_lattice_past_the_limit_is_refused_but_datafly_takes_it():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (60, 20)))
    with pytest.raises(
        ValueError, match="1,048,576 combinations of levels; the limit is 1,000,000"
    ):
        Incognito().fit(table)
    assert Datafly().fit(table).guarantee_.k >= 10


def test_datafly_generalises_the_column_with_the_most_values_first():
    table = pd.DataFrame({"zip": ["a11", "a12"] * 4, "age": [1, 2, 5, 6, 9, 10, 13, 14]})
    hierarchies = {"zip": Hierarchy.prefixes(2), "age": Hierarchy.bands([4, 8, 16])}
    assert Datafly(2, hierarchies=hierarchies).fit(table).levels_ == {"zip": 0, "age": 2}
    assert Datafly(4, hierarchies=hierarchies).fit(table).levels_ == {"zip": 1, "age": 2}


def test_new_values_get_their_true_labels_and_scorers_read_the_release():
    table = pd.DataFrame({"zip": ["a11", "a12"], "age": [1, 2], "land": ["Chad", "Mali"]})
    lands = {"Chad": "Africa", "Mali": "Africa", "Togo": "Africa", "Peru": "Americas"}
    datafly = Datafly(
        2, hierarchies={"zip": HIERARCHIES["zip"], "age": HIERARCHIES["age"], "land": lands}
    )
    pipeline = make_pipeline(datafly, DummyClassifier()).fit(table, [0, 0])
    new = pd.DataFrame({"zip": ["b77", "a13"], "age": [101, 3], "land": ["Peru", "Mars"]})
    assert datafly.transform(new).to_numpy().tolist() == [
        ["b7*", "[100, 104)", "Americas"],
        ["a1*", "[0, 4)", "*"],
    ]
    assert similarity_scorer(pipeline, new, [0, 0]) >= 0.75
