"""Ordinary transformers that go before or after a sanitizer."""

from skpriv._utils.exports import exports_of

__getattr__, __dir__, __all__ = exports_of(__name__)
