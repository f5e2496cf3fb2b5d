"""What the crowd estimators ask of X, y and gold labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array, Features, Ints
from unsure_learn.leur.wrappers import refuse_calibration
from unsure_learn.optimize.matrix import check_features
from unsure_learn.responses import Responses, as_responses, class_codes, find_ids
from unsure_learn.responses.values import listed


def check_inputs(
    estimator: Any, X: Features | None, y: Any, gold: Any
) -> tuple[Features | None, Responses, Ints]:
    """Checked features, the answers without idle classes or people, and each row's gold code."""
    if X is not None:
        X = check_features(X, estimator)
    return X, *check_answers(estimator, y, gold, None if X is None else X.shape[0])


def check_answers(estimator: Any, y: Any, gold: Any, n_rows: int | None) -> tuple[Responses, Ints]:
    """The answers without idle classes or people, and each row's gold code."""
    given, y = y, as_responses(y, estimator.unsure_label)
    refuse_calibration(given, y)
    if n_rows not in (None, len(y)):
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}.")
    y, gold = compact(y, gold_codes(gold, y))
    if not len(y.classes):
        raise ValueError("There are no sure answers to learn from.")
    if len(y.classes) == 1:
        raise ValueError(f"The sure answers hold only one class, {listed(y.classes)}.")
    return y, gold


def compact(y: Responses, gold: Ints) -> tuple[Responses, Ints]:
    """As `y.compact()`, but a class stays if gold alone has it."""
    used = np.bincount(y.code, minlength=len(y.classes) + 1) > 0
    used[gold] = used[-1] = True
    people = y.compact()
    if used.all() and people is y:
        return y, gold
    codes = used.cumsum(dtype=np.int32) - 1
    classes = y.classes[used[:-1]]
    y = Responses(
        y.row, people.annotator, codes[y.code], y.items, people.annotators, classes, y.confidence
    )
    return y, np.where(gold >= 0, codes[gold], -1)


def gold_codes(gold: Any, y: Responses) -> Ints:
    codes = np.full(len(y), -1)
    if gold is None:
        return codes
    if isinstance(gold, Mapping):
        gold = pd.Series(list(gold.values()), list(gold), dtype=object)
    if isinstance(gold, pd.Series):
        gold = gold.dropna()
        ids, labels = gold.index.to_numpy(), gold.to_numpy()
        rows = find_ids(ids, y.items) if len(ids) else np.empty(0, np.intp)
        if (rows < 0).any():
            raise ValueError(
                f"gold names items that y does not have: {listed(ids[rows < 0])}. To split gold "
                "along with X, give it as an array with a label or None for each row."
            )
    else:
        labels = np.asarray(gold, object)
        if labels.shape != (len(y),):
            raise ValueError("gold must map items to labels, or hold a label or None for each row.")
        rows = np.flatnonzero(~pd.isna(labels))
        labels = labels[rows]
    if len(rows):
        codes[rows] = given = class_codes(labels, y.classes)
        if (given < 0).any():
            raise ValueError(
                f"gold has labels that are not classes: {listed(pd.unique(labels[given < 0]))}. "
                f"The classes are {listed(y.classes)}."
            )
        if (clash := codes[rows] != given).any():
            raise ValueError(f"gold gives two labels to {listed(y.items[rows[clash]])}.")
    return codes


def sure_only(y: Responses) -> Responses:
    """The same rows, without the unsure answers."""
    return y.select(y.code < len(y.classes))


def known_rows(y: Responses, gold: Ints) -> Array:
    """The mask of rows with an answer or a gold label."""
    known = gold >= 0
    known[y.row] = True
    return known


def take(y: Responses, mask: Array) -> Responses:
    """`y[mask]`, with no copy if that is all of it."""
    return y if mask.all() else y[mask]
