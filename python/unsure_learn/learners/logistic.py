"""Logistic regression that chooses its penalty by cross-validation."""

from collections.abc import Callable

import numpy as np

from unsure_core._softmax import softmax
from unsure_learn._typing import Array, Features, Floats
from unsure_learn.learners.member import Fitted
from unsure_learn.optimize.matrix import as_matrix, spread
from unsure_learn.optimize.multinomial import Linear, Multinomial
from unsure_learn.optimize.threads import Workers
from unsure_learn.optimize.tuning import Folds, climb

#: What `relevance` adds to a column's F statistic, which is about 1 by chance, and the statistic
#: past which a column gains no more, so that one strong column cannot silence the rest.
BENEFIT, CERTAIN = 3.0, 50.0


def relevance(X: Features, targets: Floats) -> Floats:
    """A prior variance for each column's weights, which grows with how well it parts the classes.

    A row counts as much as its targets sum to. The features' total variance is left as it is.
    """
    shares = targets.sum(axis=1) / (targets.sum() or 1.0)
    residuals = targets - np.outer(shares, targets.sum(axis=0))
    sums, squares = as_matrix(X).moments(shares)
    variances = np.maximum(squares - sums**2, 1e-12 * squares) + 1e-100
    between = np.square(X.T @ residuals.astype(X.dtype), dtype=np.float64).sum(axis=1)
    statistic = between / variances / (np.vdot(residuals, residuals) + 1e-9)
    prior = (np.minimum(statistic, CERTAIN) + BENEFIT) ** 2
    return prior * (variances.sum() / (prior @ variances))


class Logistic:
    """Multinomial logistic regression, with scores from folds.

    Least squares wastes little on noisy labels, but this is better where classes part cleanly.
    If `selective`, the penalty falls on each column by its `relevance` within the fold, so that a
    few telling columns are not lost among many.
    """

    def __init__(
        self, X: Features, weights: Floats, workers: Workers, selective: bool = False
    ) -> None:
        self._X, self._weights, self._workers, self._selective = X, weights, workers, selective
        self._grid = (spread(X) * np.logspace(2, -4, 9)).tolist()
        self._alpha: float | None = None
        n_folds = 5 if X.shape[0] < 5000 else 3
        self._folds = Folds(np.arange(X.shape[0]) % n_folds, self._prepare, workers)

    def _regress(
        self, regression: Multinomial, targets: Floats, alpha: float, tie: float, tol: float
    ) -> Linear:
        penalty = alpha / relevance(self._X, targets) if self._selective else alpha
        return regression.fit(targets, penalty, tie=tie, tol=tol)

    def _prepare(self, held: Array) -> Callable[[tuple[Floats, float, float]], Floats]:
        regression = Multinomial(self._X)

        def scores(setting: tuple[Floats, float, float]) -> Floats:
            targets, alpha, tie = setting
            fit = self._regress(regression, targets * ~held[:, None], alpha, tie, 0.05)
            return fit.scores(self._X)[held]

        return scores

    def fit(self, targets: Floats, tie: float = 0.0) -> Fitted:
        """The first call chooses the penalty, by the held-out likelihood of the targets."""
        targets = targets * self._weights[:, None]
        scores: dict[float, Floats] = {}

        def quality(alpha: float) -> float:
            scores[alpha] = self._folds((targets, alpha, tie))
            return float(np.vdot(targets, np.log(softmax(scores[alpha], tie) + 1e-12)))

        seen = climb(quality, [self._alpha] if self._alpha else self._grid, 0 if self._alpha else 2)
        alpha = self._alpha = max(seen, key=seen.__getitem__)
        return Fitted(
            scores[alpha],
            lambda: self._regress(Multinomial(self._X, self._workers), targets, alpha, tie, 1e-3),
            -seen[alpha],
        )
