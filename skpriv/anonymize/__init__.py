"""Sanitizers that release real rows, coarsened or thinned."""
