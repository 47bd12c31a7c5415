"""Ordinary transformers that go before or after a sanitizer."""
