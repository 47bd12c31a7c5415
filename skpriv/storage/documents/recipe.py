"""A recipe: how to sanitize a table, as a small JSON file that people can edit."""

from __future__ import annotations

import difflib
import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

import skpriv
from skpriv.storage.atomic import Location, write_text
from skpriv.storage.documents.json_files import blaming, document_text, read_document, schema_from
from skpriv.storage.tables.files import spelled_as_in
from skpriv.table.schema import Schema

FORMAT_VERSION = 1
METHODS = (
    *("NHSSanitizer", "Mondrian", "Datafly", "Incognito", "LocalSuppressor"),
    *("IndHist", "BayNet", "CART", "PrivBayes", "MST", "AIM"),
    *("TabDDPM", "CTGAN", "TVAE", "PATEGAN", "DPGAN"),
)

_OWN_FIELDS = ("schema", "quasi_identifiers", "sensitive", "hierarchies")
_NOT_SETTINGS = (*_OWN_FIELDS, "random_state", "transform_mode", "verbose")
_FIELD_TYPES = {
    "method": (str, "a name"),
    "parameters": (dict, "an object"),
    "target": (str | int, "a column name"),
    "quasi_identifiers": (list, "a list of column names"),
    "sensitive": (list, "a list of column names"),
    "hierarchies": (dict, "an object from column name to file"),
}


def method_named(name: str) -> str:
    """Return the class that `name` means, such as NHSSanitizer for "nhs"."""

    def short(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower())).removesuffix("sanitizer")

    known = {short(method): method for method in METHODS}
    if short(name) not in known:
        raise ValueError(f"There is no method {name!r} to publish with. {_hint(name, known)}")
    return known[short(name)]


def _hint(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name.lower(), list(known), n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A method, its settings, and the roles of the columns. It has no place for a seed.

    A domain in `schema` that was read from the data keeps its mark, so it never passes for public.
    """

    method: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    target: Hashable | None = None
    quasi_identifiers: list[Hashable] = field(default_factory=list)
    sensitive: list[Hashable] = field(default_factory=list)
    hierarchies: Mapping[Hashable, Path] = field(default_factory=dict)
    schema: Schema | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", method_named(self.method))
        if {"random_state", "seed"} & set(self.parameters):
            raise ValueError("A recipe holds no seed. For an experiment, use --seed.")
        taken = self._defaults()
        settings = [name for name in taken if name not in _NOT_SETTINGS]
        for name in self.parameters:
            if name not in settings:
                raise ValueError(f"{self.method} has no setting {name!r}. {_hint(name, settings)}")
        if self.hierarchies and "hierarchies" not in taken:
            raise ValueError(f"{self.method} uses no hierarchies.")

    def _defaults(self) -> dict[str, Any]:
        return getattr(skpriv, self.method)().get_params(deep=False)

    @classmethod
    def of(cls, sanitizer: Any, **roles: Any) -> Recipe:
        """Describe `sanitizer`. Every setting is listed, so a later default changes nothing."""
        given = sanitizer.get_params(deep=False)
        settings = {name: value for name, value in given.items() if name not in _NOT_SETTINGS}
        return cls(method=type(sanitizer).__name__, parameters=settings, **roles)

    @classmethod
    def read(cls, path: Location) -> Recipe:
        with blaming(path):
            document = read_document(path, "recipe", FORMAT_VERSION)
            del document["skpriv_recipe"]
            given = {key: value for key, value in document.items() if value is not None}
            known = [field.name for field in fields(cls)]
            for key, value in given.items():
                if key not in known:
                    raise ValueError(f'A recipe has no field "{key}". {_hint(key, known)}')
                if key != "schema" and not isinstance(value, _FIELD_TYPES[key][0]):
                    raise ValueError(f'"{key}" must be {_FIELD_TYPES[key][1]}, not {value!r}.')
            if "method" not in given:
                raise ValueError('The recipe names no "method".')
            if "schema" in given:
                given["schema"] = schema_from(given["schema"])
            files = given.get("hierarchies", {})
            given["hierarchies"] = {name: Path(path).parent / file for name, file in files.items()}
            return cls(**given)

    def write(self, path: Location) -> None:
        folder = Path(path).parent
        document = {
            "skpriv_recipe": FORMAT_VERSION,
            **{name: getattr(self, name) for name in _FIELD_TYPES},
            "hierarchies": {
                n: os.path.relpath(file, folder) for n, file in self.hierarchies.items()
            },
        }
        write_text(document_text(document, self.schema), path)

    def matched_to(self, table: pd.DataFrame) -> Recipe:
        """Return a copy that spells its columns as `table` does, or say which it lacks."""
        targets = spelled_as_in(table, [] if self.target is None else [self.target], "target")
        generalised = spelled_as_in(table, self.hierarchies, "column with a hierarchy")
        return replace(
            self,
            target=targets[0] if targets else None,
            quasi_identifiers=spelled_as_in(table, self.quasi_identifiers, "quasi-identifier"),
            sensitive=spelled_as_in(table, self.sensitive, "sensitive column"),
            hierarchies=dict(zip(generalised, self.hierarchies.values(), strict=True)),
        )

    def sanitizer(self, **extra: Any) -> Any:
        """Build the sanitizer. It gets those roles, and those of `extra`, that it takes."""
        offered = {
            "schema": self.schema,
            "quasi_identifiers": self.quasi_identifiers or None,
            "sensitive": self.sensitive or None,
            "hierarchies": read_hierarchies(self.hierarchies),
            **extra,
        }
        taken = {name: value for name, value in offered.items() if name in self._defaults()}
        return getattr(skpriv, self.method)(**self.parameters, **taken)


def read_hierarchies(files: Mapping[Hashable, Path]) -> dict[Hashable, Any] | None:
    return {name: skpriv.Hierarchy.from_csv(path) for name, path in files.items()} or None
