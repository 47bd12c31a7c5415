"""The verdict on a released table."""
