"""A Bayesian network over codes: its tables, and sampling from it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from skpriv.table.codec import TableCodec
from skpriv.table.encoded import cross_table, draw_codes, joint_codes

MAX_TABLE_CELLS = 1_000_000


@dataclass(frozen=True)
class Conditional:
    """One column given its parents. `counts` has an axis for each parent, then the child's."""

    child: int
    parents: tuple[int, ...]
    counts: np.ndarray


def family_counts(
    codes: Sequence[np.ndarray], sizes: Sequence[int], parents: Sequence[int], child: int
) -> np.ndarray:
    """Cross-tabulate `parents` and then `child`."""
    family = [*parents, child]
    return cross_table([codes[i] for i in family], [sizes[i] for i in family])


def sample_network(
    network: Sequence[Conditional], n_rows: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Draw the columns in the network's order, which puts parents first."""
    drawn: dict[int, np.ndarray] = {}
    for node in network:
        counts = node.counts.reshape(-1, node.counts.shape[-1]).astype(np.float64)
        # Parent values that were never seen together fall back on the child's own distribution.
        counts[counts.sum(axis=1) == 0] = counts.sum(axis=0) if counts.any() else 1
        rows = np.zeros(n_rows, dtype=np.int64)
        if node.parents:
            rows = joint_codes([drawn[i] for i in node.parents], node.counts.shape[:-1])
        drawn[node.child] = draw_codes(counts, rows, rng)
    return [drawn[position] for position in range(len(drawn))]


def named_parents(network: Sequence[Conditional], codec: TableCodec) -> dict[Hashable, list]:
    """Return each column's parents by name, in sampling order."""
    names = [column.name for column in codec.columns]
    return {names[node.child]: [names[i] for i in node.parents] for node in network}
