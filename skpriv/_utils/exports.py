"""Give each public sub-package the names that ``skpriv/__init__.pyi`` takes from it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import lazy_loader

_STUB = Path(__file__).parents[1] / "__init__.pyi"


def exports_of(package: str) -> tuple[Any, Any, list[str]]:
    """Return a sub-package's lazy ``__getattr__``, ``__dir__`` and ``__all__``."""
    line = rf"^from \.{package.removeprefix('skpriv.')}\.(\S+) import \(?\s*(\w+)"
    names: dict[str, list[str]] = {}
    for module, name in re.findall(line, _STUB.read_text("utf-8"), re.MULTILINE):
        names.setdefault(module, []).append(name)
    return lazy_loader.attach(package, submod_attrs=names)
