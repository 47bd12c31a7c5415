"""Checks that refit a sanitizer, or that run many attacks at once."""
