"""Sanitizers that release new rows drawn from a model of the table."""

from skpriv._utils.exports import exports_of

__getattr__, __dir__, __all__ = exports_of(__name__)
