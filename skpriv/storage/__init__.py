"""Reading and writing tables and fitted sanitizers."""

from skpriv._utils.exports import exports_of

__getattr__, __dir__, __all__ = exports_of(__name__)
