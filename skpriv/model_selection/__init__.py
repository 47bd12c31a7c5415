"""Sweeps over sanitizers, and rules that choose among them."""
