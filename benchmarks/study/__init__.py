"""Reproduce "Synthetic Data: Revisiting the Privacy-Utility Trade-off", and go past it."""
