"""Recipes, the records of releases, and the private folder."""
