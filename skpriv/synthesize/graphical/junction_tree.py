"""Exact inference by eliminating one column at a time."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from skpriv.synthesize.network import Conditional

ColumnSet = tuple[int, ...]
"""Positions of columns, which are also the axes of their cross table, in this order."""


class JunctionTree:
    """A tree of cliques, one for each column, such that each of `column_sets` lies within one.

    A column's clique is itself and then its parents: the neighbours that it still has when it is
    eliminated, in `order`. Arrays over the cliques are flat, one clique after the other.
    """

    def __init__(
        self, sizes: Sequence[int], column_sets: Iterable[ColumnSet], order: Sequence[int]
    ) -> None:
        self.sizes, self.order = tuple(sizes), tuple(order)
        self._turn = {column: turn for turn, column in enumerate(order)}
        members = {column: {column} for column in order}
        for columns in column_sets:
            members[self.home(columns)].update(columns)
        self.cliques: dict[int, ColumnSet] = {}
        self.spans: dict[int, slice] = {}
        self.n_cells = 0
        for column in order:
            clique = self.cliques[column] = tuple(
                sorted(members[column], key=self._turn.__getitem__)
            )
            if len(clique) > 1:
                members[clique[1]].update(clique[1:])
            self.spans[column] = slice(self.n_cells, self.n_cells + self.cells_in(clique))
            self.n_cells = self.spans[column].stop
        self._links: dict[int, np.ndarray] = {}

    def home(self, columns: Iterable[int]) -> int:
        """Return the column whose clique holds `columns`, if any clique does."""
        return min(columns, key=self._turn.__getitem__)

    def cells_in(self, columns: Iterable[int]) -> int:
        return math.prod(self.sizes[column] for column in columns)

    def holds(self, columns: ColumnSet) -> bool:
        return set(columns).issubset(self.cliques[self.home(columns)])

    def n_cells_with(self, columns: ColumnSet) -> int:
        """Return how many cells a tree in the same order would need to hold `columns` too."""
        n_cells, added = self.n_cells, set(columns)
        while len(added) > 1:
            home = self.home(added)
            clique, span = self.cliques[home], self.spans[home]
            if added.issubset(clique):
                break
            n_cells += (span.stop - span.start) * (self.cells_in(added.difference(clique)) - 1)
            added.update(clique)
            added.remove(home)
        return n_cells

    def projection(self, columns: ColumnSet) -> np.ndarray:
        """For each cell of the clique that holds `columns`, return its cell in their table."""
        clique = self.cliques[self.home(columns)]
        cells = np.zeros(1, dtype=np.intp)
        for column in reversed(clique):
            stride = self.cells_in(columns[columns.index(column) + 1 :]) if column in columns else 0
            cells = (np.arange(self.sizes[column])[:, None] * stride + cells).ravel()
        return cells

    def marginal(self, shares: np.ndarray, columns: ColumnSet) -> np.ndarray:
        """Return the flat cross table of `columns`, which the tree must hold."""
        return np.bincount(self.projection(columns), shares[self.spans[self.home(columns)]])

    def calibrate(self, log_potentials: np.ndarray) -> np.ndarray:
        """Return each clique's distribution under the product of the potentials, in their place."""
        cells = {column: log_potentials[span] for column, span in self.spans.items()}
        tables = {column: flat.reshape(self.sizes[column], -1) for column, flat in cells.items()}
        if not self._links:
            self._links = {c: self.projection(q[1:]) for c, q in self.cliques.items() if len(q) > 1}
        # On the way up each table becomes the column's distribution given its parents.
        for column, table in tables.items():
            peak = table.max(axis=0)
            table -= peak
            total = np.exp(table, out=table).sum(axis=0)
            table /= total
            if column in self._links:
                cells[self.cliques[column][1]] += (peak + np.log(total))[self._links[column]]
        for column, link in reversed(self._links.items()):
            tables[column] *= np.bincount(link, cells[self.cliques[column][1]])
        return log_potentials

    def network(self, shares: np.ndarray) -> tuple[Conditional, ...]:
        """Return the calibrated tree as the Bayesian network that it equals."""
        network = []
        for column, clique in reversed(self.cliques.items()):
            table = shares[self.spans[column]].reshape([self.sizes[i] for i in clique])
            network.append(Conditional(column, clique[1:], np.moveaxis(table, 0, -1).copy()))
        return tuple(network)


def elimination_order(sizes: Sequence[int], column_sets: Iterable[ColumnSet]) -> list[int]:
    """Greedily eliminate the column with the smallest clique, first those that add no edge."""
    cliques = {column: {column} for column in range(len(sizes))}
    for columns in column_sets:
        for column in columns:
            cliques[column].update(columns)

    def cost(column: int) -> tuple[bool, int]:
        adds_edges = any(not cliques[column] <= cliques[other] for other in cliques[column])
        return adds_edges, math.prod(sizes[other] for other in cliques[column])

    order = []
    while cliques:
        order.append(column := min(cliques, key=cost))
        neighbours = cliques.pop(column) - {column}
        for other in neighbours:
            cliques[other] = (cliques[other] | neighbours) - {column}
    return order
