"""Schemas, and the way from a table to arrays and back."""

from skpriv._utils.exports import exports_of

__getattr__, __dir__, __all__ = exports_of(__name__)
