"""What the classifier would do with one more label, or one fewer."""

from functools import cached_property

import numpy as np
from sklearn.utils.extmath import safe_sparse_dot

from unsure_core._incremental import TrialFits
from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.active.model import Model, Targets, penalties
from unsure_learn.optimize.matrix import as_matrix

#: The risk of a larger pool is taken over a sample of this many unlabelled rows.
RISK_SAMPLE = 5000
#: Fewer training rows than this, and than columns, are refitted in their own span.
MAX_SPAN = 500


class Lookahead:
    """Trial refits of `model`, which was trained on `targets`, for any of the rows `candidates`.

    Each stops within about `gap` of the least loss. The default keeps ΔE within 1% of a full refit.
    """

    def __init__(self, model: Model, targets: Targets, candidates: Ints, gap: float = 5e-6) -> None:
        space, n_classes = model.data.space, model.data.n_classes
        self._gap, self._rows = gap, np.union1d(targets.rows, candidates)
        mass = np.zeros((len(self._rows), n_classes))
        mass[self._rows.searchsorted(targets.rows)] = targets.proba * targets.weights[:, None]
        X, self._pool = space[self._rows], space[model.data.unlabelled(RISK_SAMPLE)]
        theta = model.theta()
        if X.shape[0] < min(X.shape[1], MAX_SPAN):
            X, self._pool, coef = _in_span(X, self._pool, theta[:-1])
            theta = np.vstack([coef, theta[-1]])
        penalty = penalties(model.alpha, X.shape[1])
        self._trials = TrialFits(as_matrix(X), mass, as_matrix(self._pool), theta, penalty)

    def expected_gain(self, row: int, proba: Floats) -> float:
        """R − Σ_y p(y) R(θ with `row` labelled y), with R = Σ (1 − max p) over the pool."""
        index, gain = int(self._rows.searchsorted(row)), 0.0
        for label in np.flatnonzero(proba > 1e-5).tolist():
            # An unlikely label's error counts for little, so its refit may stop sooner.
            gap = self._gap / max(proba[label] * len(proba), 0.1) ** 2
            gain += proba[label] * (self._trials.risk - self._trials.risk_after(index, label, gap))
        return float(gain)

    def worth(self, row: int) -> float:
        """R(θ without `row`) − R."""
        index = int(self._rows.searchsorted(row))
        return self._trials.risk_after(index, -1, self._gap / 10) - self._trials.risk

    def changes(self, row: int, label: int) -> int:
        """How many predictions in the unlabelled pool change if `row` gets this label."""
        theta = self._trials.refit(int(self._rows.searchsorted(row)), label, self._gap)
        return int(np.count_nonzero(self._predict(theta) != self._predictions))

    @cached_property
    def _predictions(self) -> Ints:
        return self._predict(self._trials.theta)

    def _predict(self, flat: Floats) -> Ints:
        theta = flat.reshape(self._pool.shape[1] + 1, -1)
        return (self._pool @ theta[:-1] + theta[-1]).argmax(axis=1)


def _in_span(X: Features, pool: Features, coef: Floats) -> tuple[Floats, Floats, Floats]:
    """All three along the principal axes of X's rows, whose span holds every refit's solution."""
    values, vectors = np.linalg.eigh(safe_sparse_dot(X, X.T, dense_output=True))
    kept = values >= 1e-10 * values[-1]
    to_axes = vectors[:, kept] / np.sqrt(values[kept] + 1e-300)
    pool = safe_sparse_dot(pool, X.T, dense_output=True) @ to_axes
    return to_axes * values[kept], pool, to_axes.T @ (X @ coef)
