"""The near-to-far plot."""

from typing import TYPE_CHECKING

import pandas as pd

from unsure_learn.crowd import NearToFar
from unsure_learn.report.words import distinct

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Colours that stay apart for colour-blind readers (Okabe and Ito), one for each curve shown.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
#: A curve through fewer unsure answers is mostly noise.
FEWEST_UNSURE = 10
X_LABEL = "Share of answers, from near the boundary to far"
Y_LABEL = "Share of the unsure answers"


def leading_curves(found: NearToFar) -> pd.DataFrame:
    """The curves of the annotators with most unsure answers; none if one person gave them all."""
    if len(found.curves) == 1 and (found.curves.iloc[0] == found.curve).all():
        return found.curves.iloc[:0]
    unsure = found.annotators["unsure"].to_numpy()
    order = (-unsure).argsort(kind="stable")[: len(COLOURS)]
    return found.curves.iloc[order[unsure[order] >= FEWEST_UNSURE]]


def plot_near_to_far(found: NearToFar, ax: "Axes | None" = None) -> "Axes":
    """Draw what `near_to_far` found, for everyone and for those with the most unsure answers.

    A curve above the diagonal means that unsure answers lie near the boundary. `ax` is where to
    draw; by default, a new figure.

    >>> from matplotlib.figure import Figure
    >>> from unsure_learn.crowd import near_to_far
    >>> found = near_to_far(["a", "?", "?", "b"], [-2.0, -0.1, 0.2, 3.0])
    >>> plot_near_to_far(found, Figure().subplots()).figure.savefig("near-to-far.png")
    """
    if found.curve.isna().any():
        raise ValueError("There is no curve to plot: it needs both sure and unsure answers.")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(5.6, 4.6), layout="constrained")[1]
    lines = ax.plot(found.curve, color="black", linewidth=2.5, zorder=3)
    lines += ax.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=1)
    names = [f"Everyone (AUC {found.auc:.2f})", "Unsure at random"]
    curves = leading_curves(found)
    for colour, (_, curve) in zip(COLOURS, curves.iterrows(), strict=False):
        lines += ax.plot(curve, color=colour, linewidth=1.2)
    names += distinct(curves.index, 24).values()
    for text in ax.legend(lines, names, loc="lower right", frameon=False).get_texts():
        text.set_parse_math(False)
    ax.set(xlim=(0, 1), ylim=(0, 1.02), xlabel=X_LABEL, ylabel=Y_LABEL)
    return ax
