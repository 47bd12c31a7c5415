import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

from skpriv.compare import distance
from skpriv.compare.align import align
from skpriv.compare.coarsen import coarsen_like
from skpriv.compare.points import Cells, points_of


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    """Make small tables span several blocks and passes."""
    monkeypatch.setattr(distance, "_SEARCHED_PER_BLOCK", 70)
    monkeypatch.setattr(distance, "_QUERIES_PER_PASS", 100)
    monkeypatch.setattr(distance, "_MAX_PLANES_PER_COLUMN", 8)


def table(n, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "few": rng.choice(list("abc"), n),
            "many": rng.choice(list("abcdefghijklmnopqrst"), n),
            "whole": rng.integers(0, 50, n).astype(float),
            "real": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
        }
    )


def gower_by_hand(real, release, is_wide):
    """Distances from real rows to a release whose `is_wide` rows hold {a, b} and [10, 20]."""
    gaps = {}
    for name in real:
        own, other = real[name].to_numpy()[:, None], release[name].to_numpy()
        if name in ("few", "many"):
            gaps[name] = (own != other) * 1.0
        else:
            gap = np.minimum(np.abs(own - other) / (np.nanmax(own) - np.nanmin(own)), 1)
            gaps[name] = np.where(np.isnan(gap), np.isnan(own) != np.isnan(other), gap)
    whole = real["whole"].to_numpy()[:, None]
    gaps["few"][:, is_wide] = (real["few"] == "c").to_numpy()[:, None]
    gaps["whole"][:, is_wide] = np.maximum(np.abs(whole - 15) - 5, 0) / np.ptp(whole)
    return sum(gaps.values())


@pytest.mark.parametrize("wide_share", [0, 0.3])
def test_searches_equal_brute_force_in_both_directions(wide_share):
    real, release = table(230, 0), table(160, 1)
    is_wide = np.arange(160) < wide_share * 160
    expected = gower_by_hand(real, release, is_wide)
    release = release.astype({"whole": object})
    release.loc[is_wide, ["few", "whole"]] = ["{a, b}", "[10, 20]"]
    columns = align(release, {"real table": real}).columns
    people, released = points_of(columns, 0), points_of(columns, None)
    for queries, searched, pairs in ((people, released, expected), (released, people, expected.T)):
        found, rows = distance.nearest(queries, searched)
        np.testing.assert_allclose(found, pairs.min(axis=1), atol=1e-5)
        np.testing.assert_allclose(pairs[np.arange(len(rows)), rows], found, atol=1e-5)
        nearest = distance.k_nearest(queries, searched, 4)[0]
        np.testing.assert_allclose(nearest, np.sort(pairs)[:, :4], atol=1e-5)
        counts = distance.count_within(queries, searched, 1.2345)
        assert counts.tolist() == (pairs <= 1.2345).sum(axis=1).tolist()


@pytest.mark.parametrize("n_columns", [1, 7, 300])
def test_hamming_and_kernel_sums_equal_brute_force(n_columns):
    rng = np.random.default_rng(0)
    queries, searched = rng.integers(0, 30, (2, 90, n_columns)).astype(np.int8)
    differs = queries[:, None] != searched
    weights, covers = rng.integers(1, 64, 30).astype(np.uint8), np.zeros((0, 30), dtype=bool)

    def points(rows, weights=None):
        return tuple(Cells(codes, 30, covers, weights) for codes in rows.T)

    found = distance.nearest(points(queries), points(searched))[0]
    assert found.tolist() == differs.sum(axis=2).min(axis=1).tolist()
    sums = distance.log_kernel_sums(points(queries, weights), points(searched, weights), 6.0)
    costs = (differs * weights[queries][:, None].astype(int)).sum(axis=2)
    np.testing.assert_allclose(sums, logsumexp(-costs / 6.0, axis=1), atol=1e-4)


def test_coarsened_rows_hold_their_values_and_follow_the_release():
    real, release = table(2000, 0), table(2000, 1).astype({"whole": object})
    release.loc[:599, ["few", "whole"]] = "*"
    columns = align(release, {"real table": real}).columns
    people = points_of(columns, 0)
    coarse = coarsen_like(people, points_of(columns, None), np.random.default_rng(0))
    assert not any(own.gaps(wide).any() for own, wide in zip(people, coarse, strict=True))
    starred = coarse[0].codes >= coarse[0].size, coarse[2].ends[0] < coarse[2].ends[1]
    assert np.mean(starred, axis=1) == pytest.approx(0.3, abs=0.04)
    assert np.mean(starred[0] == starred[1]) > 0.9
