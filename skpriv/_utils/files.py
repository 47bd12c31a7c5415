"""Files that appear whole or not at all."""

from __future__ import annotations

import hashlib
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

Location = str | os.PathLike[str]


class Drafts:
    """Files that take their places together when the block succeeds, or else not at all."""

    def __init__(self) -> None:
        self._drafts: dict[Path, Path] = {}

    def of(self, path: Location, *, private: bool = False) -> Path:
        """Give a draft to write to, for `path`.

        A `private` file is for its owner alone. Otherwise a replaced file keeps its permissions.
        """
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise ValueError(f"Cannot write {path}: it is a folder or a device, not a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        # Writers choose their format by the suffix.
        draft = target.with_name(f".draft-{uuid.uuid4().hex}{Path(path).suffix}")
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        self._drafts[target] = draft
        if target.exists() and not private:
            draft.chmod(stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR)
        return draft

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._put_in_place()
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)

    def _put_in_place(self) -> None:
        for draft in self._drafts.values():
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
        earlier: dict[Path, Path] = {}
        try:
            for target, draft in self._drafts.items():
                # A single file is replaced in one step, and needs no way back.
                if target.exists() and len(self._drafts) > 1:
                    earlier[target] = target.with_name(f".earlier{draft.name}")
                    target.replace(earlier[target])
                draft.replace(target)
        except BaseException:
            for target, draft in self._drafts.items():
                if target in earlier and earlier[target].exists():
                    earlier[target].replace(target)
                elif len(self._drafts) > 1 and not draft.exists():
                    target.unlink(missing_ok=True)
            raise
        for path in earlier.values():
            path.unlink()


@contextmanager
def atomic_path(path: Location, *, private: bool = False) -> Iterator[Path]:
    """Give a draft to write to, which takes the place of `path` if the block succeeds."""
    with Drafts() as drafts:
        yield drafts.of(path, private=private)


def write_text(text: str, path: Location, *, private: bool = False) -> None:
    with atomic_path(path, private=private) as draft:
        draft.write_text(text, encoding="utf-8")


def sha256_of(path: Location) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
