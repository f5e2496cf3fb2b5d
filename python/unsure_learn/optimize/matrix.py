"""From whatever users pass as X to a matrix that the kernels can read."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from unsure_core._matrix import Dense, Matrix
from unsure_core._quantized import MAX_COLUMNS, Quantized
from unsure_core._sparse import Sparse
from unsure_learn._typing import Array, Features, Floats, Ints
from unsure_learn.optimize.threads import SERIAL, Workers, chunks

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_FEATURIZER = "For gaps, categories and texts, put unsure_learn.features.Featurizer in a Pipeline."
_CHECKS = {"accept_sparse": "csr", "dtype": _FLOATS, "ensure_all_finite": False}


def _validation() -> Any:
    # Imported late, since `unsure-learn predict` does without scikit-learn's second of start-up.
    return import_module("sklearn.utils.validation")


def check_features(
    X: Features,
    estimator: Any = None,
    *,
    reset: bool = True,
    finite: bool = True,
    blocked: bool = False,
) -> Features:
    """X as a contiguous array or canonical CSR matrix of floats, copied only if it must be.

    With an estimator, record (`reset`) or check its columns, as scikit-learn does. `finite=False`
    saves a pass over X, for callers that will notice NaN anyway and then call `check_finite`.
    With `blocked`, a Dask array stays one, in blocks of whole rows; otherwise it is loaded.
    """
    if is_blocked(X):
        if blocked and X.ndim == 2:
            X = (X.compute_chunk_sizes() if np.isnan(X.size) else X).rechunk({1: -1})
            check_features(np.zeros((min(1, len(X)), X.shape[1]), X.dtype), estimator, reset=reset)
            return X if X.dtype in _FLOATS else X.astype(np.float64)
        X = X.compute()
    if not isinstance(X, np.ndarray) and sparse.issparse(X) and X.ndim == 2:
        X = check_sparse(X)
    # scikit-learn's validation takes longer than a whole small fit, so plain arrays skip it.
    plain = type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and X.size and X.dtype in _FLOATS
    if estimator is None:
        X = X if plain else _validation().check_array(X, input_name="X", **_CHECKS)
    elif plain and reset and not hasattr(estimator, "feature_names_in_"):
        estimator.n_features_in_ = X.shape[1]
    elif (
        not plain
        or hasattr(estimator, "feature_names_in_")
        or estimator.n_features_in_ != X.shape[1]
    ):
        try:
            X = _validation().validate_data(estimator, X, reset=reset, **_CHECKS)
        except (TypeError, ValueError) as error:
            if not hasattr(X, "columns") or "feature" in str(error):
                raise
            raise ValueError(f"X must hold only numbers ({error}). {_FEATURIZER}") from None

    if isinstance(X, np.ndarray):
        if not (X.flags.forc and X.flags.aligned):
            X = X.copy()
    elif not (X.has_canonical_format and X.data.flags.forc and X.indices.flags.forc):
        X = X.copy()
        X.sum_duplicates()
    if finite:
        check_finite(X)
    return X


def check_sparse(X: Features) -> Features:
    """A sparse matrix as CSR, or a ValueError if its indices point outside it.

    SciPy accepts such indices, and then its own conversions write out of bounds, as would ours.
    """

    def within(indices: Array, size: int) -> bool:
        # Read as unsigned, a negative index is a large one.
        return not len(indices) or indices.view(f"u{indices.itemsize}").max() < size

    if X.format == "coo":
        valid = len(X.row) == len(X.col) == len(X.data)
        valid = valid and within(X.row, X.shape[0]) and within(X.col, X.shape[1])
    elif X.format in ("csr", "csc", "bsr"):
        lines, length = X.shape[::-1] if X.format == "csc" else X.shape
        height, width = X.blocksize if X.format == "bsr" else (1, 1)
        ends = X.indptr
        valid = len(ends) == lines // height + 1 and ends[0] == 0 and (ends[:-1] <= ends[1:]).all()
        valid = valid and ends[-1] <= len(X.indices) == len(X.data)
        valid = valid and within(X.indices[: ends[-1]], length // width)
    else:
        return check_sparse(X.tocsr())
    if not valid:
        raise ValueError(
            f"X is a damaged {X.format.upper()} matrix: an index is out of range for its shape "
            f"{X.shape}, or its index arrays do not match its data."
        )
    return X.tocsr()


def check_finite(X: Features) -> None:
    """Raise a ValueError that names NaN or infinity if X holds either."""
    if is_blocked(X):
        if np.isfinite(X).all().compute():
            return
        X = np.array([np.nan if np.isnan(X).any().compute() else np.inf])
    values = X.data if sparse.issparse(X) else X
    with np.errstate(all="ignore"):
        if np.isfinite(values.sum()) or np.isfinite(values).all():
            return
    if np.isnan(values).any():
        raise ValueError(f"Input X contains NaN. {_FEATURIZER}")
    raise ValueError("Input X contains infinity.")


def is_blocked(X: Features) -> bool:
    """Whether X is a Dask array."""
    return hasattr(X, "map_blocks")


def by_blocks(function: Callable[[Features], Array], X: Features) -> Features:
    """A lazy Dask array of the results for each block of rows."""
    empty = function(np.zeros((1, X.shape[1])))[:0]
    shape = {"drop_axis": 1} if empty.ndim == 1 else {"chunks": (X.chunks[0], empty.shape[1])}
    return X.map_blocks(lambda rows: function(rows) if len(rows) else empty, meta=empty, **shape)


def take_rows(X: Features, rows: Ints) -> Features:
    """A copy in memory of some rows."""
    return check_features(X[rows], finite=False)


def as_matrix(X: Features) -> Matrix:
    """The kernels' view of checked features; its `array` is X again."""
    return Sparse(X) if sparse.issparse(X) else Dense(X)


def rows_in_memory(X: Features) -> bool:
    """Whether X is an array of contiguous rows, and no memory map."""
    return type(X) is np.ndarray and X.flags.c_contiguous


def worth_quantizing(X: Array) -> bool:
    """Whether a 16-bit copy of X repays its making, and takes about 500 MB at most."""
    return 1e5 <= X.size <= 2.5e8 and 20 <= X.shape[1] <= MAX_COLUMNS and rows_in_memory(X)


def quantize(X: Array, workers: Workers = SERIAL) -> Quantized:
    """The kernels' view of a 16-bit copy of contiguous rows."""
    return Quantized(X, chunks(len(X), X.size), workers.map)


def linear_scores(
    X: Features, coef: Floats, intercept: Floats, workers: Workers = SERIAL
) -> Floats:
    """X @ coef.T + intercept, in float64 and with no copy of X, which must be finite."""
    matrix, weights = as_matrix(X), np.ascontiguousarray(coef.T)
    scores = np.empty((matrix.n_rows, len(coef)))
    workers.map(
        lambda rows: matrix.scores(weights, scores, *rows),
        chunks(matrix.n_rows, matrix.size * len(coef)),
    )
    if not np.isfinite(scores[:, 0]).all():
        check_finite(X)
    scores += intercept
    return scores


def spread(X: Features, weights: Floats | None = None) -> float:
    """The rows' mean squared distance from their centre: the unit in which penalties are chosen."""
    weights = np.ones(X.shape[0]) if weights is None else weights
    sums, squares = as_matrix(X).moments(weights / weights.sum())
    total = float((squares - sums**2).sum())
    return total if total > 1e-13 * squares.sum() else float(squares.sum()) or 1.0


def typical_spread(X: Features) -> float:
    """`spread` as it would be if no value or column were far larger than most. 0 if unknown.

    It is estimated from the differences between a few hundred pairs of rows.
    """
    rows = np.random.default_rng(0).permutation(X.shape[0])[:256]
    differences = X[rows].astype(np.float64) - X[np.roll(rows, 1)]
    sizes = np.abs(differences.data if sparse.issparse(X) else differences[differences != 0])
    return float(np.sum(winsorize(sizes, 0.4, 15) ** 2) / (2 * len(rows)))


def winsorize(values: Floats, quantile: float, factor: float) -> Floats:
    """The values, clipped to `factor` times that quantile of their sizes, unless it is 0."""
    sizes, rank = np.abs(values), int(quantile * len(values))
    limit = factor * np.partition(sizes, rank)[rank] if len(values) else 0
    return values.clip(-limit, limit) if limit else values
