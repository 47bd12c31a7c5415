"""Attacks on a model or on a release, each usable as a scorer."""
