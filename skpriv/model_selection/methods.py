"""The methods that a sweep knows by name, and the settings that it tries."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone

import skpriv
from skpriv._utils.validation import check_choice
from skpriv.anonymize.unsanitized import Unsanitized
from skpriv.base.sanitizer import Sanitizer

_K = (5, 11, 25)
_SUPPRESSION = {"max_suppression": 0.05}
_EPSILON = (0.1, 1, 10)


@dataclass(frozen=True)
class _Method:
    class_name: str
    parameter: str
    values: tuple[Any, ...]
    fixed: Mapping[str, Any] = field(default_factory=dict)

    @property
    def sanitizer_class(self) -> Any:
        return getattr(skpriv, self.class_name)


METHODS = {
    "nhs": _Method("NHSSanitizer", "k", _K),
    "mondrian": _Method("Mondrian", "k", _K),
    "datafly": _Method("Datafly", "k", _K, _SUPPRESSION),
    "incognito": _Method("Incognito", "k", _K, _SUPPRESSION),
    "localsuppressor": _Method("LocalSuppressor", "k", _K, _SUPPRESSION),
    "indhist": _Method("IndHist", "n_bins", (25,), {"binning": "quantile"}),
    # A sweep's table is not capped, and equal widths would ruin its skewed columns.
    "baynet": _Method("BayNet", "n_bins", (5, 10, 25), {"binning": "quantile"}),
    "cart": _Method("CART", "min_samples_leaf", (10, 50, 200)),
    "privbayes": _Method("PrivBayes", "epsilon", _EPSILON),
    "mst": _Method("MST", "epsilon", _EPSILON),
    "aim": _Method("AIM", "epsilon", _EPSILON),
    "tabddpm": _Method("TabDDPM", "n_timesteps", (100, 500)),
    "ctgan": _Method("CTGAN", "", ()),
    "tvae": _Method("TVAE", "", ()),
    "pategan": _Method("PATEGAN", "epsilon", (1, 10)),
    "dpgan": _Method("DPGAN", "epsilon", (1, 10)),
}
# docs/which-method.md gives the reasons.
_DEFAULT_ANONYMIZERS = ["nhs"]
_DEFAULT_SYNTHESIZERS = ["baynet", "cart", "mst", ("aim", {"epsilon": [1]})]


def parameter_grid(methods: Any, shared: Mapping[str, Any]) -> list[dict[str, list[Any]]]:
    """Build the grid of a sweep, with the raw baseline first.

    Each sanitizer gets those of the `shared` parameters that it takes and has not set.
    """
    if methods is None:
        methods = [
            *(_DEFAULT_ANONYMIZERS if shared["quasi_identifiers"] else []),
            *_DEFAULT_SYNTHESIZERS,
        ]
    entries = [methods] if isinstance(methods, str | Sanitizer) else list(methods)
    if not entries:
        raise ValueError(f"methods is empty. Choose from {list(METHODS)}.")
    pairs = [_sanitizer_and_settings(entry) for entry in entries]
    pairs = [(Unsanitized(), {}), *(pair for pair in pairs if type(pair[0]) is not Unsanitized)]
    grid = []
    for sanitizer, settings in pairs:
        own = sanitizer.get_params(deep=False)
        unset = {key: value for key, value in shared.items() if key in own and own[key] is None}
        entry = {f"sanitizer__{key}": list(values) for key, values in settings.items()}
        grid.append({"sanitizer": [clone(sanitizer).set_params(**unset)], **entry})
    return grid


def _sanitizer_and_settings(entry: Any) -> tuple[Sanitizer, Mapping[str, Iterable[Any]]]:
    if isinstance(entry, Sanitizer):
        return entry, {}
    if isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], Mapping):
        return _sanitizer_and_settings(entry[0])[0], entry[1]
    if inspect.isclass(entry) or not isinstance(entry, str):
        raise TypeError(
            f"Each method must be a name, a sanitizer or (sanitizer, settings), not {entry!r}."
        )
    name = entry.lower().replace("_", "").replace("-", "").removesuffix("sanitizer")
    method = METHODS[check_choice("method", name, METHODS)]
    settings = {method.parameter: method.values} if method.values else {}
    return method.sanitizer_class(**method.fixed), settings
