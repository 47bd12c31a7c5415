"""The junction tree, the estimate and the sampler, against the full joint table."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from skpriv.synthesize.graphical.compression import MergedValues
from skpriv.synthesize.graphical.estimation import GraphicalModel, Measurement
from skpriv.synthesize.graphical.junction_tree import JunctionTree, elimination_order
from skpriv.synthesize.graphical.sampling import sample_evenly
from skpriv.table.encoded import cross_table

SIZES = (2, 3, 2, 3, 2)
CYCLE = [(0, 1), (1, 2), (2, 3), (0, 3)]
STRUCTURES = [[], [(0, 1), (1, 4), (2, 3)], CYCLE, [*CYCLE, (0, 2, 4)]]


def summed(joint, columns):
    return joint.sum(axis=tuple(set(range(joint.ndim)) - set(columns))).ravel()


def calibrated(structure, scale, rng):
    """Return a tree in a random order, its calibrated cliques, and the joint by brute force."""
    tables = [*structure, *((column,) for column in range(len(SIZES)))]
    tree = JunctionTree(SIZES, tables, rng.permutation(len(SIZES)).tolist())
    potentials, joint = np.zeros(tree.n_cells), np.zeros(SIZES)
    for columns in tables:
        factor = scale * rng.normal(size=[s if i in columns else 1 for i, s in enumerate(SIZES)])
        potentials[tree.spans[tree.home(columns)]] += factor.ravel()[tree.projection(columns)]
        joint += factor
    return tree, tree.calibrate(potentials), softmax(joint)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("scale", [1, 1000])
def test_marginals_are_exact(structure, scale):
    for seed in range(5):
        tree, shares, joint = calibrated(structure, scale, np.random.default_rng(seed))
        for columns in [*structure, (0,), (4,)]:
            assert tree.marginal(shares, columns) == pytest.approx(summed(joint, columns), abs=1e-9)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_growth_is_foreseen_exactly(structure):
    tree = JunctionTree(SIZES, structure, elimination_order(SIZES, structure))
    for columns in (*combinations(range(5), 2), *combinations(range(5), 3)):
        grown = JunctionTree(SIZES, [*structure, columns], tree.order)
        assert tree.n_cells_with(columns) == grown.n_cells


def test_a_chain_gets_no_larger_clique_than_its_pairs():
    sizes, chain = (50, 50, 2, 2, 2, 50, 50), [(i, i + 1) for i in range(6)]
    tree = JunctionTree(sizes, chain, elimination_order(sizes, chain))
    assert max(map(len, tree.cliques.values())) == 2


@pytest.mark.parametrize("structure", STRUCTURES)
def test_samples_follow_the_joint_and_round_its_counts(structure):
    rng = np.random.default_rng(0)
    tree, shares, joint = calibrated(structure, 1, rng)
    network = tree.network(shares)
    counts = cross_table(sample_evenly(network, 40_000, rng), SIZES)
    assert np.abs(counts / 40_000 - joint).sum() / 2 < 0.015
    root = (network[0].child,)
    assert summed(counts, root) == pytest.approx(40_000 * summed(joint, root), abs=1)


def test_a_sample_of_one_row_is_unbiased():
    rng = np.random.default_rng(0)
    tree, shares, joint = calibrated(CYCLE, 1, rng)
    network = tree.network(shares)
    rows = np.hstack([sample_evenly(network, 1, rng) for _ in range(600)])
    assert summed(cross_table(rows, SIZES), (0, 1)) / 600 == pytest.approx(
        summed(joint, (0, 1)), abs=0.06
    )


@pytest.mark.parametrize("structure", STRUCTURES[1:])
def test_the_estimate_is_the_least_squares_optimum_over_all_distributions(structure):
    rng = np.random.default_rng(0)
    truth = softmax(1.5 * rng.normal(size=SIZES))
    measured = []
    for columns in [*((i,) for i in range(5)), *structure, structure[0]]:
        counts, deviation = 500 * summed(truth, columns), rng.uniform(5, 30)
        measured.append(Measurement(columns, rng.normal(counts, deviation), deviation**2))

    def loss(counts_of):
        return sum(((counts_of(m.columns) - m.counts) ** 2).sum() / m.variance for m in measured)

    best = minimize(
        lambda joint: loss(lambda columns: 500 * summed(joint.reshape(SIZES), columns)) / 100,
        truth.ravel(),
        bounds=[(0, 1)] * truth.size,
        constraints={"type": "eq", "fun": lambda joint: joint.sum() - 1},
        tol=1e-8,
    )
    model = GraphicalModel(measured[:5], 500)
    model.add(measured[5:])
    model.fit(2000, tolerance=1e-4)
    assert loss(model.counts) == pytest.approx(100 * best.fun, abs=0.05)


def test_adding_a_table_leaves_the_distribution_alone_until_it_is_fitted():
    histograms = [Measurement((i,), np.array([80.0, 20.0]), 1e-6) for i in range(2)]
    model = GraphicalModel(histograms, 100)
    model.add([Measurement((0, 1), np.array([80.0, 0, 0, 20]), 1e-2)])
    assert model.counts((0, 1)) == pytest.approx([64, 16, 16, 4], abs=0.01)


def test_rare_values_merge_and_come_back_in_proportion():
    counts = np.array([30.0, 200, 10, 60, 50, 0, 20])
    assert MergedValues.from_counts(counts, 55, 0).groups.tolist() == [2, 0, 2, 1, 2, 2, 2]
    ordered = MergedValues.from_counts(counts, 55, 6)
    assert ordered.groups.tolist() == [0, 0, 1, 1, 1, 1, 2]
    codes = np.repeat(np.arange(7), 100 * counts.astype(int))
    drawn = ordered.decode(ordered.encode(codes), np.random.default_rng(0))
    assert (ordered.encode(drawn) == ordered.encode(codes)).all()
    assert np.bincount(drawn) == pytest.approx(100 * counts, rel=0.1)
