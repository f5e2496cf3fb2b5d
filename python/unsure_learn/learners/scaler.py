"""The columns as the learner's members see them: transformed, centred, clipped and scaled."""

import numpy as np
from scipy import sparse

from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.optimize.matrix import as_matrix
from unsure_learn.optimize.multinomial import Linear
from unsure_learn.optimize.predictor import bend, blocks

#: A copy with more values than this is float32.
LARGE = 250_000
#: A column is skewed if one of its tails is this many times as long as the other.
SKEW = 2.0
#: A column is heavy-tailed if both tails are this many interquartile ranges long; 1.5 is normal.
HEAVY = 3.0
#: A value is wild beyond this many times the range of the middle 94% of its column.
FENCE = 1.5
#: The columns' form is chosen on this many rows.
TRIAL_ROWS = 1000


def _quantiles(sample: Floats, *shares: float) -> Floats:
    places = (len(sample) * np.array(shares)).astype(np.intp)
    return np.sort(sample, axis=0)[places].astype(np.float64)


class Scaler:
    """A working copy `X` of some rows: (bend(source[rows], bends)[:, kept] − centre) · scale.

    Sparse rows lose their empty columns, which hashed text is full of. Dense ones are centred.
    The columns keep their relative sizes, which suits embeddings, or are made `standard`, which
    suits mixed units. Their `variances` are those before scaling, and 0 for a constant column.
    """

    def __init__(
        self, source: Features, rows: Ints, standard: bool = False, bends: Floats | None = None
    ) -> None:
        self.bends = np.empty((0, source.shape[1])) if bends is None else bends
        if sparse.issparse(source):
            X = source[rows]
            self.kept = np.union1d(X.indices, [0])  # at least one
            self.X, self.centre = X[:, self.kept].astype(np.float64), np.zeros(len(self.kept))
        else:
            self.kept = np.arange(source.shape[1])
            self._copy_dense(source, rows)
        sums, squares = as_matrix(self.X).moments(np.full(len(rows), 1 / len(rows)))
        varies = squares - sums**2 > 1e-12 * squares
        self.variances = (squares - sums**2) * varies
        units = self.variances if standard else np.ones(len(sums))
        if standard and sparse.issparse(source):
            # By the size of the values: a variance would inflate rare words and ubiquitous ones.
            units = squares / np.bincount(self.X.indices, minlength=len(sums)).clip(1)
        units = np.where(varies, units, 1)
        self.scale = varies / np.sqrt(units * (np.sum(self.variances / units) or 1))
        if sparse.issparse(source):
            self.X.data *= self.scale[self.X.indices]
        else:
            self.X *= self.scale

    def transform(self, X: Features) -> Features:
        """Other rows in the same form."""
        if sparse.issparse(X):
            return sparse.csr_array(X[:, self.kept]) @ sparse.diags_array(self.scale)
        return self._centred(X) * self.scale

    def unscaled_rows(self, rows: Ints, n_columns: int) -> Floats:
        """Some rows of the working copy, over the (bent) columns of the source."""
        part, restored = self.X[rows], np.zeros((len(rows), n_columns))
        part = part.toarray() if sparse.issparse(part) else part
        restored[:, self.kept] = part / np.where(self.scale > 0, self.scale, 1) + self.centre
        return restored

    def unscale(self, model: Linear, n_columns: int) -> Linear:
        """A model of the working copy, over the (bent) columns of the source."""
        coef = np.zeros((len(model.coef), n_columns))
        coef[:, self.kept] = model.coef * self.scale
        return Linear(coef, model.intercept - coef[:, self.kept] @ self.centre)

    @property
    def uneven(self) -> bool:
        """Whether the columns differ enough in spread for standardising them to be worth a try."""
        variances = self.variances[self.variances > 0]
        return bool(len(variances) and variances.max() > 4 * variances.min())

    def _centred(self, X: Floats) -> Floats:
        """A row with a wild value, such as 999999 for "missing", is pulled in towards the centre.

        It then cannot set the scale of its column, and stays on its side of a linear boundary.
        """
        X = bend(X, self.bends)
        X -= self.centre
        excess = (abs(X) / self._fence).max(axis=1)
        X[excess > 1] /= excess[excess > 1, None]
        return X

    def _copy_dense(self, source: Floats, rows: Ints) -> None:
        sample = bend(source[rows[:: -(-len(rows) // 255)]], self.bends)
        low, lower, self.centre, upper, high = _quantiles(sample, 0.03, 0.25, 0.5, 0.75, 0.97)
        self._fence = np.where(upper > lower, FENCE * (high - low), np.inf)
        shape = len(rows), source.shape[1]
        self.X = np.empty(shape, np.float32 if np.prod(shape) > LARGE else np.float64)
        for part in blocks(len(rows)):
            self.X[part] = self._centred(source[rows[part]])


def find_bends(X: Features, rows: Ints) -> Floats | None:
    """The `bend` that shortens each column's long tails, if X is dense and any column has them.

    A skewed column gets the logarithm that would make its tails equally long.
    """
    if sparse.issparse(X):
        return None
    sample = X[rows[:: -(-len(rows) // TRIAL_ROWS)]]
    lowest, low, lower, middle, upper, high, highest = _quantiles(
        sample, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98
    )
    left, right = middle - low, high - middle
    short = np.minimum(left, right)
    skewed = (short > 0) & (np.maximum(left, right) > SKEW * short)
    heavy = (upper > lower) & (
        np.minimum(highest - middle, middle - lowest) > HEAVY * (upper - lower)
    )
    if not (skewed | heavy).any():
        return None
    gap = np.where(skewed, right - left, 1)
    logarithm = np.stack([middle - left * right / gap, short**2 / abs(gap)]) * skewed
    return np.where(heavy, [middle, upper - lower], logarithm)
