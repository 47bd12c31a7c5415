"""The tables of one audit, read and aligned once, with the roles of their columns checked."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skpriv.anonymize.hierarchy import as_hierarchy
from skpriv.anonymize.ladder import label_meanings
from skpriv.audit.release.grouping import Groups, groups_of
from skpriv.compare.align import align
from skpriv.compare.aligned import AlignedColumn, AlignedTables
from skpriv.table.cells import attach_meanings, meanings_of
from skpriv.table.frames import as_frame, columns_in
from skpriv.table.names import by_column, match_names
from skpriv.table.roles import Roles
from skpriv.table.schema import Schema
from skpriv.table.specs import Categorical

_ROWS_PER_CHUNK = 50_000


@dataclass(frozen=True)
class AuditTables:
    """A release and the real tables given, members first.

    Columns go by the first real table's names; `in_release` gives the release's for them.
    `aligned` is None if there is no real table.
    """

    release: pd.DataFrame
    real: dict[str, pd.DataFrame]
    in_release: dict[Hashable, Hashable]
    aligned: AlignedTables | None
    schema: Schema
    roles: Roles

    @property
    def first(self) -> pd.DataFrame:
        return next(iter(self.real.values()), self.release)

    @property
    def columns(self) -> tuple[AlignedColumn, ...]:
        """The columns that all the tables share, without identifiers."""
        return self.aligned.without_identifiers().columns if self.aligned else ()

    def swapped(self) -> AuditTables:
        """Put the holdout in the members' place."""
        assert self.aligned is not None
        members, holdout = self.real.values()
        names = match_names(members.columns, holdout.columns)
        holdout = holdout.rename(columns={theirs: ours for ours, theirs in names.items()})
        columns = tuple(replace(column, real=column.real[::-1]) for column in self.aligned.columns)
        real = {"members": holdout, "holdout": members}
        return replace(self, real=real, aligned=replace(self.aligned, columns=columns))

    def public_categories(self, name: Hashable) -> Sequence[Any] | None:
        spec = self.schema.get(name)
        return spec.categories if isinstance(spec, Categorical) and not spec.from_data else None

    def groups(self, column: AlignedColumn) -> Groups:
        return groups_of(column, self.first[column.name])


def read_tables(
    release: Any, real: Mapping[str, Any], roles: Roles, schema: Any, hierarchies: Any
) -> AuditTables:
    """Check the arguments of `audit_release`, and refuse at once what cannot be audited."""
    frames = {what: as_frame(table, what) for what, table in real.items() if table is not None}
    frame = as_frame(release, "release")
    first = next(iter(frames.values()), frame)
    in_release = columns_in(release, first, "release")
    only_released = [name for name in frame.columns if name not in in_release.values()]
    roles = roles.matched_to([*first.columns, *only_released])
    if hierarchies is not None:
        if not isinstance(hierarchies, Mapping):
            raise TypeError("hierarchies must map column names to Hierarchy objects.")
        given = by_column(hierarchies, first.columns, "hierarchy's column")
        frame = _with_meanings(frame, {in_release.get(name): given[name] for name in given})
    schema = roles.schema_for(first, schema)
    aligned = align(frame, frames, schema) if frames else None
    return AuditTables(frame, frames, in_release, aligned, schema, roles)


def _with_meanings(release: pd.DataFrame, hierarchies: Mapping[Hashable, Any]) -> pd.DataFrame:
    """Return the release with each named label, such as "Europe", tied to what it stands for."""
    meanings: dict[Hashable, Any] = {
        name: {
            label: [*cell.holds, None] if cell.or_missing else cell.holds  # type: ignore[misc]
            for label, cell in meanings_of(release, name).items()
        }
        for name in release.columns
    }
    for name, hierarchy in hierarchies.items():
        if name is not None:
            levels = as_hierarchy(hierarchy, name).levels
            meanings[name] |= label_meanings(levels, beside_values=True)
    release = release.copy(deep=False)
    attach_meanings(release, meanings)
    return release


def sha256_of(table: pd.DataFrame) -> str:
    """Hash the table as CSV without an index, a part at a time."""
    digest = hashlib.sha256()
    for start in np.arange(0, len(table), _ROWS_PER_CHUNK):
        part = table.iloc[start : start + _ROWS_PER_CHUNK]
        digest.update(part.to_csv(index=False, header=not start, lineterminator="\n").encode())
    return digest.hexdigest()
