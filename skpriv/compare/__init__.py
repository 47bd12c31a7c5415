"""A release and real tables in one encoding, and the distances between their rows."""
