"""Files in, and a guard on files out."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from skpriv.storage.tables.files import read_table

AS_WE_WRITE: dict[str, Any] = {
    "encoding": "utf-8",
    "separator": None,
    "decimal": ".",
    "date_format": None,
    "header_row": 1,
}


@dataclass(frozen=True)
class Reading:
    """The options for reading tables, as keywords of `read_table`."""

    options: Mapping[str, Any]

    def table(self, path: Path, **changes: Any) -> pd.DataFrame:
        """Read `path`. Its warnings name it, as a command may read several files."""
        with warnings.catch_warnings(record=True) as caught:
            table = read_table(path, **{**self.options, **changes})
        for warning in caught:
            warnings.warn(f"{path}: {warning.message}", warning.category, stacklevel=2)
        return table

    def flags(self) -> list[str]:
        """Return the arguments that make another command read alike."""
        flags = []
        for name, value in self.options.items():
            if value and (name, value) != ("encoding", "utf-8"):
                for item in value if isinstance(value, list) else [value]:
                    is_split = name == "text" and "," in item
                    flags += [f"--{name.replace('_', '-')}", f'"{item}"' if is_split else str(item)]
        return flags


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that is an input, is given twice or cannot be made."""
    read = [path for path in inputs if path is not None and path.exists()]
    seen = set()
    for path in filter(None, outputs):
        if path.exists() and any(path.samefile(source) for source in read):
            raise ValueError(f"{path} is an input, and is never written over. Choose another name.")
        if path.resolve() in seen:
            raise ValueError(f"Two outputs would both be {path}. Choose another name.")
        seen.add(path.resolve())
        if path.exists() and not path.is_file():
            raise ValueError(f"Cannot write {path}: it is a folder or a device, not a file.")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ValueError(
                f"Cannot write {path}: {folder} is not a folder that you may write to."
            )
