"""The tables of one audit, read and aligned once, with the roles of their columns checked."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skpriv.anonymize.hierarchy import as_hierarchy
from skpriv.anonymize.ladder import label_meanings
from skpriv.audit.release.grouping import Groups, groups_of
from skpriv.compare.align import _match_names, align
from skpriv.compare.aligned import AlignedColumn, AlignedTables
from skpriv.table.cells import attach_meanings, meanings_of
from skpriv.table.frames import Container, as_frame, find_columns
from skpriv.table.inference import infer_spec, is_identifier
from skpriv.table.schema import Categorical, Datetime, Duration, Numeric, Schema, as_schema
from skpriv.table.values import Kind, kind_of

_ROWS_PER_CHUNK = 50_000
_DECLARED_KINDS: dict[type, Kind] = {Numeric: "number", Datetime: "datetime", Duration: "duration"}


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
    target: Hashable | None
    quasi_identifiers: list[Hashable]
    sensitive: list[Hashable]

    @property
    def first(self) -> pd.DataFrame:
        return next(iter(self.real.values()), self.release)

    def groups(self, column: AlignedColumn) -> Groups:
        values = self.first[column.name]
        kinds = (kind_of(values), kind_of(self.release[self.in_release[column.name]]))
        kind = _DECLARED_KINDS.get(type(self.schema.get(column.name))) or next(
            (kind for kind in kinds if kind in ("datetime", "duration")), "number"
        )
        return groups_of(column, values, kind)


def read_tables(
    release: Any,
    real: Mapping[str, Any],
    *,
    target: Any,
    quasi_identifiers: Any,
    sensitive: Any,
    schema: Any,
    hierarchies: Any,
) -> AuditTables:
    """Check the arguments of `audit_release`, and refuse at once what cannot be audited."""
    frames = {what: as_frame(table, what) for what, table in real.items() if table is not None}
    frame = as_frame(release, "release")
    first = next(iter(frames.values()), frame)
    in_release = _match_names(first, frame, Container.of(release).library == "numpy", "release")
    in_first = {theirs: ours for ours, theirs in in_release.items()}

    def named(names: Any, role: str) -> list[Hashable]:
        if names is None:
            return []
        found = find_columns(names, dict.fromkeys([*first.columns, *in_first]), role)
        return list(dict.fromkeys(in_first.get(name, name) for name in found))

    targets = named(None if target is None else [target], "target")
    quasi, secret = (
        named(quasi_identifiers, "quasi-identifier"),
        named(sensitive, "sensitive column"),
    )
    if hierarchies is not None:
        if not isinstance(hierarchies, Mapping):
            raise TypeError("hierarchies must map column names to Hierarchy objects.")
        names = (in_release.get(named([name], "hierarchy's column")[0]) for name in hierarchies)
        frame = _with_meanings(frame, dict(zip(names, hierarchies.values(), strict=True)))
    schema = _with_roles(as_schema(schema), first, targets, [*quasi, *secret])
    return AuditTables(
        frame,
        frames,
        in_release,
        align(frame, frames, schema) if frames else None,
        schema,
        next(iter(targets), None),
        quasi,
        secret,
    )


def _with_roles(
    schema: Schema, table: pd.DataFrame, targets: list[Hashable], named: list[Hashable]
) -> Schema:
    """Declare a target's classes, and keep a column with a role from passing for an identifier."""
    declared = {}
    for name in [*named, *targets]:
        if name in targets and kind_of(table[name]) == "number":
            is_class = isinstance(infer_spec(table[name], is_target=True), Categorical)
            declared[name] = Categorical() if is_class else Numeric()
        elif is_identifier(table[name]):
            declared[name] = Numeric() if kind_of(table[name]) == "number" else Categorical()
    return Schema({**declared, **schema})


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
