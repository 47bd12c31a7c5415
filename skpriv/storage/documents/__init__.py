"""Recipes and release records."""
