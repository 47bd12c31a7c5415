"""Fitted sanitizers as files."""
