"""What CrowdClassifier gains, and must not lose, on simulated annotators."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from unsure_learn import CrowdClassifier, Responses
from unsure_learn.crowd import MajorityVote


def accuracy(model, X, truth):
    return (model.predict(X) == truth).mean()


def recoded(y, code):
    return Responses(y.row, y.annotator, code.astype(np.int32), y.items, y.annotators, y.classes)


def test_probabilities_and_confidences_are_calibrated(crowd):
    data = crowd(n=1500, gap=0.7)
    model = CrowdClassifier().fit(data.X, data.y)
    confidence = model.predict_proba(data.X_test).max(axis=1).mean()
    assert confidence == pytest.approx(accuracy(model, data.X_test, data.truth_test), abs=0.05)
    right = model.consensus_["label"] == data.truth
    assert model.consensus_["confidence"].mean() == pytest.approx(right.mean(), abs=0.03)


def test_a_curved_boundary_needs_the_kernel():
    X = np.random.default_rng(0).normal(size=(800, 2))
    truth = (X**2).sum(axis=1) > 1.4
    curved, flat = (CrowdClassifier(kernel=k).fit(X[:300], truth[:300]) for k in (True, False))
    assert accuracy(curved, X[300:], truth[300:]) > 0.93
    assert accuracy(flat, X[300:], truth[300:]) < 0.65
    assert flat.predictor_.landmarks.size == 0


def test_clean_linear_classes_lose_nothing_to_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 20))
    truth = (X @ rng.normal(size=(20, 5))).argmax(axis=1)
    ours, peer = (
        accuracy(model.fit(X[:2000], truth[:2000]), X[2000:], truth[2000:])
        for model in (CrowdClassifier(), LogisticRegression(C=10, max_iter=500))
    )
    assert ours > peer - 0.015


def test_a_kernel_that_gains_nothing_is_dropped():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 20))
    model = CrowdClassifier().fit(X, (X @ rng.normal(size=(20, 3))).argmax(axis=1))
    assert model.predictor_.landmarks.size == 0


@pytest.mark.parametrize("each", [1, 2])
def test_one_or_two_items_of_each_class(each):
    X, digit = load_digits(return_X_y=True)
    rows = np.concatenate([np.flatnonzero(digit == k)[:each] for k in range(10)])
    ours, peer = (
        accuracy(model.fit(X[rows], digit[rows]), X, digit)
        for model in (CrowdClassifier(), LogisticRegression(max_iter=500))
    )
    assert ours > peer - 0.05


def test_mixed_units_are_standardised(crowd):
    data, units = crowd(), np.array([1e-3, 1e-3, 1e-3, 1e3, 1, 1])
    model = CrowdClassifier().fit(data.X * units, data.y)
    assert accuracy(model, data.X_test * units, data.truth_test) > 0.83


def test_one_wild_value_does_not_hide_its_column(crowd):
    data = crowd(k=2)
    data.X[0, :2] = 999_999, -999_999
    assert accuracy(CrowdClassifier().fit(data.X, data.y), data.X_test, data.truth_test) > 0.89


@pytest.mark.parametrize("sign", [1, -1])
def test_skewed_columns_are_bent(crowd, sign):
    data = crowd(k=2)
    X, X_test = (5 + sign * np.exp(2 * part) for part in (data.X, data.X_test))
    bent, straight = (CrowdClassifier(kernel=k).fit(X, data.y) for k in (True, False))
    assert accuracy(bent, X_test, data.truth_test) > 0.89
    assert accuracy(straight, X_test, data.truth_test) < 0.87
    np.testing.assert_allclose(
        bent.predict_proba(sparse.csr_array(X_test)), bent.predict_proba(X_test)
    )


def test_a_few_telling_columns_among_many(crowd):
    leads = []
    for seed in range(3):
        data = crowd(n=200, k=2, d=300, accuracy=(0.8, 0.9), seed=seed)
        peer = LogisticRegression(C=0.01).fit(data.X, data.truth)
        ours = CrowdClassifier().fit(data.X, data.y)
        leads.append(accuracy(ours, *data[3:5]) - accuracy(peer, *data[3:5]))
    assert np.mean(leads) > 0.03


def test_a_column_that_matters_only_beside_others_is_kept():
    X = np.random.default_rng(0).normal(size=(5000, 30))
    truth = (X[:, :3] * [2, 1, 1]).argmax(axis=1)
    X[:, 1:3] += 3 * X[:, 3:5]
    assert accuracy(CrowdClassifier().fit(X[:1000], truth[:1000]), X[1000:], truth[1000:]) > 0.965


def test_a_rare_class_is_not_explained_away(crowd):
    data = crowd(n=3000, k=2, gap=1.5, accuracy=(0.75, 0.95))
    rows = (data.truth == 0) | (np.arange(3000) < 100)
    model = CrowdClassifier().fit(data.X[rows], data.y[rows])
    found = model.predict(data.X_test)
    assert found[data.truth_test == 1].mean() > 0.75
    assert found[data.truth_test == 0].mean() < 0.01


@pytest.mark.parametrize("n", [300, 1700])
def test_wide_sparse_features(n):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=n + 500)
    words = np.c_[rng.integers(60, 6000, (n + 500, 10)), rng.integers(30, size=(n + 500, 2))]
    words[:, 10:] += 30 * truth[:, None]
    X = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(0, words.size + 1, 12)))
    model = CrowdClassifier().fit(X[:n], truth[:n] ^ (rng.random(n) < 0.1))
    assert accuracy(model, X[n:], truth[n:]) > 0.93


def test_categories_are_learned_though_their_rows_repeat():
    category = np.arange(200) % 4
    model = CrowdClassifier().fit(np.eye(4)[category], category % 2)
    assert model.predict_proba(np.eye(4))[[0, 1, 2, 3], [0, 1, 0, 1]].min() > 0.9


@pytest.mark.parametrize("copies", [1, 4])
def test_noise_is_not_taken_for_signal(copies):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 200)), rng.integers(2, size=150)
    model = CrowdClassifier().fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert model.predict_proba(rng.normal(size=(500, 200))).max(axis=1).mean() < 0.65


@pytest.mark.parametrize(("where", "ratio"), [("boundary", 0.85), ("random", 1.1), ("class", 1.1)])
def test_unsure_answers_against_dropping_them(crowd, where, ratio):
    errors = np.zeros(2)
    for seed in range(6):
        data = crowd(n=100, k=2, people=1, each=1, d=10, gap=1.3, accuracy=(0.8, 0.8), seed=seed)
        chance = np.random.default_rng(seed).random(100)
        order = {"boundary": abs(data.X[:, 0] - data.X[:, 1]), "class": chance + data.truth}
        sure = order.get(where, chance).argsort().argsort() >= 20
        ours = CrowdClassifier().fit(data.X, recoded(data.y, np.where(sure, data.y.code, 2)))
        peer = LogisticRegression(C=0.1).fit(data.X[sure], data.y.code[sure])
        errors += [1 - accuracy(model, data.X_test, data.truth_test) for model in (ours, peer)]
    assert errors[0] < ratio * errors[1]


@pytest.mark.parametrize("habit", ["random", "same", "unsure"])
def test_careless_annotators_do_no_harm_and_come_first(crowd, habit):
    data = crowd(accuracy=(0.7, 0.9))
    y, careless = data.y, data.y.annotator >= 7
    given = {"random": np.random.default_rng(0).integers(3, size=1200), "same": 0, "unsure": 3}
    model = CrowdClassifier().fit(data.X, recoded(y, np.where(careless, given[habit], y.code)))
    kept = (part[~careless] for part in (y.row, y.annotator, y.code))
    without = CrowdClassifier().fit(data.X, Responses(*kept, y.items, y.annotators, y.classes))
    assert accuracy(model, *data[3:5]) > accuracy(without, *data[3:5]) - 0.02
    report = model.annotator_report_
    assert set(report["annotator"][:3]) == {7, 8, 9}
    assert report["careless"].round().tolist() == [1] * 3 + [0] * 7


def test_a_guesser_is_careless_though_unsure_as_often_as_the_rest(crowd):
    data = crowd(people=5, accuracy=(0.8, 0.9))
    rng, y = np.random.default_rng(0), data.y
    code = np.where(y.annotator == 4, rng.integers(3, size=1200), y.code)
    model = CrowdClassifier().fit(data.X, recoded(y, np.where(rng.random(1200) < 0.3, 3, code)))
    assert model.annotator_report_["careless"].sort_index().round().tolist() == [0, 0, 0, 0, 1]


def test_intervals_cover_the_truth_and_narrow_with_answers(crowd):
    few, many = (crowd(n=n, people=60) for n in (100, 3000))
    widths = []
    for data in (few, many):
        report = CrowdClassifier().fit(data.X, data.y).annotator_report_.sort_index()
        low, high = report["accuracy_low"], report["accuracy_high"]
        assert ((low <= data.accuracy) & (data.accuracy <= high)).mean() > 0.85
        widths.append((high - low).mean())
    assert widths[0] > 3 * widths[1]


def test_wrong_answers_are_ranked_first(crowd):
    data = crowd()
    issues = CrowdClassifier().fit(data.X, data.y).label_issues_
    truth = data.truth[issues["item"]]
    assert issues["score"].is_monotonic_decreasing
    assert average_precision_score(issues["label"] != truth, issues["score"]) > 0.92
    assert (issues["suggested"] == truth)[:150].mean() > 0.95


def test_a_lone_answer_does_not_vouch_for_itself():
    table = np.array([[0, 0, 0]] * 30 + [[1, 1, 1]] * 10 + [[1, np.nan, np.nan]])
    model = CrowdClassifier().fit(None, table)
    assert model.consensus_["label"][40] == 1
    assert model.label_issues_.loc[0, ["item", "suggested"]].tolist() == [40, 0]


def test_many_annotators_with_few_answers_match_the_vote(crowd):
    data = crowd(n=2000, k=5, people=1000, each=5)
    ours, vote = (
        (model.fit(None, data.y).consensus_["label"] == data.truth).mean()
        for model in (CrowdClassifier(), MajorityVote())
    )
    assert ours > vote


def test_gold_exposes_a_majority_that_swaps_the_classes(crowd):
    data = crowd(k=2, people=3, accuracy=(0.1, 0.2), gap=1.5)
    gold = dict(enumerate(data.truth[:30]))
    model = CrowdClassifier().fit(data.X, data.y, gold=gold)
    assert accuracy(model, data.X_test, data.truth_test) > 0.9
    np.testing.assert_allclose(model.consensus_["confidence"][:30], 1)
