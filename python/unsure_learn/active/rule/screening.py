"""A quick pass over a huge pool, so that the classifier need score only the promising rows."""

import numpy as np

from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.learners import Classifier, ItemFeatures
from unsure_learn.optimize.matrix import by_blocks, check_features, is_blocked
from unsure_learn.optimize.multinomial import Linear
from unsure_learn.optimize.predictor import blocks

#: Screening keeps at least this many rows of each of its two kinds, and pays from eight times that.
KEPT = 20_000


def screen(
    features: ItemFeatures, classifier: Classifier, free: Ints, size: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Those of the `free` rows that are worth scoring, and how many rows each one stands for.

    They are the `size` nearest to a boundary of the classifier's linear part, and as many drawn at
    random, which find the boundaries that are not linear and speak for the pool.
    """
    linear = Linear(classifier.predictor.coef, classifier.predictor.intercept)

    def margins(X: Features) -> Floats:
        parts = (check_features(X[rows], finite=False) for rows in blocks(X.shape[0], 20_000))
        return np.concatenate([_margin(linear.scores(part)) for part in parts])

    X = features.matrix
    margin = by_blocks(margins, X).compute() if is_blocked(X) else margins(X)
    drawn = rng.choice(free, size, replace=False)
    rows: Ints = np.union1d(drawn, free[np.argpartition(margin[free], size)[:size]])
    return rows, np.where(np.isin(rows, drawn), len(free) / size, 0)


def _margin(scores: Floats) -> Floats:
    """The lead of each row's best class over its second."""
    first, second = scores[:, 0], np.full(len(scores), -np.inf)
    for column in scores.T[1:]:
        second = np.maximum(second, np.minimum(first, column))
        first = np.maximum(first, column)
    return first - second
