"""A whole schema inside a recipe or a record."""

from __future__ import annotations

import json
from typing import Any

from skpriv.table.schema import Schema


def schema_from(document: Any) -> Schema:
    if not isinstance(document, dict):
        raise ValueError('"schema" must be a whole schema, or null.')
    return Schema.from_json(json.dumps(document))


def document_text(fields: dict[str, Any], schema: Schema | None) -> str:
    """Lay out one field a line, and then the schema with one column a line."""
    lines = [f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in fields.items()]
    embedded = schema.to_json().strip().replace("\n", "\n  ") if schema else "null"
    return "{\n" + ",\n".join([*lines, f'  "schema": {embedded}']) + "\n}\n"
