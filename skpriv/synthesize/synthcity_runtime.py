"""Finding synthcity's plugins, and running them without a trace in the process."""

from __future__ import annotations

import difflib
import inspect
import io
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd

from skpriv._utils.third_party import borrowed_globals
from skpriv._utils.validation import import_extra

_NOT_FOR_TABLES = ("images", "time_series")


@contextmanager
def contained(seed: int, verbose: bool) -> Iterator[Path]:
    """Work in a temporary folder, which is yielded, and undo what synthcity sets globally.

    Some of its parts write to the working directory whatever workspace they are given. Importing
    it silences every warning, `PrivacyLeakWarning` too.
    """
    with ExitStack() as stack:
        stack.enter_context(borrowed_globals(seed))
        stack.enter_context(pd.option_context("mode.chained_assignment", None))
        # Its logger keeps the stream that it finds now, so import before redirecting.
        import_extra("synthcity", "synthcity", "SynthcitySynthesizer")
        import torch
        from loguru import logger

        stack.enter_context(torch.random.fork_rng(range(torch.cuda.device_count())))
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="skpriv-"))
        stack.enter_context(chdir(folder))
        if not verbose:
            # It logs as critical each plugin whose own extra is not installed.
            logger.disable("synthcity")
            stack.callback(logger.enable, "synthcity")
            stack.enter_context(redirect_stdout(io.StringIO()))
            stack.enter_context(redirect_stderr(io.StringIO()))
        yield Path(folder)


def plugin_class(name: Any, parameters: Collection[str]) -> Any:
    """Return the plugin of this `name`, if it models a table and takes these `parameters`."""
    from synthcity.plugins import Plugins

    plugins = Plugins()
    available = plugins.list()
    if name not in available:
        usable = [n for n in available if plugins.get_type(n).type() not in _NOT_FOR_TABLES]
        raise ValueError(f"synthcity has no plugin {name!r} here. {_hint(name, usable)}")
    cls = plugins.get_type(name)
    if cls.type() in _NOT_FOR_TABLES:
        raise ValueError(f"synthcity's {name} is for {cls.type()}, not for a table of rows.")
    if "workspace" in parameters:
        raise ValueError(
            "workspace cannot be set: synthcity caches real rows there, so each fit gets a "
            "temporary folder and deletes it."
        )
    known = {
        parameter.name
        for base in cls.__mro__
        for parameter in inspect.signature(base.__init__).parameters.values()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    } - {"self", "workspace"}
    unknown = [parameter for parameter in parameters if parameter not in known]
    # A survival plugin hands what it does not know to the plugin inside it.
    if unknown and cls.type() != "survival_analysis":
        raise ValueError(
            f"synthcity's {name} has no parameter {unknown[0]!r}. {_hint(unknown[0], known)}"
        )
    return cls


def _hint(name: Any, known: Collection[str]) -> str:
    close = difflib.get_close_matches(str(name), known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"It has {sorted(known)}."
