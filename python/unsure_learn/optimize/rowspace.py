"""A ridge fit sees only inner products, so n wide rows can be rotated into n columns."""

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from unsure_learn._typing import Features, Floats
from unsure_learn.optimize.matrix import as_matrix


def saves_time(X: Features) -> bool:
    """Whether rotating X saves more than it costs."""
    n, d = X.shape
    return isinstance(X, np.ndarray) and 2 * n <= d and n <= 2000 and X.size > 10_000


def rotate(X: Features) -> Floats:
    """A triangular L with L Lᵀ = X Xᵀ, up to rounding."""
    if sparse.issparse(X):
        gram = (X.astype(np.float64) @ X.T).toarray()
    else:
        parts = (np.asarray(X[:, j : j + 4096], np.float64) for j in range(0, X.shape[1], 4096))
        gram = sum(part @ part.T for part in parts)
    if not np.isfinite(gram.trace()):
        raise FloatingPointError("the inner products are not finite")
    # Each row's jitter follows its own length, so that an outlier drowns no other row.
    lengths = gram.diagonal()
    shortest = lengths.min(where=lengths > 0, initial=lengths.max() or 1)
    gram.flat[:: len(gram) + 1] += 1e-14 * len(gram) * np.maximum(lengths, shortest)
    return np.linalg.cholesky(gram)


def restore(X: Features, L: Floats, x: Floats) -> Floats:
    """From weights on the columns of L, and an intercept, to those on the columns of X."""
    shares = solve_triangular(L, x[:-1], trans="T", lower=True, check_finite=False)
    return np.append(as_matrix(X).moments(shares)[0], x[-1])
