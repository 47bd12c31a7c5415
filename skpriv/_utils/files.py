"""Files that appear whole or not at all."""

from __future__ import annotations

import hashlib
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

Location = str | os.PathLike[str]


@contextmanager
def atomic_path(path: Location, *, private: bool = False) -> Iterator[Path]:
    """Give a draft to write to, which takes the place of `path` if the block succeeds.

    A `private` file is for its owner alone. Otherwise a replaced file keeps its permissions.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it is a folder or a device, not a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    # Writers choose their format by the suffix.
    draft = target.with_name(f".draft-{uuid.uuid4().hex}{Path(path).suffix}")
    draft.touch(0o600 if private else 0o666, exist_ok=False)
    try:
        if target.exists() and not private:
            draft.chmod(stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(text: str, path: Location, *, private: bool = False) -> None:
    with atomic_path(path, private=private) as draft:
        draft.write_text(text, encoding="utf-8")


def sha256_of(path: Location) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
