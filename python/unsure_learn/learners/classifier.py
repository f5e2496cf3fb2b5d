"""What the learner makes: the built-in predictor, plus a user's estimator if there is one."""

from typing import Any, NamedTuple

import numpy as np

from unsure_learn._typing import Array, Features, Floats
from unsure_learn.learners.estimator import logits_of
from unsure_learn.optimize.matrix import by_blocks, check_features, is_blocked
from unsure_learn.optimize.predictor import Predictor
from unsure_learn.optimize.threads import SERIAL, Workers


def count_rows(X: Any) -> int:
    """The length of a list, a frame or any matrix."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


class Classifier(NamedTuple):
    """The logits of `predictor`, plus `weight` times those of `estimator`.

    Where X is not numbers, the predictor has no columns and holds only the intercepts.
    """

    classes: Array
    predictor: Predictor
    estimator: Any = None
    weight: float = 0.0

    def scores(self, X: Features | None, given: Any = None, workers: Workers = SERIAL) -> Floats:
        """The logits of checked features X, which are lazy if X is a Dask array.

        The estimator gets the features as `given`, by default X.
        """
        if is_blocked(X):
            return by_blocks(lambda block: self.scores(check_features(block)), X)
        given = X if given is None else given
        if X is None:
            scores = np.tile(self.predictor.intercept, (count_rows(given), 1))
        else:
            scores = self.predictor.scores(X, workers)
        if self.weight:
            scores += self.weight * logits_of(self.estimator, given, self.classes)
        return scores
