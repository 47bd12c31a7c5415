"""Rows whose counts follow a network as closely as whole numbers can."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skpriv.synthesize.network import Conditional
from skpriv.table.encoded import code_dtype, joint_codes


def sample_evenly(
    network: Sequence[Conditional], n_rows: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Draw each column by systematic sampling among the rows that share its parents' values.

    Each row has the network's distribution, but counts are rounded instead of drawn, so that
    sampling adds next to no error to the tables that were paid for.
    """
    drawn: dict[int, np.ndarray] = {}
    for node in network:
        size = node.counts.shape[-1]
        cumulative = np.cumsum(node.counts.reshape(-1, size) + 1e-300, axis=1)
        n_groups = len(cumulative)
        groups = np.zeros(n_rows, dtype=np.int64)
        if node.parents:
            groups = joint_codes([drawn[i] for i in node.parents], node.counts.shape[:-1])
        n_in_group = np.bincount(groups, minlength=n_groups)[:, None]
        ends = np.floor(cumulative / cumulative[:, -1:] * n_in_group + rng.random((n_groups, 1)))
        counts = np.diff(np.minimum(ends, n_in_group).astype(np.int64), axis=1, prepend=0)
        shuffled = rng.permutation(n_rows)
        rows = shuffled[np.argsort(groups.astype(code_dtype(n_groups))[shuffled], kind="stable")]
        drawn[node.child] = np.empty(n_rows, dtype=code_dtype(size))
        drawn[node.child][rows] = np.repeat(np.tile(np.arange(size), n_groups), counts.ravel())
    return [drawn[position] for position in range(len(drawn))]
