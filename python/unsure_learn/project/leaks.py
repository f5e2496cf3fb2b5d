"""The guard against columns that would show labellers, or the classifier, the gold."""

from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.responses import label_key
from unsure_learn.responses.values import mapped

#: Labels are seldom copied without a slip, so a column tells if it does on this share of the gold.
NEARLY_ALL = 0.9
#: With less gold than this, a column of 0s and 1s can match it by chance.
FEWEST_GOLD = 20


def leaking_columns(table: pd.DataFrame, gold: dict[int, Any]) -> list[str]:
    """The columns, whatever they are called, that tell which items are gold or what they are.

    `gold` holds the label of some rows of `table`, by position.

    >>> table = pd.DataFrame({"text": list("abcd"), "checked": ["good", "bad", "bad", "good"]})
    >>> leaking_columns(table, {0: "good", 1: "bad"})
    ['checked']
    """
    if not gold:
        return []
    rows, truth = list(gold), np.array(list(map(label_key, gold.values())), object)
    named = isinstance(gold[rows[0]], str)
    others = np.setdiff1d(np.arange(len(table)), rows)
    others = others[:: 1 + len(others) // 5000]

    def tells(column: pd.Series) -> bool:
        cells, rest = (mapped(column.iloc[part], label_key) for part in (rows, others))
        return _holds_labels(cells, rest, truth, named) or _marks_gold(cells, rest)

    return [str(name) for name, column in table.items() if tells(column)]


def _holds_labels(cells: Array, rest: Array, truth: Array, named: bool) -> bool:
    """Whether the gold's cells are its labels, or one code for each label."""
    classes, filled = set(truth), cells != ""
    enough = filled.sum() >= FEWEST_GOLD
    if enough and len({*cells, *rest} - {""}) == len(classes):
        commonest = pd.crosstab(cells[filled], truth[filled]).idxmax(axis=1)
        cells = pd.Series(cells).map(commonest).to_numpy(object)
    elif not (enough or named):
        return False
    cells, truth = cells[filled], truth[filled]
    if len(set(truth)) < 2:
        return False
    # Beyond the commonest class too, which a constant column would match.
    misses, beyond = (cells != truth).sum(), len(truth) - pd.Series(truth).value_counts().iloc[0]
    return bool(misses <= (1 - NEARLY_ALL) * len(truth) + 1e-9 and misses < beyond / 2)


def _marks_gold(cells: Array, rest: Array) -> bool:
    """Whether the other items all have one value, or none, and the gold has another."""
    if len(rest) < 2:
        return False
    values, counts = np.unique(rest, return_counts=True)
    usual = values[counts.argmax()]
    if not usual and len(values) == 1:
        return bool((cells != usual).any())
    return bool(counts.max() >= 0.99 * len(rest) and (cells != usual).mean() >= NEARLY_ALL)
