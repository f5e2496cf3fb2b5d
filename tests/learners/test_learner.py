"""The learner, through CrowdClassifier: unanswered rows, odd values and large pools."""

import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from unsure_learn import CrowdClassifier
from unsure_learn.learners.scaler import Scaler
from unsure_learn.optimize.multinomial import Linear


def only(rows, truth):
    y = np.full(len(truth), np.nan)
    y[rows] = truth[rows]
    return y


def three_of_each(truth):
    return np.concatenate([np.flatnonzero(truth == k)[:3] for k in np.unique(truth)])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_unanswered_rows_help_three_labels_a_class(store):
    X, digit = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(X))
    X, digit = store(X[order]), digit[order]
    rows, test = three_of_each(digit[:1200]), (X[1200:], digit[1200:])
    alone = CrowdClassifier().fit(X[rows], digit[rows]).score(*test)
    assert CrowdClassifier().fit(X[:1200], only(rows, digit[:1200])).score(*test) > alone + 0.07


def test_unanswered_rows_do_not_spoil_a_class_shaped_like_a_ball():
    X = np.random.default_rng(0).normal(size=(2000, 3))
    truth = ((X**2).sum(axis=1) > 2.4) * 1
    alone = CrowdClassifier().fit(X[:150], truth[:150]).score(X, truth)
    assert CrowdClassifier().fit(X, only(range(150), truth)).score(X, truth) > alone - 0.01 > 0.88


def test_unanswered_rows_do_not_inflate_a_rare_class():
    rng = np.random.default_rng(0)
    truth = (rng.random(3000) < 0.04) * 1
    X = rng.normal(size=(3000, 10)) + truth[:, None]
    peer = LogisticRegression().fit(X[:150], truth[:150]).score(X, truth)
    assert CrowdClassifier().fit(X, only(range(150), truth)).score(X, truth) > peer - 0.01


def test_a_wild_value_in_an_unanswered_row_does_no_harm():
    X, digit = load_digits(return_X_y=True)
    y = only(three_of_each(digit), digit)
    clean = CrowdClassifier().fit(X, y).score(X, digit)
    X[1000, 20] = X[1001, 0] = 999_999
    assert CrowdClassifier().fit(X, y).score(X, digit) > clean - 0.02


@pytest.mark.parametrize("classes", ["linear", "shifted"])
@pytest.mark.parametrize("k", [2, 4])
def test_cauchy_features(classes, k):
    rng = np.random.default_rng(k)
    X, weights = rng.standard_cauchy((3000, 10)), rng.normal(size=(k, 10))
    truth = (X @ weights.T).argmax(axis=1)
    if classes == "shifted":
        truth = rng.integers(k, size=3000)
        X += weights[truth]
    ours, peer = (
        model.fit(X[:600], truth[:600]).score(X[600:], truth[600:])
        for model in (CrowdClassifier(), LogisticRegression(max_iter=2000))
    )
    assert ours > peer - 0.02


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("standard", [False, True])
def test_a_model_of_the_scaled_rows_scores_the_given_ones_alike(store, standard):
    rng = np.random.default_rng(0)
    X = store(rng.random((50, 4)) * [1, 0, 100, 0.01])
    scaler = Scaler(X, np.arange(50), standard)
    model = Linear(rng.normal(size=(3, len(scaler.kept))), rng.normal(size=3))
    np.testing.assert_allclose(scaler.unscale(model, 4).scores(X), model.scores(scaler.X))
    np.testing.assert_allclose(model.scores(scaler.transform(X)), model.scores(scaler.X))


def test_labels_cover_every_row(crowd_pool):
    X, y = crowd_pool
    model = CrowdClassifier().fit(X, y)
    assert model.labels_.columns.tolist() == ["item", "label", "confidence", "answers"]
    assert model.labels_["answers"].tolist() == [1] * 100 + [0] * 2900
    np.testing.assert_array_equal(model.labels_proba_[:100], model.consensus_proba_)
    np.testing.assert_allclose(model.labels_proba_[100:], model.predict_proba(X[100:]))
    assert CrowdClassifier().fit(None, y).labels_["label"][100:].isna().all()


@pytest.fixture
def crowd_pool():
    X = np.random.default_rng(0).normal(size=(3000, 5))
    return X, only(range(100), X[:, 0] > X[:, 1])


def test_a_dask_array_or_a_memory_map_gives_the_same_fit(crowd_pool, tmp_path):
    X, y = crowd_pool
    np.save(tmp_path / "X.npy", X)
    expected, blocked = CrowdClassifier().fit(X, y), da.from_array(X, (700, 3))
    for pool in (np.load(tmp_path / "X.npy", mmap_mode="r"), blocked):
        model = CrowdClassifier().fit(pool, y)
        np.testing.assert_allclose(model.labels_proba_, expected.labels_proba_, atol=1e-9)
    for method in ("predict", "predict_proba", "decision_function"):
        lazy = getattr(model, method)(blocked)
        assert isinstance(lazy, da.Array)
        np.testing.assert_allclose(lazy.compute(), getattr(expected, method)(X), atol=1e-9)


def test_nan_in_an_unanswered_row_is_refused(crowd_pool):
    X, y = crowd_pool
    X[-1, 2] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        CrowdClassifier().fit(X, y)
