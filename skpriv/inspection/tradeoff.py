"""Risk against utility, with a curve for each method."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from skpriv._utils.plotting import axes_or_new, literal
from skpriv.model_selection.selection import (
    describe_candidates,
    mean_scores,
    metric_names,
    results_of,
    score_deviations,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_RAW = "Unsanitized"
_MARKERS = "osD^vP<>Xhd"
_RISK_LABELS = {
    "model": "Risk of the model (membership advantage)",
    "table": "Risk of the table (attack on the release)",
    "method": "Risk of the method (privacy game)",
}
_UTILITY_LABELS = {"similarity": "Similarity of columns", "structure": "Similarity of column pairs"}


class TradeoffDisplay:
    """A plot of risk against utility. The best corner is the lower right.

    Make one with `from_search`.

    Parameters
    ----------
    methods, settings : sequence of str
        For each point, its curve and its label. "Unsanitized" is drawn as the raw baseline.
    utility, risk : array-like
    utility_error, risk_error : array-like, optional
        Half the length of the error bars.
    utility_name, risk_name : str
        The labels of the axes.
    max_risk : float, optional
        Drawn as a level line.
    baseline : float, optional
        The utility of guessing, such as the share of the commonest class.
    best : int, optional
        The position of a point to ring.
    refused : sequence of int, default=()
        The positions of points to cross out, as their release failed an audit.

    Attributes
    ----------
    ax_, figure_
    lines_ : dict
        Each method's ``ErrorbarContainer``.
    labels_ : list
        The settings' annotations.

    Examples
    --------
    >>> display = TradeoffDisplay(
    ...     methods=["NHS"] * 2, settings=["k=5", "k=20"], utility=[0.73, 0.69], risk=[0.4, 0.1]
    ... ).plot()
    >>> list(display.lines_)
    ['NHS']
    """

    def __init__(
        self,
        *,
        methods: Sequence[str],
        settings: Sequence[str],
        utility: Any,
        risk: Any,
        utility_error: Any = None,
        risk_error: Any = None,
        utility_name: str = "Utility",
        risk_name: str = "Risk",
        max_risk: float | None = None,
        baseline: float | None = None,
        best: int | None = None,
        refused: Sequence[int] = (),
    ) -> None:
        self.methods = methods
        self.settings = settings
        self.utility = utility
        self.risk = risk
        self.utility_error = utility_error
        self.risk_error = risk_error
        self.utility_name = utility_name
        self.risk_name = risk_name
        self.max_risk = max_risk
        self.baseline = baseline
        self.best = best
        self.refused = refused

    @classmethod
    def from_search(
        cls,
        search: Any,
        utility: str = "utility",
        privacy: str = "privacy",
        *,
        max_risk: float | None = None,
        baseline: float | None = None,
        ax: Axes | None = None,
        legend: bool = True,
    ) -> Self:
        """Plot a fitted search, or its ``cv_results_``. Bars are standard deviations over folds.

        `utility` and `privacy` are keys of its ``scoring``. The limit, the baseline and the winner
        are read from the search where it has them.
        """
        results, names = results_of(search), describe_candidates(search)
        scoring = getattr(search, "scoring", None)
        scorers = scoring if isinstance(scoring, Mapping) else {}
        recommendation = getattr(search, "recommendation_", None)
        if max_risk is None:
            max_risk = getattr(recommendation or getattr(search, "refit", None), "max_risk", None)
        if baseline is None and utility == "utility":
            baseline = getattr(recommendation, "baseline_utility", None)
        if recommendation is not None:
            privacy = "table_privacy" if privacy == "privacy" else privacy
            utility = "structure" if utility == "utility" and utility not in scorers else utility
        stock_name = scorers.get(utility) if isinstance(scorers.get(utility), str) else utility
        judged = getattr(scorers.get(privacy), "judges", "")
        return cls(
            methods=list(names["method"]),
            settings=list(names["setting"]),
            utility=mean_scores(results, utility),
            risk=1 - mean_scores(results, privacy),
            utility_error=score_deviations(results, utility),
            risk_error=score_deviations(results, privacy),
            utility_name=_UTILITY_LABELS.get(
                utility, str(stock_name).replace("_", " ").capitalize()
            ),
            risk_name=_RISK_LABELS.get(judged, f"Risk (1 - {privacy})"),
            max_risk=max_risk,
            baseline=baseline,
            best=getattr(search, "best_index_", None),
            refused=[refusal.index for refusal in getattr(recommendation, "refused", ())],
        ).plot(ax, legend=legend)

    def plot(self, ax: Axes | None = None, *, legend: bool = True) -> Self:
        """Draw on `ax` or a new figure. Points with a NaN are left out."""
        self.ax_ = ax = axes_or_new(ax)
        self.figure_ = ax.figure
        points = pd.DataFrame(
            {
                "method": self.methods,
                "setting": self.settings,
                "x": np.asarray(self.utility, dtype=np.float64),
                "y": np.asarray(self.risk, dtype=np.float64),
                "dx": 0 if self.utility_error is None else np.asarray(self.utility_error),
                "dy": 0 if self.risk_error is None else np.asarray(self.risk_error),
            }
        )
        self.lines_, colours = {}, {}
        styles = zip(cycle(f"C{i}" for i in range(10)), cycle(_MARKERS))
        for method, curve in points.groupby("method", sort=False):
            colours[method], marker = ("black", "*") if method == _RAW else next(styles)
            self.lines_[method] = ax.errorbar(
                curve["x"],
                curve["y"],
                xerr=curve["dx"],
                yerr=curve["dy"],
                color=colours[method],
                marker=marker,
                markersize=11 if method == _RAW else 5,
                linewidth=0 if method == _RAW else 1.3,
                elinewidth=0.6,
                label="raw table" if method == _RAW else literal(method or "candidates"),
            )
        self._draw_guides(ax, points)
        ax.set(xlabel=literal(self.utility_name), ylabel=literal(self.risk_name))
        ax.margins(0.08)
        ax.grid(alpha=0.2)
        self.labels_ = _label_points(ax, points.dropna(subset=["x", "y"]), colours)
        if legend:
            ax.legend(fontsize="small")
        return self

    def _draw_guides(self, ax: Axes, points: pd.DataFrame) -> None:
        if self.max_risk is not None:
            ax.axhline(self.max_risk, color="firebrick", ls="--", lw=1, label="risk limit")
        if self.baseline is not None:
            ax.axvline(self.baseline, color="grey", ls=":", label="guessing (majority or mean)")
        if len(self.refused):
            crossed = points.iloc[list(self.refused)]
            label = "refused by its audit"
            ax.scatter(
                crossed["x"], crossed["y"], 70, "black", marker="x", lw=1, zorder=3, label=label
            )
        if self.best is not None:
            x, y = points["x"][self.best], points["y"][self.best]
            ax.plot(x, y, "o", markersize=15, fillstyle="none", color="black", label="chosen")


def _label_points(ax: Axes, points: pd.DataFrame, colours: Mapping[str, str]) -> list[Any]:
    """Put each setting beside its point, at the first free place, or leave it out."""
    ax.autoscale_view()
    size = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    spots = (ax.transScale + ax.transLimits).transform(points[["x", "y"]].to_numpy()) * size
    taken = [(x - 3, y - 3, x + 3, y + 3) for x, y in spots]
    labels = []
    for (x, y), point in zip(spots, points.itertuples(), strict=True):
        text = point.setting.replace("epsilon", "\u03b5")
        width, height = 4.2 * len(text), 8
        for dx, dy in ((dx, dy) for dy in (4, -12, 13, -21, 22) for dx in (4, -4 - width)):
            box = (x + dx, y + dy, x + dx + width, y + dy + height)
            is_inside = min(box[:2]) >= 0 and box[2] <= size[0] and box[3] <= size[1]
            if text and is_inside and not any(_overlap(box, other) for other in taken):
                taken.append(box)
                style = {"fontsize": 7, "color": colours[point.method], "va": "bottom"}
                where = {
                    "xy": (point.x, point.y),
                    "xytext": (dx, dy),
                    "textcoords": "offset points",
                }
                labels.append(ax.annotate(literal(text), **where, **style))  # type: ignore[arg-type]
                break
    return labels


def _overlap(first: Sequence[float], second: Sequence[float]) -> bool:
    return all(first[i] < second[i + 2] and second[i] < first[i + 2] for i in (0, 1))


def plot_tradeoff(search: Any, *, title: str | None = None) -> Figure:
    """Return a figure of a `sweep`: each risk against similarity, and against the model's score.

    The top row judges the table. With a target, a second row judges the model.
    """
    from matplotlib.figure import Figure

    metrics = metric_names(results_of(search))
    risks = sorted((name for name in metrics if name.endswith("privacy")), reverse=True)
    utilities = [name for name in ("similarity", "utility", "structure") if name in metrics][:2]
    if not risks or not utilities:
        raise ValueError(f"The search has the scores {metrics}; use TradeoffDisplay.from_search.")
    figure = Figure(figsize=(5.5 * len(utilities), 0.8 + 4 * len(risks)), layout="constrained")
    axes = figure.subplots(len(risks), len(utilities), sharey="row", squeeze=False)
    for row, privacy in zip(axes, risks, strict=True):
        for ax, utility in zip(row, utilities, strict=True):
            TradeoffDisplay.from_search(search, utility, privacy, ax=ax, legend=False)
        for ax in row[1:]:
            ax.set_ylabel("")
    handles, labels = axes[0, -1].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=5, frameon=False)
    if title:
        figure.suptitle(literal(title))
    return figure
