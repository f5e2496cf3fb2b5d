"""LEUR's kernels beside their NumPy twins."""

import numpy as np
import pytest
from scipy.special import expit, log_expit, logsumexp
from sklearn.linear_model import LogisticRegression

from unsure_core._link import fit_link
from unsure_core._pairs import class_margins, log_sigmoids
from unsure_learn.optimize.matrix import as_matrix
from unsure_learn.optimize.problem import Losses, Problem


def twin(X, counts, x, loss, unsure_loss, alpha, gamma):
    z = X @ x[:-1] + x[-1]
    sure = {
        "log": lambda t: (np.logaddexp(0, -t), -expit(-t)),
        "hinge": lambda t: (np.maximum(0, 1 - t), -1.0 * (t < 1)),
    }[loss]
    unsure = {
        "squared": (z * z, 2 * z),
        "log": (-log_expit(z) - log_expit(-z), 2 * expit(z) - 1),
        "absolute": (np.abs(z), np.sign(z)),
    }[unsure_loss]
    value = counts[0] @ sure(-z)[0] + counts[1] @ sure(z)[0] + gamma * counts[2] @ unsure[0]
    slope = counts[1] * sure(z)[1] - counts[0] * sure(-z)[1] + gamma * counts[2] * unsure[1]
    gradient = np.append(X.T @ slope + alpha * x[:-1], slope.sum())
    return value + alpha / 2 * x[:-1] @ x[:-1], gradient


@pytest.mark.parametrize("loss", ["log", "hinge"])
@pytest.mark.parametrize("unsure_loss", ["squared", "log", "absolute"])
@pytest.mark.parametrize("size", [0.3, 300])
def test_value_and_gradient(store, loss, unsure_loss, size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(301, 13)).astype(np.float32).astype(np.float64)
    counts, x = rng.poisson(0.7, (3, 301)).astype(float), size * rng.normal(size=14)
    objective = Problem(as_matrix(store(X)), counts, Losses(loss, unsure_loss)).objective
    objective.configure(0.5, 0.7)
    gradient = np.empty(14)
    value, expected = twin(X, counts, x, loss, unsure_loss, 0.5, 0.7)
    assert objective.evaluate(x, gradient) == pytest.approx(value, rel=1e-12)
    np.testing.assert_allclose(gradient, expected, rtol=1e-10)


@pytest.mark.parametrize("losses", [("log", "log"), ("hinge", "absolute"), ("log", "squared")])
def test_curvature_is_the_change_of_slope(losses):
    rng = np.random.default_rng(1)
    counts, z = rng.random((3, 200)), 2 * rng.normal(size=200)
    objective = Problem(as_matrix(np.ones((200, 1))), counts, Losses(*losses)).objective
    objective.configure(1, 2, 0.5)
    change = objective.derivatives(z + 1e-6)[0] - objective.derivatives(z - 1e-6)[0]
    np.testing.assert_allclose(objective.derivatives(z)[1], change / 2e-6, atol=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
def test_link(intercept):
    rng = np.random.default_rng(2)
    t = rng.normal(size=77)
    y = 1.0 * (2 * t + 1 > rng.logistic(size=77))
    peer = LogisticRegression(C=2, fit_intercept=intercept, tol=1e-10).fit(t[:, None], y)
    base = y.mean() if intercept else 0.5
    gain = log_expit((2 * y - 1) * peer.decision_function(t[:, None])).sum()
    gain -= np.log(np.where(y, base, 1 - base)).sum() + peer.coef_.item() ** 2 / 4
    assert fit_link(t, 1 - y, y, intercept, 0.5) == pytest.approx((gain, peer.coef_.item()))


@pytest.mark.parametrize("k", [2, 3, 11])
@pytest.mark.parametrize("size", [1, 1000])
def test_class_margins(k, size):
    scores = size * np.random.default_rng(k).normal(size=(9, k * (k - 1) // 2))
    table = np.full((9, k, k), np.inf)
    first, second = np.triu_indices(k, 1)
    table[:, first, second], table[:, second, first] = -scores, scores
    np.testing.assert_array_equal(class_margins(scores, k, False), table.min(axis=2))
    np.testing.assert_allclose(class_margins(scores, k, True), -logsumexp(-table, axis=2))
    np.testing.assert_allclose(log_sigmoids(scores), log_expit(scores), atol=1e-300)
