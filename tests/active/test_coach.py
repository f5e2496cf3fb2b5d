import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline

from unsure_learn import UNSURE, CrowdClassifier, Session
from unsure_learn.active import Coach
from unsure_learn.simulate import LearningLabeller, RandomLabeller, RecordedLabeller, run

X, y = (part[:700] for part in load_digits(return_X_y=True))
GOLD = dict(enumerate(y[:20]))


def final(labellers, strategy="coach", rounds=50):
    session = Session(X[:400], range(10), GOLD, strategy=strategy, random_state=0)
    curve = run(session, labellers, rounds, truth=y[:400], test=(X[400:], y[400:]), every=rounds)
    return session, curve


def faultless(session, truth, rounds):
    run(session, RecordedLabeller(dict(enumerate(truth))), rounds, every=rounds)


@pytest.mark.parametrize(("strategy", "machines"), [("coach", []), ("coach", [7]), ("balt", [7])])
def test_labels_and_predictions_are_those_of_crowd_classifier(toy, strategy, machines):
    session = toy.session(strategy=strategy, machines=machines)
    if machines:
        session.add_responses(pd.DataFrame({"item": range(120), "annotator": 7, "label": toy.y}))
    toy.play(session, 40)
    model = CrowdClassifier(machines=machines).fit(toy.X, session.responses(), toy.gold)
    assert_allclose(session.predict_proba(toy.X), model.predict_proba(toy.X), atol=1e-9)
    assert_allclose(session.crowd().labels_proba_, model.labels_proba_, atol=1e-9)
    labels = session.labels()
    assert labels["label"].tolist() == model.labels_["label"][labels["item"]].tolist()
    assert_allclose(labels["confidence"], model.labels_["confidence"][labels["item"]])


def test_a_class_shaped_like_a_ball_is_learnt():
    points = np.random.default_rng(0).normal(size=(1500, 3))
    truth = np.linalg.norm(points, axis=1) < 1.54
    session = Session(points[:500], [False, True])
    faultless(session, truth, 100)
    assert np.mean(session.predict(points[500:]) == truth[500:]) > 0.93


@pytest.mark.parametrize("strategy", ["coach", "random"])
def test_a_users_trees_join_the_learner_and_are_given_again_on_opening(tmp_path, strategy):
    points = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (900, 12))).add_prefix("x")
    truth = np.where(points["x0"] * points["x1"] > 0, "same", "other")
    columns = make_column_transformer(("passthrough", ["x0", "x1"]))
    trees = make_pipeline(columns, ExtraTreesClassifier(15, random_state=0))
    options = {"strategy": strategy, "path": tmp_path, "estimator": trees}
    session = Session(points[:300], ["other", "same"], **options)
    session.add_responses(np.where(np.arange(300) < 150, truth[:300], None))
    alone = trees.fit(points[:150], truth[:150]).score(points[300:], truth[300:])
    assert np.mean(session.predict(points[300:]) == truth[300:]) > alone - 0.01 > 0.85
    query, reopened = session.ask("ann"), Session.open(tmp_path, estimator=trees)
    assert reopened.ask("ann") == query
    assert_allclose(reopened.predict_proba(points), session.predict_proba(points))


def rare_eights(rng):
    digits, digit = load_digits(return_X_y=True)
    rows = np.r_[np.flatnonzero(digit != 8), rng.choice(np.flatnonzero(digit == 8), 33, False)]
    return digits[rows] / 16, (digit[rows] == 8) * 1, {}


def rare_gaussian(rng):
    truth = (np.arange(1000) < 50) * 1
    points = rng.normal(size=(1000, 10)) + 0.8 * truth[:, None]
    return points, truth, {row: truth[row] for row in range(45, 55)}


@pytest.mark.parametrize("pool", [rare_eights, rare_gaussian])
def test_a_faultless_labeller_is_believed_about_a_rare_class(pool):
    points, truth, gold = pool(np.random.default_rng(0))
    session = Session(points, [0, 1], gold)
    faultless(session, truth, 250)
    labels = session.labels()
    assert labels["overruled"].mean() <= 0.02
    rows = np.union1d(labels["item"], list(gold)).astype(int)
    plain = LogisticRegression().fit(points[rows], truth[rows]).predict(points)
    ours = session.predict(points)
    assert np.mean(ours == truth) >= np.mean(plain == truth) - 0.01
    assert balanced_accuracy_score(truth, ours) > 0.65


def test_beats_uncertainty_sampling_with_labellers_who_err():
    coach, plain = (
        final([LearningLabeller(X, y, random_state=seed) for seed in range(3)], name)[1].iloc[-1]
        for name in ("coach", "uncertainty")
    )
    assert coach["accuracy"] > plain["accuracy"] + 0.03


def test_a_random_labeller_does_little_harm_and_gets_more_gold():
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
    assert np.mean(session.history()["label"][30:] == UNSURE) < 1 / 3  # half at random


@pytest.mark.parametrize("overlap", [1, 2])
def test_nobody_is_asked_about_equal_rows_twice(toy, overlap):
    session = toy.session(np.tile(toy.X[:15], (6, 1)), gold={0: toy.y[0]}, overlap=overlap)
    toy.y = np.tile(toy.y[:15], 6)
    asked = [(query.annotator, query.item % 15) for query in toy.play(session, 200)]
    assert len(asked) == len(set(asked)) == 45


def test_a_disputed_item_goes_to_a_third_person(toy):
    session = toy.session(np.ones((120, 1)), gold=None, audit=False)
    said = np.c_[toy.y, toy.y]
    said[50, 1] = "cat" if toy.y[50] != "cat" else "dog"
    session.add_responses(said)
    assert session.ask("cy").item == 50


@pytest.mark.parametrize("settings", [{"doubt": 1}, {"second_opinions": 0}])
def test_second_opinions_can_be_turned_off(toy, tmp_path, settings):
    toy.session(strategy=Coach(penalty=0.3, **settings), path=tmp_path, audit=False)
    session = Session.open(tmp_path)
    assert "relabel" not in {query.kind for query in toy.play(session, 80)}
