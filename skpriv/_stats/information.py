"""Mutual information."""

from __future__ import annotations

import numpy as np
from scipy.special import xlogy


def mutual_information(counts: np.ndarray) -> float:
    """Return the information, in nats, that the other axes give about the last."""
    joint = counts.reshape(-1, counts.shape[-1]) / counts.sum()
    shares = joint[joint > 0], joint.sum(axis=0), joint.sum(axis=1)
    both, child, parents = (xlogy(p, p).sum() for p in shares)
    return float(both - child - parents)
