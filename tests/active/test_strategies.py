"""What every built-in strategy must cope with."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from unsure_learn import UNSURE, Session
from unsure_learn.active import BALT, QUIRE, AdaptiveAL, Coach, Impact, Random
from unsure_learn.active.strategies.registry import STRATEGIES
from unsure_learn.simulate import RandomLabeller, RecordedLabeller, run

every_strategy = pytest.mark.parametrize("strategy", [*STRATEGIES, BALT(equations="printed")])


@pytest.mark.parametrize(
    "strategy", [*sorted(set(STRATEGIES) - {"coach"}), BALT(equations="printed")]
)
def test_sparse_features_give_the_questions_of_dense_ones(toy, strategy):
    dense, thin = (
        toy.session(store(toy.X), strategy=strategy) for store in (np.array, sparse.csr_array)
    )
    assert toy.play(dense, 15) == toy.play(thin, 15)
    assert_allclose(dense.predict_proba(toy.X), thin.predict_proba(toy.X), atol=0.01)


@every_strategy
def test_learns_without_gold_and_with_a_class_that_never_comes(toy, strategy):
    session = Session(toy.X, [*toy.classes, "yak"], strategy=strategy, random_state=0)
    toy.play(session, 50)
    assert np.mean(session.predict(toy.X) == toy.y) > 0.6
    assert "yak" not in session.predict(toy.X)


@every_strategy
def test_a_column_in_other_units_does_not_drown_the_rest(toy, strategy):
    X = np.c_[toy.X, np.random.default_rng(0).normal(1e9, 1e6, len(toy.X))]
    session = toy.session(X, strategy=strategy)
    toy.play(session, 40)
    assert np.mean(session.predict(X) == toy.y) > 0.6


@every_strategy
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_one_wild_value_in_an_unanswered_row_does_no_harm(strategy, store):
    X = np.random.default_rng(0).normal(size=(700, 5))
    y = (X[:, 0] + X[:, 1] > 0) * 1
    X[299, 0] = 999
    session = Session(store(X[:300]), [0, 1], dict(enumerate(y[:6])), strategy=strategy)
    run(session, RecordedLabeller(dict(enumerate(y[:299]))), 60, every=60)
    assert np.mean(session.predict(X[300:]) == y[300:]) > 0.92


@every_strategy
def test_nobody_is_asked_again_after_unsure_and_unsure_is_no_class(toy, strategy):
    gold = {0: toy.y[0], 1: toy.y[1]}
    session = toy.session(toy.X[:12], gold=gold, strategy=strategy)
    run(session, [RecordedLabeller({}), RecordedLabeller({})], 100)
    history = session.history()
    assert set(history["label"]) == {UNSURE}
    assert (history["kind"] != "gold").sum() == 20
    assert not history.duplicated(["item", "annotator"]).any()
    assert set(session.labels()["label"]) <= set(toy.classes)


AWKWARD = {
    "one row": np.ones((1, 3)),
    "all zero": np.zeros((12, 2)),
    "empty sparse": sparse.csr_array((12, 40)),
    "repeated rows": np.tile(np.eye(3, dtype=np.float32), (4, 1)),
    "wide": sparse.random(12, 3000, 0.01, format="csr", random_state=0),
    "tiny": np.random.default_rng(0).normal(size=(12, 2)) * 1e-20,
}


@every_strategy
@pytest.mark.parametrize("features", AWKWARD)
@pytest.mark.parametrize("n_gold", [0, 3])
@pytest.mark.filterwarnings("error")
def test_awkward_features_are_all_labelled(strategy, features, n_gold):
    X = AWKWARD[features]
    gold = {row: row % 2 for row in range(min(n_gold, X.shape[0]))}
    session = Session(X, [0, 1, 2], gold, strategy=strategy, random_state=0)
    team = [RandomLabeller([0, 1, 2], random_state=seed) for seed in range(2)]
    curve = run(session, team, 100, truth=np.zeros(X.shape[0]), every=100)
    if (strategy, features) != ("coach", "repeated rows"):  # it asks nobody about a copy
        assert curve["labelled"].iloc[-1] == X.shape[0] - len(gold)
    assert_allclose(session.predict_proba(X).sum(axis=1), 1)
    assert session.labels()["confidence"].between(0, 1).all()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_memory_is_far_from_pool_by_pool(strategy):
    X = np.random.default_rng(0).normal(size=(20_000, 4))
    session = Session(
        X, [0, 1], dict(enumerate(np.arange(10) % 2)), strategy=strategy, random_state=0
    )
    tracemalloc.start()
    run(session, [RandomLabeller([0, 1], random_state=seed) for seed in range(2)], 8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (Random, "penalty", 0),
        (Coach, "penalty", np.nan),
        (Coach, "doubt", 2),
        (Coach, "teaching", -1),
        (BALT, "equations", "fixed"),
        (BALT, "rho", "0.2"),
        (QUIRE, "ridge", 0),
        (AdaptiveAL, "sample", 10.5),
        (Impact, "accuracy", 1),
    ],
)
def test_a_bad_setting_is_named(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value})
