"""The parts of `CART`: smoothing of numbers, and trees as plain arrays."""
