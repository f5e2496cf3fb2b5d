"""Scores over the sure answers: an unsure answer is neither right nor wrong."""

from collections.abc import Callable
from typing import Any

import numpy as np

from unsure_learn._typing import Array, Features
from unsure_learn.responses.answers import as_responses
from unsure_learn.responses.labels import class_codes


def _sure_answers(estimator: Any, X: Features, y: Any, unsure_label: Any) -> tuple[Array, Array]:
    """The row and the label of each sure answer, spelt as the estimator spells it."""
    if unsure_label is None:
        last = estimator
        while hasattr(last, "steps") or hasattr(last, "best_estimator_"):
            last = last.steps[-1][1] if hasattr(last, "steps") else last.best_estimator_
        unsure_label = getattr(last, "unsure_label", None)
    y = as_responses(y, unsure_label)
    n = X.shape[0] if hasattr(X, "shape") else len(X if hasattr(X, "__len__") else np.asarray(X))
    if n != len(y):
        raise ValueError(f"X and y have inconsistent numbers of samples: {n} and {len(y)}.")
    sure = y.code < len(y.classes)
    if not sure.any():
        raise ValueError("There are no sure answers to score against.")
    known = estimator.classes_
    codes = class_codes(y.classes, known)
    labels = [known[k] if k >= 0 else own for k, own in zip(codes, y.classes, strict=True)]
    return y.row[sure], np.array(labels)[y.code[sure]]


class AnswerScoreMixin:
    """Gives a classifier `score` over the sure answers. List it before ClassifierMixin."""

    def score(self: Any, X: Features, y: Any, sample_weight: Any = None) -> float:
        """The share of the sure answers that the predictions agree with."""
        rows, labels = _sure_answers(self, X, y, None)
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        right = class_codes(self.predict(X), self.classes_)[rows] == class_codes(
            labels, self.classes_
        )
        return float(np.average(right, weights=weights))


class _SureScorer:
    def __init__(self, scorer: Any, unsure_label: Any) -> None:
        self.scorer, self.unsure_label = scorer, unsure_label

    def __call__(self, estimator: Any, X: Features, y: Any, **metadata: Any) -> float:
        from sklearn.utils import _safe_indexing

        rows, labels = _sure_answers(estimator, X, y, self.unsure_label)
        # What is given for each row, such as a weight, goes with each of the row's answers.
        metadata = {
            name: _safe_indexing(value, rows) if np.shape(value)[:1] == np.shape(y)[:1] else value
            for name, value in metadata.items()
        }
        X = X.tocsr() if hasattr(X, "tocsr") else X
        return self.scorer(estimator, _safe_indexing(X, rows), labels, **metadata)

    def set_score_request(self, **requests: Any) -> "_SureScorer":
        """Asks for metadata, such as `sample_weight=True`, as scikit-learn's scorers do."""
        self.scorer.set_score_request(**requests)
        return self

    def get_metadata_routing(self) -> Any:
        return self.scorer.get_metadata_routing()

    def _accept_sample_weight(self) -> bool:
        """scikit-learn asks this of each scorer in a search that is given weights."""
        return self.scorer._accept_sample_weight()

    def __repr__(self) -> str:
        return f"{self.scorer!r} over the sure answers"


def make_scorer(
    metric: str | Callable[..., float] = "accuracy", *, unsure_label: Any = None, **options: Any
) -> Callable[..., float]:
    """A scikit-learn scorer in which each sure answer is one sample, and no unsure one is.

    `metric` is a scorer's name, such as "roc_auc", or a function of (y_true, y_pred), whose
    `options` are those of `sklearn.metrics.make_scorer`. `unsure_label` is by default the
    estimator's.

    >>> from sklearn.dummy import DummyClassifier
    >>> X, model = [[0], [1], [2]], DummyClassifier().fit([[0]], ["cat"])
    >>> make_scorer("accuracy")(model, X, ["cat", "unsure", "dog"])
    0.5
    """
    from sklearn import metrics

    if not isinstance(metric, str):
        return _SureScorer(metrics.make_scorer(metric, **options), unsure_label)
    if options:
        raise ValueError(f"{', '.join(options)} needs a metric function, not the name {metric!r}.")
    return _SureScorer(metrics.get_scorer(metric), unsure_label)
