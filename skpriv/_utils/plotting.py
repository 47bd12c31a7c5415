"""What every plot needs. matplotlib is imported only when one is drawn."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    return ax


def literal(text: object) -> str:
    """Keep users' text from being read as mathematics, or hidden from a legend."""
    text = str(text).replace("$", r"\$")
    return "\u200b" + text if text.startswith("_") else text
