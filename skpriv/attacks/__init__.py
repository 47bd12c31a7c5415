"""Attacks on a model or on a release, each usable as a scorer."""

from skpriv._utils.exports import exports_of

__getattr__, __dir__, __all__ = exports_of(__name__)
