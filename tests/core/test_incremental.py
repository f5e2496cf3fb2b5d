import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from unsure_core._incremental import Regression, TrialFits, invert
from unsure_learn.optimize.matrix import as_matrix


def risk(X, y, pool):
    fit = LogisticRegression(C=0.5, tol=1e-10, solver="newton-cg").fit(X[y >= 0], y[y >= 0])
    return (1 - fit.predict_proba(pool).max(axis=1)).sum()


def problem(d, store=np.asarray):
    rng = np.random.default_rng(d)
    y = rng.integers(4, size=400)
    X = rng.integers(-2, 3, (400, d)) + rng.integers(-1, 2, (4, d))[y] * (np.arange(d) < 6) * 1.0
    X, pool, y = X[:150], X[150:], np.r_[-1, y[1:150]]
    targets, penalty = y[:, None] == np.arange(4), np.r_[np.full(d, 2.0), 1e-8]
    start = np.zeros((d + 1, 4))
    return (
        X,
        y,
        pool,
        TrialFits(as_matrix(store(X)), targets, as_matrix(store(pool)), start, penalty),
    )


@pytest.mark.parametrize("d", [6, 140])
def test_risks_match_full_refits(store, d):
    X, y, pool, refits = problem(d, store)
    before = risk(X, y, pool)
    assert_allclose(refits.risk, before, atol=1e-3)
    for row, label in [(0, 1), (5, -1), (7, (y[7] + 1) % 4)]:
        changed = np.where(np.arange(150) == row, label, y)
        gain = refits.risk - refits.risk_after(row, label, 1e-6)
        assert_allclose(gain, before - risk(X, changed, pool), rtol=0.005, atol=1e-3)


def test_a_refit_leaves_nothing_behind():
    refits = problem(6)[3]
    first = refits.risk_after(0, 2, 1e-4)
    refits.risk_after(3, -1, 1e-4)
    assert refits.risk_after(0, 2, 1e-4) == first


@pytest.mark.parametrize(("row", "label"), [(150, 0), (-1, 0), (0, 4), (0, -2)])
def test_a_row_or_label_out_of_range_is_refused(row, label):
    with pytest.raises(ValueError, match="no such"):
        problem(6)[3].risk_after(row, label, 1e-4)


def test_regression_matches_scikit_learn(store):
    X, y, *_ = problem(6)
    X, y, weights = X[1:], y[1:], np.linspace(0.1, 2, 149)
    targets, penalty = np.eye(4)[y] * weights[:, None], np.r_[np.full(6, 2.0), 1e-8]
    theta = Regression(as_matrix(store(X)), targets, penalty).fit(np.zeros((7, 4)), 1e-10)
    expected = LogisticRegression(C=0.5, tol=1e-10).fit(X, y, weights)
    assert_allclose(theta[:-1], expected.coef_.T, atol=1e-4)


def test_invert():
    root = np.random.default_rng(0).normal(size=(7, 9))
    assert_allclose(invert(root @ root.T), np.linalg.inv(root @ root.T))
