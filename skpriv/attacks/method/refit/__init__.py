"""The refit attack."""
