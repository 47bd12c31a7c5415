"""A recipe: how to sanitize a table, as a small JSON file that people can edit."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import skpriv
from skpriv._registry import method_named
from skpriv._utils.files import Location, write_text
from skpriv._utils.json_files import blaming, read_document
from skpriv.storage.documents.embedded_schema import document_text, schema_from
from skpriv.table.names import by_column, did_you_mean
from skpriv.table.roles import Roles
from skpriv.table.schema import Schema

FORMAT_VERSION = 1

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


def _hint(name: str, known: Iterable[str]) -> str:
    return did_you_mean(name, known) or f"Choose from: {', '.join(known)}."


@dataclass(frozen=True, kw_only=True)
class Recipe(Roles):
    """A method, its settings, and the roles of the columns. It has no place for a seed.

    A domain in `schema` that was read from the data keeps its mark, so it never passes for public.
    The file is then for its owner alone.
    """

    method: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    hierarchies: Mapping[Hashable, Path] = field(default_factory=dict)
    schema: Schema | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "method", method_named(self.method).name)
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
        return method_named(self.method).load()().get_params(deep=False)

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
        write_text(document_text(document, self.schema), path, private=self.is_private)

    def matched_to(self, columns: Iterable[Hashable]) -> Self:
        files = by_column(self.hierarchies, columns, "column with a hierarchy")
        return replace(super().matched_to(columns), hierarchies=files)

    @property
    def is_private(self) -> bool:
        """Whether its schema holds real values."""
        return bool(self.schema and self.schema._private_columns())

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
        return method_named(self.method).load()(**self.parameters, **taken)


def read_hierarchies(files: Mapping[Hashable, Path]) -> dict[Hashable, Any] | None:
    return {name: skpriv.Hierarchy.from_csv(path) for name, path in files.items()} or None
