"""Precision, recall and F1 of each class."""

from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.evaluation.intervals import wilson


def class_table(truth: Any, predicted: Any, classes: Any, weights: Any = None) -> pd.DataFrame:
    """A row for each class: support, then precision, recall and f1, each with `_low` and `_high`.

    `truth` and `predicted` are positions in `classes`. A prediction of -1 is no label, and lowers
    the recall alone. `weights` count each pair, by default as 1. A figure with nothing to count
    is NaN, so macro-F1 is the mean of the column `f1`.

    >>> table = class_table([0, 0, 1, 1], [0, 1, 1, 1], ["cat", "dog"])
    >>> table[["precision", "recall", "f1"]].round(2).loc["dog"].tolist()
    [0.67, 1.0, 0.8]
    """
    truth, predicted = np.asarray(truth, np.intp), np.asarray(predicted, np.intp)
    hit = np.where(truth == predicted, truth, -1)
    support, given, hits = (
        np.bincount(codes + 1, weights, len(classes) + 1)[1:] for codes in (truth, predicted, hit)
    )
    table = {"support": support}
    for name, trials in {
        "precision": given,
        "recall": support,
        "f1": support + given - hits,
    }.items():
        figures = np.array([hits / np.where(trials > 0, trials, np.nan), *wilson(hits, trials)])
        if name == "f1":  # it rises with the Jaccard index, which is a rate and so has an interval
            figures = 2 * figures / (1 + figures)
        table |= dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))
    return pd.DataFrame(table, pd.Index(classes, name="class"))
