"""A user's scikit-learn classifier as a member of the blend."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from unsure_learn._typing import Array, Floats, Ints
from unsure_learn.learners.member import Fitted
from unsure_learn.optimize.folds import assign_folds

#: A class below this share of a row's likeliest one gets no copy of the row.
NEGLIGIBLE = 0.25
#: Added to probabilities before their logarithm, since trees give exact zeros.
FLOOR = 1e-3


def check_estimator(estimator: Any) -> None:
    if estimator is not None and (
        isinstance(estimator, type) or not hasattr(estimator, "predict_proba")
    ):
        raise ValueError(
            f"`estimator=` must be a scikit-learn classifier with predict_proba, not {estimator!r}."
        )


def logits_of(estimator: Any, X: Any, classes: Array) -> Floats:
    """A fitted estimator's centred log-probabilities, with a column for each of `classes`."""
    found, places = estimator.predict_proba(X), {c: k for k, c in enumerate(classes.tolist())}
    proba = np.full((len(found), len(classes)), FLOOR)
    proba[:, [places[c] for c in estimator.classes_.tolist()]] += found
    logits = np.log(proba)
    return logits - logits.mean(axis=1, keepdims=True)


def _weight_parameter(estimator: Any) -> str | None:
    """The name under which `fit` takes sample weights, if it does."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return (inner := _weight_parameter(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


class UserEstimator:
    """Trains copies of the estimator on soft labels, and scores each row out of fold.

    A row is repeated for each of its likely classes, weighted by their probabilities. An estimator
    that takes no weights gets the likeliest class.
    """

    def __init__(self, estimator: Any, X: Any, weights: Floats, classes: Array) -> None:
        self._estimator, self._X, self._weights, self._classes = estimator, X, weights, classes

    def fit(self, targets: Floats, tie: float = 0.0) -> Fitted:
        rows, likeliest = np.arange(len(targets)), targets.argmax(axis=1)
        folds, held_out = assign_folds(rows, likeliest), np.zeros_like(targets)
        for fold in np.unique(folds):
            held = folds == fold
            if len(np.unique(likeliest[~held])) > 1:
                model, X = self._train(rows[~held], targets), _safe_indexing(self._X, rows[held])
                held_out[held] = logits_of(model, X, self._classes)
        return Fitted(held_out, lambda: self._train(rows, targets))

    def _train(self, rows: Ints, targets: Floats) -> Any:
        targets, options = targets[rows], {}
        if parameter := _weight_parameter(self._estimator):
            kept = targets * (targets >= NEGLIGIBLE * targets.max(axis=1, keepdims=True))
            kept *= (self._weights[rows] / kept.sum(axis=1))[:, None]
            copies, codes = kept.nonzero()
            rows, options = rows[copies], {parameter: kept[copies, codes]}
        else:
            codes = targets.argmax(axis=1)
        X = _safe_indexing(self._X, rows)
        return clone(self._estimator).fit(X, self._classes[codes], **options)
