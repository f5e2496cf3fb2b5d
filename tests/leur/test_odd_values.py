"""Outliers, heavy tails and damaged sparse matrices."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_expit
from sklearn.linear_model import LogisticRegression

from unsure_learn import LEUR, LEURPC, CrowdClassifier, LEURNaive, Responses, Session, expand_unsure


def odd_features(kind, n, rng):
    """Four useful columns and four useless ones; the first n rows are for training."""
    X = rng.normal(size=(n + 2000, 8))
    if kind == "one cell":
        X[rng.integers(n), -1] = 999_999
    elif kind == "a code for missing":
        X[rng.random(len(X)) < 0.3, -1] = 999_999
    elif kind == "a large column":
        X[:, -1] *= 1e6
    elif kind == "Cauchy":
        X = rng.standard_cauchy(X.shape)
    return X


@pytest.mark.parametrize("model", [LEUR(), LEURNaive(), LEURPC()], ids=repr)
@pytest.mark.parametrize("kind", ["one cell", "a code for missing", "a large column", "Cauchy"])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_odd_values_cost_no_more_than_in_logistic_regression(model, kind, storage):
    losses, n = [], 600
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = odd_features(kind, n, rng)
        z = X[:, :4].sum(axis=1)
        code = np.where(np.abs(z) < 0.3, 2, z + 0.3 * rng.logistic(size=len(z)) > 0)[:n]
        y = Responses.from_codes(
            np.arange(n), np.arange(n) % 3, code, items=n, annotators=3, classes=np.arange(2)
        )
        peer = LogisticRegression(max_iter=1000).fit(X[:n][code < 2], code[code < 2])
        ours = model.fit(storage(X[:n]), y)
        losses.append(peer.score(X[n:], z[n:] > 0) - np.mean(ours.predict(X[n:]) == (z[n:] > 0)))
    assert np.mean(losses) < 0.02


def test_one_large_cell_among_many_classes(crowd):
    X, y = crowd(400, classes=4)
    odd = np.column_stack([X, np.random.default_rng(0).normal(size=400)])
    odd[7, -1] = 999_999
    assert LEUR().fit(odd, y).score(odd, y) > LEUR().fit(X, y).score(X, y) - 0.02


@pytest.mark.parametrize(("n", "d"), [(300, 5), (3000, 40), (25_000, 20)])
@pytest.mark.parametrize("size", [1e6, 1e9])
def test_a_far_out_row_on_the_right_side_does_not_stop_the_solver(n, d, size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    y = 2 * X[:, 0] + rng.logistic(size=n) > 0
    X[0, 0], y[0] = size, True
    # That row's loss is 0 at the optimum, which is therefore the optimum of the other rows.
    peer = LogisticRegression(tol=1e-10, solver="newton-cholesky").fit(X[1:], y[1:])
    ours, best = (
        (m.coef_**2).sum() / 2 - log_expit((2 * y - 1) * m.decision_function(X)).sum()
        for m in (LEUR(gamma=0, alpha=1).fit(X, y), peer)
    )
    assert ours == pytest.approx(best, rel=1e-6)


DAMAGE = [
    *[(form, "indices", 1, value) for form in ("csr", "csc", "bsr") for value in (10**9, 6, -1)],
    *[(form, "indptr", 2, value) for form in ("csr", "csc") for value in (10**9, -5)],
    ("csr", "indptr", -1, 0),
    ("csr", "indptr", -1, 10**6),
    ("coo", "row", 0, 10**9),
    ("coo", "col", 0, -1),
]


@pytest.mark.parametrize(("form", "name", "place", "value"), DAMAGE)
def test_a_damaged_sparse_matrix_is_refused(form, name, place, value):
    good, y = np.eye(6), [0, 1] * 3
    X = sparse.csr_array(good).asformat(form)
    getattr(X, name)[place] = value
    for call in (
        lambda: LEUR().fit(X, y),
        lambda: LEUR(alpha=1).fit(good, y).predict(X),
        lambda: CrowdClassifier().fit(X, y),
        lambda: expand_unsure(X, y),
        lambda: Session(X, ["a", "b"]),
    ):
        with pytest.raises(ValueError, match="index is out of range"):
            call()


@pytest.mark.parametrize("name", ["data", "indices", "indptr"])
def test_a_sparse_matrix_of_strided_arrays(crowd, name):
    X, y = crowd()
    strided = sparse.csr_array(X)
    strided.indices, strided.indptr = strided.indices.astype(int), strided.indptr.astype(int)
    setattr(strided, name, getattr(strided, name).repeat(2)[::2])
    model = LEUR(gamma=1, alpha=1)
    expected = model.fit(X, y).decision_function(X)
    np.testing.assert_allclose(
        model.fit(strided, y).decision_function(strided), expected, atol=1e-6
    )


def test_one_long_sparse_row():
    rng = np.random.default_rng(0)
    X = sparse.random(1500, 800, 0.02, "csr", random_state=rng) / 3
    y = X @ rng.normal(size=800) + 0.3 * rng.logistic(size=1500) > 0
    X.data[: X.indptr[1]] *= 100
    peer = LogisticRegression(tol=1e-10, solver="newton-cholesky").fit(X, y)
    np.testing.assert_allclose(LEUR(gamma=0, alpha=1).fit(X, y).coef_, peer.coef_, atol=5e-3)
