"""The JSON files that people edit: read with messages that name the file and the fault."""

from __future__ import annotations

import json
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skpriv.storage.atomic import Location
from skpriv.table.schema import Schema

MAX_DOCUMENT_BYTES = 50_000_000


@contextmanager
def blaming(path: Location) -> Iterator[None]:
    """Put the file's name before any complaint about its content."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from error


def read_document(path: Location, kind: str, version: int) -> dict[str, Any]:
    """Read a JSON object whose key ``skpriv_<kind>`` holds `version`."""
    if Path(path).stat().st_size > MAX_DOCUMENT_BYTES:
        raise ValueError(f"It is larger than {MAX_DOCUMENT_BYTES:,} bytes, the limit for a {kind}.")
    try:
        # Accents are composed, as they are in tables.
        text = unicodedata.normalize("NFC", Path(path).read_text(encoding="utf-8-sig"))
        document = json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_refuse)
    except UnicodeError:
        raise ValueError(f"A {kind} must be saved as UTF-8.") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"The {kind} is not valid JSON: {error}.") from error
    key = f"skpriv_{kind}"
    if not isinstance(document, dict) or key not in document:
        raise ValueError(f'It is not a {kind}: it lacks "{key}".')
    if document[key] != version:
        raise ValueError(f'"{key}" is {document[key]!r}; this skpriv reads format {version}.')
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f'"{repeated[0]}" is given twice.')
    return dict(pairs)


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a number that JSON allows.")


def schema_from(document: Any) -> Schema:
    if not isinstance(document, dict):
        raise ValueError('"schema" must be a whole schema, or null.')
    return Schema.from_json(json.dumps(document))


def read_schema(path: Location) -> Schema:
    with blaming(path):
        return schema_from(read_document(path, "schema", 1))


def document_text(fields: dict[str, Any], schema: Schema | None) -> str:
    """Lay out one field a line, and then the schema with one column a line."""
    lines = [f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in fields.items()]
    embedded = schema.to_json().strip().replace("\n", "\n  ") if schema else "null"
    return "{\n" + ",\n".join([*lines, f'  "schema": {embedded}']) + "\n}\n"
