"""Send joblib's work to a Dask cluster."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from skpriv.base.validation import import_extra

_WAIT_SECONDS = 30


@contextmanager
def working_on(scheduler: str | None) -> Iterator[None]:
    """Run the block's joblib work on the cluster at `scheduler`, or here if that is None."""
    if scheduler is None:
        yield
        return
    import joblib

    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(scheduler)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {scheduler}.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError as error:
            raise OSError(f"The Dask scheduler at {scheduler} has no workers.") from error
        with joblib.parallel_config(backend="dask"):
            yield
