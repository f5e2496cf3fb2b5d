import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs

from unsure_core._softmax import softmax
from unsure_learn import UNSURE, Session
from unsure_learn.active.strategies import embedding, judgement
from unsure_learn.active.strategies.propagation import BIAS, Process, self_train
from unsure_learn.simulate import LearningLabeller, RandomLabeller, RecordedLabeller, run

X, y = (part[:700] for part in load_digits(return_X_y=True))
GOLD = dict(enumerate(y[:20]))


def final(labellers, strategy="coach", rounds=50, store=np.asarray):
    session = Session(store(X[:400]), range(10), GOLD, strategy=strategy, random_state=0)
    curve = run(session, labellers, rounds, truth=y[:400], test=(X[400:], y[400:]), every=rounds)
    return session, curve


def test_the_process_leaves_each_point_out_exactly():
    rng = np.random.default_rng(0)
    points, doubts, noise = rng.normal(size=(9, 4)), rng.random((9, 2)), rng.random(9) + 0.1
    labels = rng.dirichlet(np.ones(3), 9)
    kernel, rest = points @ points.T, slice(1, None)
    covariance = kernel * (1 + BIAS * doubts @ doubts.T) + np.diag(noise)
    expected = kernel[0, rest] @ np.linalg.solve(covariance[rest, rest], labels[rest] - 1 / 3)
    assert_allclose(Process(points, doubts, noise).held_out(labels)[0], expected)


def test_self_training_improves_on_a_poor_guess():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)
    points = 2.5 * np.eye(3, 10)[truth] + rng.normal(size=(600, 10))
    points = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[0] * 600**0.5
    guess = np.eye(3)[truth] + rng.normal(size=(600, 3))
    logits = self_train(points, np.ones(10), np.eye(3)[truth[:6]], guess)
    assert np.mean(guess.argmax(axis=1) == truth) < 0.7
    assert np.mean(softmax(logits).argmax(axis=1) == truth) > 0.88


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_row_that_is_no_anchor_is_placed_among_its_class(monkeypatch, store):
    monkeypatch.setattr(embedding, "ANCHORS", 300)
    space = embedding.Embedding(Session(store(X), range(10), random_state=0).evidence())
    others = np.setdiff1d(np.arange(700), space.anchors)
    places = slice(len(space.variances), None)
    likeness = space[others][:, places] @ space[space.anchors][:, places].T
    assert np.mean(y[space.anchors][likeness.argmax(axis=1)] == y[others]) > 0.85


def test_beats_uncertainty_sampling_with_labellers_who_err():
    coach, plain = (
        final([LearningLabeller(X, y, random_state=seed) for seed in range(3)], name)[1].iloc[-1]
        for name in ("coach", "uncertainty")
    )
    assert coach["accuracy"] > plain["accuracy"] + 0.03
    assert coach["wrong"] / coach["labelled"] < plain["wrong"] / plain["labelled"]


@pytest.mark.parametrize("few", [judgement.FEW, 0])
def test_a_random_labeller_does_little_harm_and_gets_more_gold(monkeypatch, few):
    monkeypatch.setattr(judgement, "FEW", few)
    team = {
        "good": RecordedLabeller(dict(enumerate(y))),
        "bad": RandomLabeller(range(10), random_state=0),
    }
    session, curve = final(team)
    assert curve["accuracy"].iloc[-1] > curve["accuracy"].iloc[0]
    lessons = session.history().query("kind == 'gold'")["annotator"].value_counts()
    assert lessons["bad"] > 2 * lessons["good"]


def test_a_class_with_few_answers_and_no_gold_is_not_explained_away():
    points, truth = make_blobs(140, 60, centers=20, cluster_std=5, random_state=0)
    session = Session(points, range(20), random_state=0)
    curve = run(session, RecordedLabeller(dict(enumerate(truth))), 50, truth=truth, every=50)
    assert curve["wrong"].iloc[-1] == 0
    assert set(session.predict(points)) == set(session.history()["label"])


def test_an_unsure_item_goes_to_someone_else():
    session = Session(X[:100], range(10), GOLD, random_state=0)
    session.tell(query := session.ask("ann"), UNSURE)
    assert session.ask("bob").item == query.item


def test_steers_away_from_where_nobody_can_answer():
    points = np.random.default_rng(0).normal(size=(400, 2))
    truth = (points[:, 0] > 0) * 1
    known = RecordedLabeller({row: truth[row] for row in np.flatnonzero(points[:, 1] < 0)})
    session = Session(points, [0, 1], dict(enumerate(truth[:6])), random_state=0, audit=False)
    run(session, known, 60, every=60)
    assert np.mean(session.history()["label"][20:] == UNSURE) < 0.25
