"""The units in which rows are compared, and in which BALT and its baselines penalise weights."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from unsure_core._distances import distances
from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.optimize.matrix import as_matrix

#: Columns whose standard deviations are all within this factor are taken to share a unit.
SAME_UNIT = 10
#: The units are measured on at most this many rows.
SAMPLE = 3000


@dataclass(frozen=True, eq=False)
class Space:
    """The columns of X, scaled to a total variance of 1, and centred unless they are sparse."""

    X: Features
    centre: Floats
    factor: Floats

    @classmethod
    def of(cls, X: Features, order: Ints) -> "Space":
        """Measure the units on the first rows in `order`, whatever outliers they hold.

        Columns in different units are first divided by their ranges. Unlike a standard deviation,
        a range does not inflate a rare word or a corner pixel.
        """
        sample = _without_outliers(X[np.sort(order[:SAMPLE])].astype(np.float64))
        n = sample.shape[0]
        mean, squares = as_matrix(sample).moments(np.full(n, 1 / n))
        high, low, centre = sample.max(axis=0), sample.min(axis=0), mean
        if sparse.issparse(X):
            high, low, centre = high.toarray().ravel(), low.toarray().ravel(), np.zeros(X.shape[1])
        span = high - low
        # The range bounds the variance, whatever a large mean does to the subtraction.
        variance = np.clip(squares - mean**2, span**2 / (2 * n), span**2 / 4)
        varies = span > 1e-12 * np.abs(high)
        factor = np.ones(len(span))
        if varies.any():
            if variance[varies].max() > SAME_UNIT**2 * variance[varies].min():
                factor = 1 / np.where(varies, span, span.max())
            factor /= np.sqrt(variance[varies] @ factor[varies] ** 2)
        return cls(X, centre, factor)

    def __getitem__(self, rows: Ints) -> Features:
        if sparse.issparse(self.X):
            part = self.X[rows].astype(np.float64)
            part.data *= self.factor[part.indices]
            return part
        part = self.X[rows] - self.centre
        part *= self.factor
        return part

    def kernel(self, rows: Ints, others: Ints) -> Floats:
        """The Gaussian kernel e^(−δ²), whose width is the total variance."""
        if not (len(rows) and len(others)):
            return np.empty((len(rows), len(others)))
        delta = distances(as_matrix(self[rows]), as_matrix(self[others]))
        delta *= -delta
        return np.exp(delta, out=delta)


def _without_outliers(X: Features) -> Features:
    """Clip each column of X, in place, to the range of its middle 98%, widened by that range.

    A column that is nearly constant has no such range, and takes that of the widest column.
    """
    n, d = X.shape
    tail, common, dense = min(1 + n // 100, (n - 1) // 2), np.arange(d), X
    if sparse.issparse(X):
        common = np.flatnonzero(np.bincount(X.indices, minlength=d) > tail)
        dense = X[:, common].toarray()
    low, high = np.zeros((2, d))
    low[common], high[common] = np.sort(dense, axis=0)[[tail, -1 - tail]]
    width = np.where(high > low, high - low, (high - low).max() or np.inf)
    values, column = (X.data, X.indices) if sparse.issparse(X) else (X, slice(None))
    np.clip(values, (low - width)[column], (high + width)[column], out=values)
    return X
