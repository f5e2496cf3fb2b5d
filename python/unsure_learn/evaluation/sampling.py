"""Signs that the items of known truth are not a fair sample of the labelled ones."""

import numpy as np
from scipy.special import bdtr, bdtrc, kolmogorov

from unsure_learn._typing import Array, Floats, Ints

#: A sign counts if a random sample shows it this seldom.
_CHANCE = 1e-4


class SampleWarning(UserWarning):
    """The items of known truth are not a random sample that the model has never seen."""


def avoids(rows: Ints, marked: Array) -> bool:
    """Whether `rows` hold none of the marked items, where a random sample would hold some."""
    return bool(not marked[rows].any() and (1 - marked.mean()) ** len(rows) < _CHANCE)


def sample_fault(rows: Ints, code: Ints, confidence: Floats, answers: Floats) -> str | None:
    """The plainest sign that `rows` were not drawn at random after the labels were made.

    The other arguments have an entry for every item: its label's code, its confidence, and the
    number of people's answers behind it. The last two may be NaN throughout.
    """
    size = len(rows)
    # A fit is certain of the gold that it was given, and of little else.
    if avoids(rows, confidence != 1):
        return "seems to have trained the model, as every one of its labels has confidence 1"
    if _shift(answers, rows) > 0:
        return "seems to have trained the model, as its items have more answers than the others"
    if shift := _shift(confidence, rows):
        return (
            f"is not random: its labels are {'more' if shift > 0 else 'less'} confident than most"
        )
    counts = np.bincount(code + 1)
    drawn, shares = np.bincount(code[rows] + 1, minlength=len(counts)), counts / len(code)
    tails = np.minimum(bdtr(drawn, size, shares), bdtrc(drawn - 1, size, shares))
    if 2 * len(counts) * tails.min() < _CHANCE:
        return "is not random: it has the labels in other shares than the rest have"
    if _shift(np.arange(len(code)), rows):
        return "is not random: its items lie together in the table of labels"
    if _shift(answers, rows) < 0:
        return "is not random: its items have fewer answers than the others"
    return None


def _shift(values: Array, rows: Ints) -> int:
    """1 or -1 if the values at `rows` are plainly high or low, by Kolmogorov's test, or else 0."""
    if np.isnan(values).all():
        return 0
    values = np.nan_to_num(values, nan=-np.inf)
    whole, sample = np.sort(values), np.sort(values[rows])
    gaps = np.concatenate(
        [
            whole.searchsorted(sample, side) / len(whole)
            - sample.searchsorted(sample, side) / len(sample)
            for side in ("left", "right")
        ]
    )
    widest = gaps[np.abs(gaps).argmax()]
    return int(np.sign(widest)) if kolmogorov(abs(widest) * len(rows) ** 0.5) < _CHANCE else 0
