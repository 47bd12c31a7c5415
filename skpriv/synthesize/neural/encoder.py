"""Rows as networks see them: a normal score for each number, and a one-hot for each category."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from skpriv.table.binning import Bins
from skpriv.table.encoded import Codes, code_dtype

MAX_WIDTH = 20_000
# A one-hot varies less than a score does, and unscaled would get less of a network's attention.
HOT_SCALE = 2.0

_MAX_LOGIT = 30.0
_LEAST_TAIL = 1e-4


@dataclass(frozen=True)
class Scale:
    """An ordered column, whose cell i holds the ranks from ``ranks[i]`` to ``ranks[i + 1]``.

    A row gets a random rank in its cell. A point mass thus becomes a stretch of the normal curve,
    which a network can hit, and a score far out still decodes to a value inside the last cell.
    """

    position: int
    ranks: np.ndarray
    cells: Bins | None


@dataclass(frozen=True)
class Choice:
    """A categorical column, or whether a number is missing: the `codes` that occur, how often."""

    position: int
    codes: np.ndarray
    shares: np.ndarray


@dataclass(frozen=True)
class Rows:
    """A private table, ready for drawing batches. Never part of a fitted state."""

    lowest_ranks: np.ndarray
    rank_spans: np.ndarray
    slots: np.ndarray

    def __len__(self) -> int:
        return len(self.slots)

    def take(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores and slots of `rows`. The ranks are drawn anew each time."""
        spans = self.rank_spans[rows]
        ranks = self.lowest_ranks[rows] + spans * rng.random(spans.shape)
        scores = ndtri(np.clip(ranks, _LEAST_TAIL, 1 - _LEAST_TAIL))
        return scores.astype(np.float32), self.slots[rows]


class Slots:
    """The one-hots of all choices side by side. A row has one slot in each choice's group."""

    def __init__(self, choices: Sequence[Choice]) -> None:
        self.sizes = np.array([len(choice.codes) for choice in choices], dtype=np.int64)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.groups = np.repeat(np.arange(len(choices)), self.sizes)
        self.shares = np.concatenate([[], *(c.shares for c in choices)]).astype(np.float32)
        self.membership = (self.groups[:, None] == np.arange(len(choices))).astype(np.float32)

    def __len__(self) -> int:
        return len(self.groups)

    def one_hot(self, slots: np.ndarray) -> np.ndarray:
        """Set each of `slots`; the one past the end, for an unknown category, sets nothing."""
        hot = np.zeros((len(slots), len(self) + 1), dtype=np.float32)
        hot[np.arange(len(slots))[:, None], slots] = 1
        return hot[:, :-1]

    def softmax(self, logits: np.ndarray) -> np.ndarray:
        weights = np.exp(np.clip(logits, -_MAX_LOGIT, _MAX_LOGIT))
        return weights / (weights @ self.membership)[:, self.groups]

    def draw(self, probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw one slot a group, for each row of `probabilities`."""
        n_rows, n_groups = len(probabilities), len(self.sizes)
        # Each group adds up to one, so group g covers [g, g + 1) of the running total.
        totals = np.cumsum(probabilities, axis=1, dtype=np.float64)
        points = np.arange(n_groups) + rng.random((n_rows, n_groups))
        n_passed = (totals <= points[:, self.groups]).astype(np.float32) @ self.membership
        return self.starts + np.minimum(n_passed.astype(np.int64), self.sizes - 1)


@dataclass(frozen=True)
class RowEncoder:
    """Turns columns into scores and slots, and back. It holds one histogram a column."""

    scales: tuple[Scale, ...]
    choices: tuple[Choice, ...]

    @classmethod
    def from_counts(
        cls, parts: Sequence[Bins | Codes], counts: Sequence[np.ndarray], *, rank_ordered: bool
    ) -> RowEncoder:
        """Build on the count in each cell or category, with that of missing last.

        If `rank_ordered`, ordered categories get a score too, which takes less data to learn.
        """
        scales, choices = [], []
        for position, (part, count) in enumerate(zip(parts, counts, strict=True)):
            if isinstance(part, Bins):
                n_cells = len(part.groups)
                scales.append(Scale(position, _ranks(count[:n_cells]), part))
                if part.domain.nullable:
                    choices.append(_choice(position, np.r_[count[:-1].sum(), count[-1]]))
            elif rank_ordered and part.ordered and not part.nullable:
                scales.append(Scale(position, _ranks(count), None))
            else:
                choices.append(_choice(position, count))
        width = len(scales) + sum(len(choice.codes) for choice in choices)
        if width > MAX_WIDTH:
            raise ValueError(
                f"The columns have {width} categories in all; a neural generator takes at most "
                f"{MAX_WIDTH}. Group rare categories, or declare a column an Identifier."
            )
        return cls(tuple(scales), tuple(choices))

    @property
    def width(self) -> int:
        return len(self.scales) + sum(len(choice.codes) for choice in self.choices)

    def slots_of(self, group: int, column: np.ndarray) -> np.ndarray:
        """Return the slots of one choice's column."""
        sizes = [len(choice.codes) for choice in self.choices]
        known = self.choices[group].codes
        codes = np.isnan(column) if column.dtype.kind == "f" else column
        found = np.minimum(np.searchsorted(known, codes), len(known) - 1)
        return np.where(known[found] == codes, sum(sizes[:group]) + found, sum(sizes))

    def encode(self, columns: Sequence[np.ndarray]) -> Rows:
        """Encode each row by itself."""
        n_rows = len(columns[0])
        lowest = np.zeros((n_rows, len(self.scales)), dtype=np.float32)
        spans = np.ones_like(lowest)
        for i, scale in enumerate(self.scales):
            column = columns[scale.position]
            cells = column if scale.cells is None else scale.cells.encode(column)
            present = ~np.isnan(column)
            lowest[present, i] = scale.ranks[cells[present]]
            spans[present, i] = np.diff(scale.ranks)[cells[present]]
        slots = np.empty((n_rows, len(self.choices)), dtype=np.int32)
        for group, choice in enumerate(self.choices):
            slots[:, group] = self.slots_of(group, columns[choice.position])
        return Rows(lowest, spans, slots)

    def decode(
        self, scores: np.ndarray, slots: np.ndarray, rng: np.random.Generator
    ) -> list[np.ndarray]:
        columns: dict[int, np.ndarray] = {}
        ranks = np.minimum(ndtr(scores.astype(np.float64)), np.nextafter(1.0, 0))
        for scale, rank in zip(self.scales, ranks.T, strict=True):
            cells = np.searchsorted(scale.ranks, rank, side="right") - 1
            columns[scale.position] = scale.cells.decode(cells, rng) if scale.cells else cells
        start = 0
        for choice, slot in zip(self.choices, slots.T, strict=True):
            codes = choice.codes[slot - start]
            start += len(choice.codes)
            if choice.position in columns:
                columns[choice.position][codes == 1] = np.nan
            else:
                columns[choice.position] = codes
        return [columns[position] for position in range(len(columns))]


def _ranks(counts: np.ndarray) -> np.ndarray:
    totals = np.cumsum(counts if counts.any() else np.ones(len(counts)), dtype=np.float64)
    return np.r_[0, totals / totals[-1]]


def _choice(position: int, counts: np.ndarray) -> Choice:
    codes = np.flatnonzero(counts).astype(code_dtype(len(counts)))
    return Choice(position, codes, counts[codes] / counts.sum())
