"""Calling libraries that seed, silence and configure the whole process."""

from __future__ import annotations

import logging
import random
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import joblib
import numpy as np

# numpy.random.seed takes 32 bits.
N_GLOBAL_SEEDS = 2**32

_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def borrowed_globals(seed: int) -> Iterator[None]:
    """Seed the global generators, then put them, the warning filters and the root logger back.

    The library's own warnings are hidden. joblib starts no workers, which the seed would not
    reach. Threads take turns, as they share all of this.
    """
    with _ONE_AT_A_TIME, warnings.catch_warnings(), joblib.parallel_config(backend="sequential"):
        warnings.simplefilter("ignore")
        root = logging.getLogger()
        handlers, level = root.handlers[:], root.level
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002
            root.handlers[:] = handlers
            root.setLevel(level)
