"""The 16-bit copy of X beside the exact matrix."""

import numpy as np
import pytest

from unsure_learn.optimize.matrix import quantize


def decoded(matrix):
    columns = np.empty((matrix.n_columns, matrix.n_rows, 1))
    for column, unit in zip(columns, np.eye(matrix.n_columns), strict=True):
        matrix.scores(unit[:, None], column, 0, matrix.n_rows)
    return columns[..., 0].T


@pytest.mark.parametrize("shape", [(1, 1), (3, 31), (301, 33), (130, 700), (2, 4096)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_products_are_those_of_rows_within_one_unit_of_the_exact_ones(shape, dtype):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=shape) * rng.lognormal(0, 5, (shape[0], 1))).astype(dtype)
    matrix, sizes = quantize(X), np.abs(X).max(axis=1)
    rows, weights = decoded(matrix), rng.random(len(X)) / sizes
    assert (np.abs(rows - X).max(axis=1) <= sizes / 32_000).all()
    sums, squares = matrix.moments(weights)
    np.testing.assert_allclose(sums, weights @ rows, atol=1e-5)
    np.testing.assert_allclose(squares, weights @ rows**2, rtol=1e-5)
    np.testing.assert_allclose(matrix.squared_norms(), (X**2).sum(axis=1), rtol=1e-5)


def test_the_error_has_mean_zero_and_the_stated_variance():
    X = np.random.default_rng(0).normal(size=(20_000, 40))
    X[:, [3, 35]] = 2e-5  # a third of a unit, which plain rounding would turn into 0
    matrix = quantize(X)
    errors = decoded(matrix) - X
    assert np.abs(errors.mean(axis=0)).max() < 2e-6
    assert errors.var() == pytest.approx(matrix.noise, rel=0.1)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_value_out_of_range_shows_in_the_noise(value):
    X = np.ones((5, 40))
    X[3, 37] = value
    assert not np.isfinite(quantize(X).noise)
