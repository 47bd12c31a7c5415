"""The seed sets of a privacy game: each one with a target, and with another row in its place."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skpriv._utils.refits import run_refits

NONMEMBERS = ("none", "outlier", "random")

Job = Callable[[pd.DataFrame, list[int], np.random.Generator], Sequence[Any]]
"""Takes a seed set and the numbers of the targets that need it; returns an outcome for each."""


@dataclass(frozen=True, eq=False)
class Worlds:
    """Pairs of seed sets, as positions in `table`.

    Pair ``i`` of target ``t`` is ``rows[i]``, with ``slots[t, 0, i]`` at position ``places[i]``
    in the world without the target, and ``slots[t, 1, i]``, the target, in the world with it.
    """

    table: pd.DataFrame
    rows: np.ndarray
    places: np.ndarray
    slots: np.ndarray

    def seed_rows(self, pair: int, slot: int) -> np.ndarray:
        rows = self.rows[pair].copy()
        rows[self.places[pair]] = slot
        return rows

    def play(
        self, job: Job, rng: np.random.Generator, *, n_jobs: int | None, progress: str | None
    ) -> list[list[list[Any]]]:
        """Return the outcomes, by target, world and pair. A shared seed set runs once."""
        users: dict[tuple[int, int], list[int]] = {}
        for (target, _, pair), slot in np.ndenumerate(self.slots):
            users.setdefault((pair, int(slot)), []).append(target)
        tasks = [
            (self.table.take(self.seed_rows(*key)).reset_index(drop=True), targets)
            for key, targets in users.items()
        ]
        outcomes = run_refits(job, tasks, rng, n_jobs=n_jobs, progress=progress)
        found = dict(zip(users, outcomes, strict=True))
        return [
            [
                [found[key][users[key].index(target)] for key in enumerate(slots.tolist())]
                for slots in worlds
            ]
            for target, worlds in enumerate(self.slots)
        ]

    def holds_copy(self, keys: np.ndarray) -> np.ndarray:
        """Say, by target, world and pair, whether the seed set has a row equal to the target."""
        found = np.empty(self.slots.shape, dtype=bool)
        for (target, world, pair), slot in np.ndenumerate(self.slots):
            wanted = keys[self.slots[target, 1, 0]]
            found[target, world, pair] = wanted in keys[self.seed_rows(pair, int(slot))]
        return found


@dataclass(frozen=True, eq=False)
class Population:
    """A table split into targets, the attacker's reference sample, and the rest."""

    table: pd.DataFrame
    targets: np.ndarray
    names: list[Hashable]
    decoys: np.ndarray
    reference: np.ndarray
    rest: np.ndarray
    seed_size: int

    def worlds(
        self, pool: np.ndarray, n_pairs: int, nonmember: str, rng: np.random.Generator
    ) -> Worlds:
        """Draw `n_pairs` seed sets from `pool`, the same ones for every target."""
        rows = np.array([rng.choice(pool, self.seed_size, replace=False) for _ in range(n_pairs)])
        places = rng.integers(self.seed_size, size=n_pairs)
        slots = np.empty((len(self.targets), 2, n_pairs), dtype=np.int64)
        slots[:, 1] = self.targets[:, None]
        if nonmember == "none":
            slots[:, 0] = rows[np.arange(n_pairs), places]
        elif nonmember == "random":
            slots[:, 0] = rng.integers(len(self.table), size=n_pairs)
        else:
            outliers = np.r_[self.targets, self.decoys]
            for number, target in enumerate(self.targets):
                slots[number, 0] = np.resize(rng.permutation(outliers[outliers != target]), n_pairs)
        return Worlds(self.table, rows, places, slots)
