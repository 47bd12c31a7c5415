"""Graphical models fitted to noisy cross tables, as `MST` and `AIM` need."""
