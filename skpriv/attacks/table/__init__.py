"""Attacks on one released table."""
