"""Attacks on a model's predictions."""
