"""A whole schema inside a recipe or a record."""

from __future__ import annotations

import json
from collections.abc import Hashable
from typing import Any

from skpriv.table.schema import Schema
from skpriv.table.specs import Identifier


def schema_from(document: Any) -> Schema:
    if not isinstance(document, dict):
        raise ValueError('"schema" must be a whole schema, or null.')
    return Schema.from_json(json.dumps(document))


def private_columns(schema: Schema | None) -> list[Hashable]:
    """Return the columns whose domain was read from the data, and so holds real values."""
    specs = (schema or {}).items()
    return [name for name, spec in specs if spec.from_data and not isinstance(spec, Identifier)]


def without_private(schema: Schema | None) -> Schema:
    """Keep only the kind of each of `private_columns`."""
    specs = dict(schema or {})
    return Schema(specs | {n: type(specs[n])(from_data=True) for n in private_columns(schema)})


def document_text(fields: dict[str, Any], schema: Schema | None) -> str:
    """Lay out one field a line, and then the schema with one column a line."""
    lines = [f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in fields.items()]
    embedded = schema.to_json().strip().replace("\n", "\n  ") if schema else "null"
    return "{\n" + ",\n".join([*lines, f'  "schema": {embedded}']) + "\n}\n"
