"""What our attacks on a release share: aligning the tables, and the notes on their results."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np

from skpriv._stats.intervals import Estimate, Rate, excess, highest
from skpriv._utils.validation import generator_for
from skpriv.base.locate import Located
from skpriv.base.scorer import ReleaseAttack, RiskResult
from skpriv.compare.align import align
from skpriv.compare.aligned import AlignedColumn, AlignedTables
from skpriv.compare.comparison import HOLDOUT, MEMBERS, Comparison
from skpriv.table.frames import as_frame
from skpriv.table.schema import Schema, as_schema

Result = TypeVar("Result", bound=RiskResult)


class Aside(str):
    """A note that an audit leaves out, because its own checks report the same fact."""


class TableAttack(ReleaseAttack, Generic[Result]):
    """An attack on aligned tables. A subclass writes `_attack`."""

    schema: Any = None
    random_state: Any = 0

    @abstractmethod
    def _attack(self, tables: Comparison, seed: int) -> Result: ...

    def _extra_tables(self) -> dict[str, Any]:
        """Return further real tables to encode with the three, by their names in messages."""
        return {}

    def evaluate(self, release: Any, members: Any, holdout: Any) -> Result:
        """Attack `release`, made from `members`. `holdout` holds other rows like them.

        The tables are matched by column name and by value, whatever their dtypes.
        """
        return SharedTables(release, members, holdout).run(self)

    def _evaluate_located(self, found: Located, X: Any, y: Any) -> RiskResult:
        return SharedTables.of(found, X, y).run(self._informed_by(found))

    def _informed_by(self, found: Located) -> TableAttack[Result]:
        """Return a copy that takes what it was not told from the sanitizer."""
        informed: Any = copy.copy(self)
        if self.schema is None:
            informed.schema = found.sanitizer.schema
        if getattr(self, "quasi_identifiers", ()) is None:
            informed.quasi_identifiers = getattr(found.sanitizer, "quasi_identifiers_", None)
        return informed


class SharedTables:
    """Three tables that several attacks are run on, so that they are aligned and searched once."""

    def __init__(self, release: Any, members: Any, holdout: Any) -> None:
        self._tables = release, members, holdout
        self.members = as_frame(members, "member table")
        self._compared: list[tuple[Schema, Comparison]] = []

    @classmethod
    def of(cls, found: Located, X: Any, y: Any) -> SharedTables:
        sanitizer = found.sanitizer
        return cls(sanitizer._released_rows(), sanitizer._seed_rows(), found.holdout(X, y))

    def compared(self, schema: Any, aligned: AlignedTables | None = None) -> Comparison:
        """Return the tables as `schema` reads them. Pass them `aligned` if that is already done."""
        schema = as_schema(schema, self.members.columns)
        for known, tables in self._compared:
            if known == schema:
                return tables
        tables = Comparison(aligned or self._align(schema, {}), self.members.columns)
        self._compared.append((schema, tables))
        return tables

    def _align(self, schema: Any, extra: dict[str, Any]) -> AlignedTables:
        release, members, holdout = self._tables
        return align(release, {"member table": members, "holdout": holdout, **extra}, schema)

    def run(self, attack: ReleaseAttack) -> Any:
        """Return what ``attack.evaluate`` gives on these tables."""
        if not isinstance(attack, TableAttack):
            return attack.evaluate(*self._tables)
        seed = int(generator_for(attack.random_state).integers(2**62))
        if extra := attack._extra_tables():
            tables = Comparison(self._align(attack.schema, extra), self.members.columns)
        else:
            tables = self.compared(attack.schema)
        result = _with_copied_identifiers(attack._attack(tables, seed), tables)
        return replace(result, notes=(*map(Aside, tables.notes), *result.notes))


def known_columns(tables: Comparison, quasi_identifiers: Any) -> list[AlignedColumn]:
    """Return the attacker's columns: the quasi-identifiers, or else all."""
    if quasi_identifiers is None:
        return tables.columns
    return tables.select(quasi_identifiers, "quasi-identifier")


def names_of(columns: list[AlignedColumn]) -> tuple[Hashable, ...]:
    return tuple(column.name for column in columns)


def _with_copied_identifiers(result: Result, tables: Comparison) -> Result:
    """Raise the risk to that of reading members off an identifier, which distances leave out."""
    for column in tables.usable:
        if column.name in tables.names:
            continue
        coded = tables.by_value(column)
        is_released = np.zeros(coded.size + len(coded.covers), dtype=bool)
        is_released[coded.release] = True
        members, holdout = (
            Rate.of(
                is_released[coded.real[table]], tables.effective_size(table, tables.n_rows(table))
            )
            for table in (MEMBERS, HOLDOUT)
        )
        found = excess(members, holdout, relative=False)
        if found.interval[0] > 0:
            note = (
                f"The identifier {column.name!r} is copied: the release shows that of more members "
                "than of the holdout. The risk is at least the difference."
            )
            risk, interval = highest([found, Estimate(result.risk, result.interval)])
            result = replace(result, risk=risk, interval=interval, notes=(*result.notes, note))
    return result
