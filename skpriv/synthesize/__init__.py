"""Sanitizers that release new rows drawn from a model of the table."""
