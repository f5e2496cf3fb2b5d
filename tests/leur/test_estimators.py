import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from unsure_learn import LEUR, LEURPC, UNSURE, LEURNaive, Responses, expand_unsure
from unsure_learn.crowd import PC, SSPC
from unsure_learn.optimize.pairs import margin_probabilities, pair_margins

family = pytest.mark.parametrize("kind", [LEUR, LEURNaive, LEURPC])


def test_expand_unsure_is_the_log_unsure_loss(crowd):
    X, y = crowd(annotators=3, share=0.6)
    peer = LogisticRegression(C=0.5, tol=1e-10).fit(*expand_unsure(X, y, 0.4))
    model = LEUR(gamma=0.4, alpha=2).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_expand_unsure_keeps_the_kind_of_x(kind):
    X, labels, weight = expand_unsure(kind(np.eye(4)), ["a", "?", None, "b"], 0.5)
    assert type(X) is type(kind(np.eye(4)))
    np.testing.assert_array_equal(X @ np.arange(4), [0, 3, 1, 1])
    assert (list(labels), list(weight)) == (["a", "b", "a", "b"], [1, 1, 0.5, 0.5])


def test_an_unsure_answer_goes_to_its_two_leading_classes():
    X = np.array([[0.0, 0], [0, 1], [5, 0], [5, 1], [10, 0], [10, 1], [6.5, 0.5]])
    y = [*"aabbcc", UNSURE]
    with_it, without = (LEUR(gamma=gamma, alpha=1).fit(X, y) for gamma in (5, 0))
    np.testing.assert_allclose(with_it.coef_[:2], without.coef_[:2])
    alone = LEUR(gamma=5, alpha=1).fit(X[2:], y[2:])
    np.testing.assert_allclose(with_it.coef_[2], alone.coef_[0], atol=1e-9)
    assert list(expand_unsure(X, y, 1)[1][-2:]) == ["b", "c"]


def test_pairs_that_agree_with_a_softmax_give_it_back():
    rng = np.random.default_rng(0)
    X, coef = rng.normal(size=(50_000, 3)), rng.normal(size=(5, 3))
    first, second = np.triu_indices(5, 1)
    margins = pair_margins(X, coef[second] - coef[first], np.zeros(10), 5)
    np.testing.assert_allclose(margin_probabilities(margins), softmax(X @ coef.T, axis=1))


@family
@pytest.mark.parametrize("loss", ["log", "hinge"])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_many_classes(crowd, kind, loss, storage):
    X, y = crowd(300, annotators=3, classes=4, share=0.5)
    model = kind(loss).fit(storage(X), y)
    assert (model.coef_.shape, model.intercept_.shape) == ((6, 5), (6,))
    assert (
        model.score(X, y)
        > LogisticRegression().fit(*expand_unsure(X, y, 0)).score(*expand_unsure(X, y, 0)) - 0.05
    )
    assert hasattr(model, "predict_proba") == (loss == "log")
    if kind is not LEUR:
        assert model.personal_coef_.shape == (3, 6, 5)


def test_annotator_weights():
    table = [["a", "a", "?"], ["b", "?", "?"], ["a", "b", "?"], ["b", None, None]]
    model = LEURPC(gamma=1, alpha=1, eta=2).fit(np.eye(4), table)
    m = np.array([6 / 1, 5 / 2, 5 / 4])
    np.testing.assert_allclose(model.annotator_weights_, 2 * m / m.mean())
    assert (
        list(model.set_params(weighting="uniform").fit(np.eye(4), table).annotator_weights_)
        == [2] * 3
    )


@family
@pytest.mark.parametrize("loss", ["log", "hinge"])
def test_odd_annotators(crowd, kind, loss):
    X, y = crowd(100, annotators=3)
    odd = [(0, "once", 1), *((i, "same", 0) for i in range(8))]
    odd += [(i, "never sure", UNSURE) for i in range(8)]
    frame = pd.concat([y.to_frame(), pd.DataFrame(odd, columns=["item", "annotator", "label"])])
    assert kind(loss).fit(X, Responses.from_frame(frame)).score(X, y) > 0.85


def test_pc_ignores_unsure_answers_and_sspc_labels_them(crowd):
    X, y = crowd(annotators=3)
    frame = y.to_frame()
    unsure = frame["label"] == UNSURE
    dropped = Responses.from_frame(frame[~unsure], items=y.items)
    np.testing.assert_allclose(*(PC(alpha=1, eta=2).fit(X, each).coef_ for each in (y, dropped)))
    model = SSPC(alpha=1, eta=2).fit(X, y)
    frame.loc[unsure, "label"] = model.predict(X)[frame["item"][unsure]]
    again = PC(alpha=1, eta=2).fit(X, Responses.from_frame(frame))
    np.testing.assert_allclose(model.coef_, again.coef_)


def test_two_class_probabilities(crowd):
    X, y = crowd()
    model = LEUR().fit(X, y)
    z = X @ model.coef_[0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(X), z)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expit(model.calibration_ * z))
    refit = LEUR(gamma=model.gamma_, alpha=model.alpha_).fit(X, y)
    np.testing.assert_array_equal(refit.coef_, model.coef_)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_memory_mapped_x_is_not_copied(crowd, tmp_path, classes):
    X, y = crowd(100_000, 60, classes=classes)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    labels = LEUR(gamma=1, alpha=1, n_jobs=1).fit(mapped, y).predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert (labels == LEUR(gamma=1, alpha=1).fit(X, y).predict(X)).mean() > 0.999


@family
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["?"] * 4, "no sure answers"),
        ([None] * 4, "no sure answers"),
        (["a", "a", "?", "a"], "only one class, 'a'"),
        (["a", "b", "a"], "4 and 3"),
    ],
)
def test_bad_answers(kind, y, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(np.eye(4), y)


@family
@pytest.mark.parametrize(
    "options", [{}, {"gamma": 0, "alpha": 1}, {"gamma": 1, "alpha": 1, "loss": "hinge"}]
)
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("last", ["a", "?", None])
def test_bad_features(store, kind, options, value, name, last):
    X = np.eye(4)
    X[3, 1] = value
    with pytest.raises(ValueError, match=name):
        kind(**options).fit(store(X), ["a", "b", "b", last])


@pytest.mark.parametrize(("n", "loss"), [(3000, "log"), (3000, "hinge"), (30_000, "log")])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_value_in_a_large_x(crowd, n, loss, value, name):
    X, y = crowd(n, 40)
    X[1234, 35] = value
    with pytest.raises(ValueError, match=name):
        LEUR(loss, gamma=1, alpha=50).fit(X, y)


@pytest.mark.parametrize(
    "option",
    [
        {"loss": "l2"},
        {"unsure_loss": 1},
        {"alpha": 0},
        {"gamma": -1},
        {"eta": "best"},
        {"weighting": ""},
        {"n_jobs": 0},
    ],
)
def test_bad_options(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must"):
        LEURPC(**option).fit(np.eye(2), [0, 1])


@family
@pytest.mark.parametrize("loss", ["log", "hinge"])
def test_the_least_data(kind, loss):
    assert list(kind(loss).fit(np.eye(2), ["a", "b"]).predict(np.eye(2))) == ["a", "b"]
    assert list(
        kind(loss).fit(np.zeros((4, 2)), ["a", "b", "b", "?"]).predict(np.zeros((1, 2)))
    ) == ["b"]
