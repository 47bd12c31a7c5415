"""The audit of a claimed epsilon."""
