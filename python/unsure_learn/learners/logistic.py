"""Logistic regression that chooses its penalty by cross-validation."""

from functools import cache

import numpy as np

from unsure_core._softmax import softmax
from unsure_learn._typing import Features, Floats
from unsure_learn.learners.member import Fitted
from unsure_learn.optimize.matrix import as_matrix, spread
from unsure_learn.optimize.multinomial import Linear, Multinomial
from unsure_learn.optimize.threads import Workers
from unsure_learn.optimize.tuning import climb

#: What `relevance` adds to a column's F statistic, which is about 1 by chance, and the statistic
#: past which a column gains no more, so that one strong column cannot silence the rest.
BENEFIT, CERTAIN = 3.0, 50.0
#: From this many rows there are three folds and not five, and the first chooses the penalty alone.
LARGE = 5000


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
        self._grid = (spread(X) * np.logspace(2, -5.5, 11)).tolist()
        self._alpha = self._grid[3]
        self._large = X.shape[0] >= LARGE
        self._folds = np.arange(X.shape[0]) % min(3 if self._large else 5, X.shape[0])
        self._models = [Multinomial(X) for _ in range(self._folds.max() + 1)]

    def _penalty(self, targets: Floats) -> Floats | float:
        return 1 / relevance(self._X, targets) if self._selective else 1.0

    def fit(self, targets: Floats, tie: float = 0.0) -> Fitted:
        """Walk from the last penalty to the one under which held-out targets are likeliest."""
        targets = targets * self._weights[:, None]
        n_folds = len(self._models)

        @cache
        def training(fold: int) -> tuple[Floats, Floats | float]:
            known = targets * (self._folds != fold)[:, None]
            return known, self._penalty(known)

        @cache
        def fit_fold(fold: int, alpha: float) -> tuple[Linear, Floats]:
            known, penalty = training(fold)
            model = self._models[fold].fit(known, alpha * penalty, tie=tie, tol=0.05)
            return model, model.scores(self._X[fold::n_folds].copy())

        def quality(alpha: float) -> float:
            folds = range(1 if self._large else n_folds)
            fits = self._workers.map(lambda fold: fit_fold(fold, alpha), folds)
            logs = [np.log(softmax(scores, tie) + 1e-4) for _, scores in fits]
            return sum(float(np.vdot(targets[fold::n_folds], logs[fold])) for fold in folds)

        seen = climb(quality, self._grid, self._grid.index(self._alpha))
        alpha = self._alpha = max(seen, key=seen.__getitem__)
        fits = self._workers.map(lambda fold: fit_fold(fold, alpha), range(n_folds))
        held_out = np.empty_like(targets)
        for fold, (_, scores) in enumerate(fits):
            held_out[fold::n_folds] = scores

        def model() -> Linear:
            coefs, intercepts = zip(*(model for model, _ in fits), strict=True)
            mean = Linear(np.mean(coefs, axis=0), np.mean(intercepts, axis=0))
            regression = Multinomial(self._X, self._workers)
            penalty = alpha * self._penalty(targets)
            return regression.fit(
                targets, penalty, tie=tie, tol=0.02 if self._large else 1e-3, start=mean
            )

        return Fitted(held_out, model, -seen[alpha])
