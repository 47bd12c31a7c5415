"""Displays of sweep results."""
