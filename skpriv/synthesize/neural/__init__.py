"""Neural generators. They need torch to fit, and only NumPy to sample."""
