"""Noise and budget: every differentially private measurement goes through here."""
