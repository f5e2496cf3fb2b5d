"""What the crowd estimators share: predictions from scores, and the consensus table."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from unsure_core._softmax import softmax
from unsure_learn._typing import Array, Features, Floats
from unsure_learn.optimize.matrix import by_blocks, is_blocked
from unsure_learn.responses import AnswerScoreMixin, Responses


def _likeliest(classes: Any, scores: Floats) -> Array:
    return classes[scores.argmax(axis=1)]


class SoftmaxClassifier(AnswerScoreMixin, ClassifierMixin, BaseEstimator):
    """A classifier whose `_scores` are a logit for each class."""

    classes_: Array

    def _scores(self, X: Features) -> Floats:
        raise NotImplementedError

    def _map(self, function: Callable[[Floats], Array], X: Features) -> Array:
        scores = self._scores(X)
        return by_blocks(function, scores) if is_blocked(scores) else function(scores)

    def decision_function(self, X: Features) -> Floats:
        """A logit for each class and row of X; with two classes, the log-odds of the second."""
        return self._map(lambda z: z[:, 1] - z[:, 0] if z.shape[1] == 2 else z, X)

    def predict_proba(self, X: Features) -> Floats:
        """The probability of each class in `classes_`, for each row of X."""
        return self._map(lambda scores: softmax(scores), X)

    def predict(self, X: Features) -> Array:
        """The likeliest class of each row of X."""
        return self._map(partial(_likeliest, getattr(self, "classes_", None)), X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def consensus_table(y: Responses, proba: Floats) -> pd.DataFrame:
    """Each row's item, likeliest label and its probability; no label where `proba` is NaN.

    A tie is drawn by lot from the item's id, so it favours no class and no order of the rows.
    """
    best = proba.argmax(axis=1)
    tied = np.flatnonzero(best != proba.shape[1] - 1 - proba[:, ::-1].argmax(axis=1))
    if len(tied):
        places = np.cumsum(proba[tied] == proba[tied, best[tied], None], axis=1)
        lots = (pd.util.hash_array(y.items[tied].astype(str).astype(object)) >> 1).astype(np.int64)
        best[tied] = (places > (lots % places[:, -1].clip(1))[:, None]).argmax(axis=1)
    confidence = proba[np.arange(len(proba)), best]
    labels: Any = y.classes[best]
    if (unknown := np.isnan(confidence)).any():
        labels = pd.Series(np.where(unknown, None, labels.astype(object)), dtype=object)
    return pd.DataFrame({"item": y.items, "label": labels, "confidence": confidence})
