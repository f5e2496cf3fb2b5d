"""Each estimator against cvxpy's optimum of the paper's objective."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from unsure_learn import LEUR, LEURPC, LEURNaive, expand_unsure

pairs = pytest.mark.parametrize(
    ("loss", "unsure_loss"),
    list(itertools.product(["log", "hinge"], ["squared", "log", "absolute"])),
)
pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def data_loss(model, f, code):
    margin, unsure = cp.multiply(2 * code[code < 2] - 1, f[code < 2]), f[code == 2]
    sure = cp.logistic(-margin) if model.loss == "log" else cp.pos(1 - margin)
    doubt = {
        "squared": cp.square(unsure),
        "log": cp.logistic(unsure) + cp.logistic(-unsure),
        "absolute": cp.abs(unsure),
    }[model.unsure_loss]
    return cp.sum(sure) + model.gamma * cp.sum(doubt)


def gap(model, X, y):
    """The fitted model's objective over cvxpy's, less 1."""
    rows = np.column_stack([X, np.full(len(X), model.fit_intercept)])[y.row]
    shared = cp.Variable(rows.shape[1])
    fitted = [(shared, np.append(model.coef_, model.intercept_))]
    penalty = model.alpha * cp.sum_squares(shared[:-1])
    f = rows @ shared
    if type(model) is not LEUR:
        own = cp.Variable((len(y.annotators), rows.shape[1]))
        fitted.append((own, np.hstack([model.personal_coef_[:, 0], model.personal_intercept_])))
        f = cp.sum(cp.multiply(rows, own[y.annotator]), axis=1)
        if type(model) is LEURNaive:
            penalty = model.alpha * cp.sum_squares(own) + 0 * cp.sum(shared)
        else:
            etas = model.annotator_weights_
            penalty += sum(eta * cp.sum_squares(own[j] - shared) for j, eta in enumerate(etas))
    objective = data_loss(model, f, y.code) + penalty / 2
    best = cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
    for variable, value in fitted:
        variable.value = value
    return objective.value / best - 1


def tolerance(model):
    return 1e-4 if model.loss == "hinge" or model.unsure_loss == "absolute" else 1e-6


def shaped(crowd, shape, **options):
    n, d = {"wide": (30, 60), "sparse": (40, 100)}.get(shape, (80, 6))
    X, y = crowd(n, d, **options)
    if shape == "scaled":
        X = (X + 1) * np.logspace(-2, 2, d)
    if shape.endswith("sparse"):
        X[np.abs(X) < (1.6 if shape == "sparse" else 0.5)] = 0
    return X, y, sparse.csr_array(X) if shape.endswith("sparse") else X


@pairs
@pytest.mark.parametrize("shape", ["tall", "wide", "scaled", "sparse", "tall-sparse"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_leur(crowd, loss, unsure_loss, shape, fit_intercept):
    X, y, given = shaped(crowd, shape, annotators=2, share=0.6)
    model = LEUR(loss, unsure_loss, 0.7, 0.5, fit_intercept).fit(given, y)
    assert gap(model, X, y) < tolerance(model)


@pairs
@pytest.mark.parametrize("shape", ["tall", "wide", "scaled", "sparse", "tall-sparse"])
@pytest.mark.parametrize("model", [LEURNaive(), LEURPC(eta=3.0)], ids=["naive", "pc"])
def test_personal(crowd, loss, unsure_loss, shape, model):
    X, y, given = shaped(crowd, shape, annotators=4, share=0.4, seed=1)
    model.set_params(loss=loss, unsure_loss=unsure_loss, gamma=0.7, alpha=0.5).fit(given, y)
    assert gap(model, X, y) < tolerance(model)


@pytest.mark.parametrize("model", [LEURNaive(), LEURPC(eta=3.0)], ids=["naive", "pc"])
@pytest.mark.parametrize("shape", ["tall", "sparse"])
def test_personal_without_intercept(crowd, model, shape):
    X, y, given = shaped(crowd, shape, annotators=4, share=0.4)
    model.set_params(gamma=1, alpha=1, fit_intercept=False).fit(given, y)
    assert gap(model, X, y) < 1e-6
    assert not model.personal_intercept_.any()


@pytest.mark.parametrize("model", [LEUR(), LEURPC(eta=3.0)], ids=["leur", "pc"])
@pytest.mark.parametrize("loss", ["log", "hinge"])
def test_each_storage(crowd, store, model, loss):
    X, y = crowd(annotators=3, share=0.5)
    X = X.astype(np.float32).astype(np.float64)
    model.set_params(loss=loss, gamma=1, alpha=1).fit(store(X), y)
    assert gap(model, X, y) < tolerance(model)


@pytest.mark.parametrize("loss", ["log", "hinge"])
def test_wide_rows_that_are_rotated(crowd, store, loss):
    X, y = crowd(30, 400)
    X = np.vstack([X[:28], X[:2]]).astype(np.float32).astype(np.float64)
    model = LEUR(loss, gamma=1, alpha=20).fit(store(X), y)
    assert gap(model, X, y) < tolerance(model)


@pytest.mark.parametrize("unsure_loss", ["squared", "absolute"])
def test_hinge_that_ends_on_the_rows_near_it(crowd, unsure_loss):
    X, y = crowd(3000, 20, annotators=2, share=0.5)
    model = LEUR("hinge", unsure_loss, gamma=0.1, alpha=1).fit(X, y)
    assert gap(model, X, y) < 1e-4


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_sparse_text_by_coordinate_descent(crowd, fit_intercept):
    X, y = crowd(600, 2000)
    X = sparse.csr_array(X * (np.abs(X) > 2.6) / 10)
    peer = LogisticRegression(C=100, tol=1e-10, fit_intercept=fit_intercept, max_iter=1000)
    rows, labels, weight = expand_unsure(X, y, 0.5)
    values = [
        weight @ np.logaddexp(0, (1 - 2 * labels) * m.decision_function(rows))
        + (m.coef_**2).sum() / 200
        for m in (
            LEUR(gamma=0.5, alpha=0.01, fit_intercept=fit_intercept).fit(X, y),
            peer.fit(rows, labels, weight),
        )
    ]
    assert values[0] == pytest.approx(values[1], rel=1e-6)


def test_tall_problem_that_starts_from_a_sample(crowd):
    X, y = crowd(30_000, 8)
    X[:, 1] += 3 * X[:, 0]
    peer = LogisticRegression(C=0.5, tol=1e-10, solver="newton-cholesky")
    peer.fit(*expand_unsure(X, y, 0.3))
    model = LEUR(gamma=0.3, alpha=2).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), peer.decision_function(X), atol=0.02)


def log_objective(model, X, y):
    rows, labels, weight = expand_unsure(X, y, 0.5)
    z = rows @ model.coef_[0].astype(float) + model.intercept_
    return weight @ np.logaddexp(0, (1 - 2 * labels) * z) + (model.coef_**2).sum() / 2


RESHAPE = {
    "plain": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "far from 0": lambda X: X + 30,
    "some tiny columns": lambda X: X * np.where(np.arange(X.shape[1]) % 2, 1, 1e-5),
    "one large column": lambda X: X * np.append(3000, np.ones(X.shape[1] - 1)),
    "nearly equal columns": lambda X: X[:, :1] * 10 + X / 100,
    "binary": lambda X: 1.0 * (X > 1),
    "sparse": lambda X: sparse.csr_array(X * (X > -0.5) / 5),
}


@pytest.mark.parametrize("kind", RESHAPE)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_problems_large_enough_for_the_16_bit_copy(crowd, kind, fit_intercept):
    X, y = crowd(3000, 70)
    X = RESHAPE[kind](X)
    peer = LogisticRegression(tol=1e-10, solver="newton-cholesky", fit_intercept=fit_intercept)
    peer.fit(*expand_unsure(X.astype(float), y, 0.5))
    model = LEUR(gamma=0.5, alpha=1, fit_intercept=fit_intercept).fit(X, y)
    assert log_objective(model, X, y) == pytest.approx(log_objective(peer, X, y), rel=1e-6)


@pytest.mark.parametrize("unsure_loss", ["squared", "log", "absolute"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_hinge_on_rows_of_unit_length(crowd, unsure_loss, fit_intercept):
    X, y = crowd(400, 20)
    X = normalize(X + 0.5)
    model = LEUR("hinge", unsure_loss, 0.7, 1, fit_intercept).fit(X, y)
    assert gap(model, X, y) < 1e-4
