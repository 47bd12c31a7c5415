"""Compile hot loops with numba. Import this module only where a loop is called."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs


def kernel(**options: Any) -> Callable[[Any], Any]:
    """Decorate as ``numba.njit`` does, caching in the user's cache folder or else nowhere.

    numba's own choice is beside the source. pip does not remove those files, and the folder that
    they leave behind hides the next install of skpriv.
    """

    def compiled(function: Any) -> Any:
        chosen = numba.config.CACHE_DIR
        folder = chosen or platformdirs.user_cache_dir("skpriv")
        # numba reads this setting when it decorates a function.
        numba.config.CACHE_DIR = folder
        try:
            return numba.njit(function, cache=_is_writable(Path(folder)), nogil=True, **options)
        finally:
            numba.config.CACHE_DIR = chosen

    return compiled


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
