"""The log unsure loss for any classifier (§3.2)."""

from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, indexable

from unsure_learn._typing import Array, Features, Floats
from unsure_learn.leur.estimators import LEUR
from unsure_learn.leur.tasks import whole_task
from unsure_learn.optimize.matrix import check_sparse
from unsure_learn.responses import as_responses


def expand_unsure(
    X: Features, y: Any, gamma: float = 1.0, unsure_label: Any = None
) -> tuple[Features, Array, Floats]:
    """Rows, labels and weights for a classifier that minimises a weighted log loss.

    Each sure answer is a row of weight 1. Each unsure answer follows them twice, once for each
    class, with weight `gamma`. With more than two classes, these are the item's two leading classes
    under a linear fit to the sure answers.

    Parameters
    ----------
    X : the features. The result keeps their kind: array, sparse matrix or frame.
    y : `Responses`, one answer for each row, or a table of rows by annotators
    gamma : the weight of each copy of an unsure row; 0 leaves those rows out
    unsure_label : the value or values of y that mean unsure; by default, the usual spellings

    Examples
    --------
    >>> X, labels, weights = expand_unsure([[0], [5], [9]], ["no", "unsure", "yes"], gamma=0.3)
    >>> X.ravel().tolist(), labels.tolist(), weights.tolist()
    ([0, 9, 5, 5], ['no', 'yes', 'no', 'yes'], [1.0, 1.0, 0.3, 0.3])
    """
    if not (isinstance(gamma, Real) and 0 <= float(gamma) < np.inf):
        raise ValueError(f"gamma must be a number from 0 up, not {gamma!r}.")
    X = check_sparse(X) if sparse.issparse(X) else X
    (X,) = indexable(X if hasattr(X, "shape") else np.asarray(X))
    _, y = whole_task(X, as_responses(y, unsure_label), None)
    sure = y.code < len(y.classes)
    doubtful = y.row[~sure] if gamma else y.row[:0]
    sides = np.tile([0, 1], (len(doubtful), 1))
    if len(y.classes) > 2 and len(doubtful):
        margins = LEUR(gamma=0).fit(X, y).decision_function(_safe_indexing(X, doubtful))
        sides = np.sort(margins.argsort(axis=1)[:, -2:], axis=1)
    rows = np.concatenate([y.row[sure], doubtful, doubtful])
    labels = y.classes[np.concatenate([y.code[sure], *sides.T])]
    weight = np.repeat([1.0, gamma], [sure.sum(), sides.size])
    return _safe_indexing(X, rows), labels, weight
