"""The privacy game."""
