"""Linear and kernel ridge regression, with exact leave-one-out scores."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from unsure_learn._typing import Array, Features, Floats
from unsure_learn.learners.member import Fitted
from unsure_learn.optimize.matrix import as_matrix, spread
from unsure_learn.optimize.multinomial import Linear
from unsure_learn.optimize.predictor import Gaussians, blocks
from unsure_learn.optimize.threads import Workers

#: Penalties, in units of the features' total variance.
PENALTIES = np.logspace(-2.5, 2.5, 11)
#: Their log-normal prior, in nats. With few rows, the held-out error hardly tells them apart.
UNUSUAL = ((np.log10(PENALTIES) + 0.5) / 0.6) ** 2 / 2
#: A direction's prior variance grows as this power of its variance in the data.
TILT = 0.25
#: The ridge penalty is chosen on about this many rows.
TUNING_ROWS = 4000
#: Limits of the ridges: the side of a Gram matrix, the values that one keeps, and the columns of a
#: landmark.
MAX_RANK, MAX_VALUES, MAX_COLUMNS = 1500, 64_000_000, 4096


def to_log_odds(shares: Floats, explained: Floats, ridge: float) -> Floats:
    """The matrix that turns least-squares fits, of covariance `explained`, into log-odds.

    It divides by the covariance that they leave, among classes with these shares.
    """
    values, axes = np.linalg.eigh(np.diag(shares) - np.outer(shares, shares) - explained)
    values = np.maximum(values, 0)
    return (axes / (values + ridge * values.mean() + 1e-4)) @ axes.T


class Ridge:
    """Weighted least squares on soft targets, turned into logits as in discriminant analysis.

    In the eigenbasis of the features, a fit at any penalty is two products, and the scores that
    leave one row out follow exactly from the leverages. Subclasses supply the basis.
    """

    def __init__(self, weights: Floats, workers: Workers) -> None:
        self._weights, self._workers = weights, workers
        self._shares = weights / weights.sum()

    def _diagonalise(self, gram: Floats) -> Floats:
        values, axes = np.linalg.eigh(gram)
        kept = values > max(1e-9 * values[-1], 1e-18)
        self._values = values[kept]
        return axes[:, kept]

    def _project(self, coordinates: Callable[[slice], Array], out: Array | None = None) -> None:
        """Store the centred rows in the eigenbasis, and their leverage at each penalty."""
        n_rows, values = len(self._weights), self._values
        prior = values**TILT
        penalties = PENALTIES * (values @ prior) / self._weights.sum()
        self._inverse = 1 / (values[:, None] + penalties / prior[:, None])
        self._rows = np.empty((n_rows, len(values)), np.float32) if out is None else out
        self._rows = self._rows[:, : len(values)]
        self._leverage = np.empty((n_rows, len(PENALTIES)), np.float32)

        def project(rows: slice) -> None:
            self._rows[rows] = block = coordinates(rows)
            leverage = np.square(block, out=block) @ self._inverse * self._weights[rows, None]
            self._leverage[rows] = np.minimum(leverage + self._shares[rows, None], 1 - 1e-5)

        self._workers.map(project, blocks(n_rows))

    def _linear(self, weights: Floats) -> Linear:
        """The model, over the subclass's features, with these weights in the eigenbasis."""
        raise NotImplementedError

    def _leave_out(self, rows: slice, choices: slice, products: Array, centred: Floats) -> Floats:
        """Held-out fits, rows x penalties x classes."""
        weights = (self._inverse[:, choices, None] * products[:, None]).astype(np.float32)
        own, leverage = centred[rows, None], self._leverage[rows, choices, None]
        fitted = self._rows[rows] @ weights.reshape(len(weights), leverage.shape[1] * own.shape[2])
        held_out = (fitted.reshape(len(own), -1, own.shape[2]) - leverage * own) / (1 - leverage)
        # The mean of the other rows leans away from a row's own target. That is no signal.
        shares = self._shares[rows, None, None]
        return held_out + own * (shares / np.maximum(1 - shares, 1e-5))

    def fit(self, targets: Floats, tie: float = 0.0) -> Fitted:
        """Fit at the likeliest penalty, given the held-out squared errors."""
        n_rows, n_classes = targets.shape
        mean = self._shares @ targets
        centred = targets - mean
        products = self._rows.T @ (centred * self._weights[:, None]).astype(np.float32)
        sample = slice(None, None, -(-n_rows // TUNING_ROWS))
        trials = self._leave_out(sample, slice(None), products, centred)
        misses = trials - centred[sample, None]
        errors = self._shares[sample] @ np.einsum("ipk,ipk->ip", misses, misses)
        best = int((len(trials) / 2 * np.log(errors + 1e-12) + UNUSUAL).argmin())
        if len(trials) == n_rows:
            held_out = trials[:, best]
        else:
            held_out = self._leave_out(slice(None), slice(best, best + 1), products, centred)[:, 0]

        mean = (mean * n_rows + 0.5) / (n_rows + 0.5 * n_classes)
        turn = to_log_odds(mean, (held_out.T * self._shares) @ held_out, 0.1)
        weights = (self._inverse[:, best, None] * products) @ turn
        return Fitted(held_out @ turn, lambda: self._linear(weights), float(errors[best]))


class LinearRidge(Ridge):
    """Ridge on the features themselves, through the smaller of their two Gram matrices."""

    def __init__(self, X: Features, weights: Floats, workers: Workers) -> None:
        super().__init__(weights, workers)
        self._X, self._mean = X, as_matrix(X).moments(self._shares)[0]
        self._wide, root = X.shape[1] > X.shape[0], np.sqrt(weights)[:, None]
        if self._wide:
            X = X.astype(np.float64, copy=False)
            gram = X @ X.T
            gram = gram.toarray() if sparse.issparse(gram) else gram
            gram -= self._shares @ gram
            gram -= (gram @ self._shares)[:, None]
            axes = self._diagonalise(gram * root * root.T)
            self._axes = axes * root / np.sqrt(self._values)
            self._project(lambda rows: axes[rows] * np.sqrt(self._values) / root[rows])
        else:
            gram = np.zeros((X.shape[1], X.shape[1]))
            for rows in blocks(X.shape[0]):
                block = self._centred(rows) * root[rows]
                gram += block.T @ block
            self._axes = self._diagonalise(gram)
            self._project(lambda rows: self._centred(rows) @ self._axes)

    def _centred(self, rows: slice) -> Floats:
        block = self._X[rows]
        return (block.toarray() if sparse.issparse(block) else block) - self._mean

    def _linear(self, weights: Floats) -> Linear:
        coef = self._axes @ weights
        if self._wide:
            coef = self._X.T @ coef - np.outer(self._mean, coef.sum(axis=0))
        return Linear(coef.T, -self._mean @ coef)


class KernelRidge(Ridge):
    """Ridge with a Gaussian kernel, in Nyström's approximation. Its model is over the landmarks."""

    def __init__(self, X: Features, weights: Floats, workers: Workers, n_landmarks: int) -> None:
        super().__init__(weights, workers)
        n_rows = X.shape[0]
        n_landmarks = min(n_landmarks, n_rows, max(32, MAX_VALUES // n_rows))
        self.chosen = np.linspace(0, n_rows - 1, n_landmarks).astype(np.intp)
        self.scale = (2 * spread(X)) ** -0.5
        landmarks = X[self.chosen]
        landmarks = landmarks.toarray() if sparse.issparse(landmarks) else landmarks
        kernel = Gaussians(landmarks, np.full(X.shape[1], self.scale))
        among = kernel(landmarks)
        values, axes = np.linalg.eigh(among)
        kept = values > 1e-7 * values[-1]
        whiten = axes[:, kept] / np.sqrt(values[kept])

        # Stored less a guess at their mean, which float32 then holds well enough.
        guess, stored = among.mean(axis=0), np.empty((n_rows, len(among)), np.float32)

        def moments(rows: slice) -> tuple[Floats, Floats]:
            block = kernel(X[rows])
            block -= guess
            stored[rows] = block
            mean = self._shares[rows] @ block
            block *= np.sqrt(weights[rows, None])
            return mean, block.T @ block

        mean, gram = np.zeros(len(among)), np.zeros_like(among)
        parts = blocks(n_rows)
        for batch in blocks(len(parts), 16):
            for part_mean, part_gram in workers.map(moments, parts[batch]):
                mean += part_mean
                gram += part_gram
        gram -= weights.sum() * np.outer(mean, mean)
        self._mean = guess + mean
        self._axes = whiten @ self._diagonalise(whiten.T @ gram @ whiten)
        axes, offset = self._axes.astype(np.float32), mean.astype(np.float32)
        self._project(lambda rows: (stored[rows] - offset) @ axes, stored)

    def _linear(self, weights: Floats) -> Linear:
        dual = self._axes @ weights
        return Linear(dual.T, -self._mean @ dual)


def ridges(X: Features, weights: Floats, workers: Workers, n_landmarks: int) -> list[Ridge]:
    """The linear and the kernel ridge, each unless X is too large for it or has no landmarks."""
    n_rows, rank = X.shape[0], min(X.shape)
    found: list[Ridge] = []
    if rank <= MAX_RANK and n_rows * rank <= MAX_VALUES:
        found.append(LinearRidge(X, weights, workers))
    if n_landmarks and X.shape[1] <= MAX_COLUMNS:
        found.append(KernelRidge(X, weights, workers, n_landmarks))
    return found
