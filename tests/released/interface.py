"""Describe the public interface as plain data. To pin a release, save this script's output.

python tests/released/interface.py > tests/released/VERSION/interface.json
"""

import dataclasses
import importlib
import inspect
import json

import click

import skpriv
import skpriv.datasets
import skpriv.testing
from skpriv.cli.main import main

# The tutorial on adding a sanitizer imports these.
TUTORIAL = ["skpriv.dp.budget.project_counts", "skpriv.table.binning.discretizer_for"]


def find(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def parameters(function):
    """List the parameters as "name" or "name=default", with "*" before the keyword-only ones."""
    listed = []
    for p in inspect.signature(function).parameters.values():
        if p.kind is p.KEYWORD_ONLY and "*" not in listed:
            listed.append("*")
        if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL):
            listed.append(p.name if p.default is p.empty else f"{p.name}={p.default!r}")
    return listed


def callables():
    """Map each public function, class, method and attribute to its parameters."""
    modules = skpriv, skpriv.datasets, skpriv.testing
    paths = [f"{module.__name__}.{name}" for module in modules for name in module.__all__]
    found = {}
    for path in [*paths, *TUTORIAL]:
        value = find(path)
        is_class = inspect.isclass(value)
        found[path] = [] if is_class and issubclass(value, Exception) else parameters(value)
        if dataclasses.is_dataclass(value):
            found |= {f"{path}:{field.name}": [] for field in dataclasses.fields(value)}
        ours = [c for c in value.__mro__ if c.__module__.startswith("skpriv")] if is_class else []
        for name in {name for cls in ours for name in vars(cls)}:
            if not name.startswith("_") and not name.endswith("_request"):
                member = getattr(value, name)
                found[f"{path}:{name}"] = parameters(member) if callable(member) else []
    return dict(sorted(found.items()))


def flags():
    return {
        name: sorted(flag for p in command.params if isinstance(p, click.Option) for flag in p.opts)
        for name, command in main.commands.items()
    }


if __name__ == "__main__":
    lines = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in {**callables(), **flags()}.items())
    print("{\n" + ",\n".join(lines) + "\n}")
