"""Which rows of features are equal."""

import numpy as np
from pandas.util import hash_array
from scipy import sparse

from unsure_learn._typing import Array, Features
from unsure_learn.optimize.predictor import blocks


def row_keys(X: Features) -> Array:
    """A 64-bit hash of each row, which is the same in any storage and in any company."""
    step = max(1, 100_000 * X.shape[0] // max(X.size, 1))  # blocks that stay in the cache
    return np.concatenate([_keys(X[rows]) for rows in blocks(X.shape[0], step)])


def _keys(X: Features) -> Array:
    values = X.data if sparse.issparse(X) else X.ravel()
    # Adding 0 turns -0 into 0, whose hash is 0, so that the zeros of a sparse row may be left out.
    cells = hash_array(values.astype(np.float64) + 0.0)
    columns = X.indices if sparse.issparse(X) else np.arange(X.shape[1])
    factors = hash_array(columns.astype(np.uint64) + np.uint64(1)) | np.uint64(1)
    if sparse.issparse(X):
        return np.diff(np.append(np.uint64(0), np.cumsum(cells * factors))[X.indptr])
    return cells.reshape(X.shape) @ factors
