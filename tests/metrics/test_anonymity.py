import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy, wasserstein_distance

from benchmarks import environments
from benchmarks.anonymizers import recounts
from skpriv import k_anonymity, l_diversity, t_closeness


@pytest.mark.parametrize("seed", range(6))
def test_the_measures_equal_their_definitions(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        rng.integers(0, [2, 3, 4 + 100 * (seed % 2)], (120, 3)), columns=list("abs")
    )
    table = table.mask(rng.random(table.shape) < 0.15)
    ranks = table["s"].fillna(np.inf).rank(method="dense")
    groups = [group for _, group in ranks.groupby([table["a"].fillna(-1), table["b"].fillna(-1)])]
    counts = [group.value_counts().to_numpy() for group in groups]
    whole = ranks.value_counts(normalize=True)
    gaps = [group.value_counts(normalize=True).sub(whole, fill_value=0) for group in groups]
    roles = table, ["a", "b"], "s"

    assert k_anonymity(table, ["a", "b"]) == min(map(len, groups))
    assert l_diversity(*roles) == min(map(len, counts))
    assert l_diversity(*roles, kind="entropy") == pytest.approx(np.exp(min(map(entropy, counts))))
    recursive = [l for l in range(2, 99) if all(n[0] < 2.5 * n[l - 1 :].sum() for n in counts)]
    assert l_diversity(*roles, kind="recursive", c=2.5) == max(recursive, default=1)
    ordered = max(wasserstein_distance(group, ranks) for group in groups) / (ranks.max() - 1)
    assert t_closeness(*roles) == pytest.approx(ordered)
    equal = max(gap.abs().sum() / 2 for gap in gaps)
    assert t_closeness(*roles, distance="equal") == pytest.approx(equal)


def test_an_ordered_category_is_ordered_on_request():
    sizes = pd.Categorical(list("SLMM"), list("SML"), ordered=True)
    table = pd.DataFrame({"town": list("aabb"), "size": sizes})
    assert t_closeness(table, "town", "size") == 0.5
    assert t_closeness(table, "town", "size", distance="ordered") == 0.25


def test_the_worst_of_several_sensitive_columns_counts():
    table = pd.DataFrame({"town": list("aabb"), "safe": list("pqpq"), "plain": list("ppqq")})
    assert (l_diversity(table, "town", "safe"), t_closeness(table, "town", "safe")) == (2, 0)
    both = table, "town", ["safe", "plain"]
    assert (l_diversity(*both), t_closeness(*both)) == (1, 0.5)


def test_unused_categories_make_no_empty_class():
    assert k_anonymity(pd.DataFrame({"town": pd.Categorical(list("aa"), list("ab"))})) == 2


def test_bad_input_is_named():
    table = pd.DataFrame({"town": ["a"], "illness": ["p"]})
    for call, message in [
        (lambda: k_anonymity(table, ["twon"]), "Did you mean 'town'"),
        (lambda: k_anonymity(table, []), "at least one"),
        (lambda: k_anonymity(table[:0]), "no rows"),
        (lambda: l_diversity(table, "town", "town"), "both sensitive"),
        (lambda: t_closeness(table, "town", "illness", distance="ordered"), "should hold numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.skipif(
    not (environments.HOME / "anjana.ready").exists(),
    reason="pycanon's environment is not built; python -m benchmarks.anonymizers builds it",
)
def test_pycanon_confirms_the_releases(data_dir):
    for row in recounts(quick=True):
        assert row["confirmed"]
        assert row["our l or t"] == row["pycanon's"]
