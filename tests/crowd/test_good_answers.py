"""An answer is overruled only on evidence. All annotators here are simulated."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from unsure_learn import UNSURE, CrowdClassifier, Responses
from unsure_learn.crowd import MajorityVote


def answers(row, person, code, n_items, n_classes):
    return Responses.from_codes(
        row, person, code, items=n_items, annotators=max(person) + 1, classes=range(n_classes)
    )


def lone(person, code):
    return answers(np.arange(len(code)), person, code, len(code), max(code) + 1)


def gaussians(truth, gap, rng, d=10):
    """Classes whose means are about `gap` standard deviations apart."""
    means = rng.normal(size=(truth.max() + 1, d))
    means *= gap / np.sqrt(2 * means.var(axis=0, ddof=1).sum())
    return rng.normal(size=(len(truth), d)) + means[truth]


def labels(X, y):
    return CrowdClassifier().fit(X, y).consensus_["label"].to_numpy()


@pytest.mark.parametrize("people", [1, 5, 150])
@pytest.mark.parametrize("shares", [[0.98, 0.02], [0.5, 0.5], [0.7, 0.2, 0.08, 0.02]])
def test_lone_answers_stand_without_features(people, shares):
    rng = np.random.default_rng(0)
    given, person = rng.choice(len(shares), 600, p=shares), rng.integers(people, size=600)
    given[person == 1] = 0
    model = CrowdClassifier().fit(None, lone(person, given))
    np.testing.assert_array_equal(model.consensus_["label"], given)
    assert model.annotator_report_["careless"].max() < 0.5


@pytest.mark.parametrize("each", [2, 3, 5])
@pytest.mark.parametrize("rare", [0.5, 0.15])
def test_occasional_annotators_do_not_fall_below_the_vote(each, rare):
    rng, n = np.random.default_rng(each), 3000
    truth, row = (rng.random(n) < rare) * 1, np.repeat(np.arange(n), each)
    person = rng.permutation(len(row)) // 4
    given = truth[row] ^ (rng.random(len(row)) > rng.uniform(0.55, 0.9, len(row))[person])
    y = answers(row, person, given, n, 2)
    vote = MajorityVote().fit(y).consensus_["label"]
    assert np.mean(labels(None, y) == truth) > np.mean(vote == truth) - 0.005


@pytest.mark.parametrize("rare", [0.02, 0.1])
@pytest.mark.parametrize(("gap", "kept"), [(0, 1), (1, 0.85)])
def test_a_rare_class_survives_useless_and_weak_features(rare, gap, kept):
    rng = np.random.default_rng(0)
    truth = (rng.random(3000) < rare) * 1
    found = labels(gaussians(truth, gap, rng), lone(rng.integers(150, size=3000), truth))
    assert found[truth == 1].mean() >= kept
    assert found[truth == 0].mean() < 0.005


@pytest.mark.parametrize("n_classes", [2, 5, 10])
@pytest.mark.parametrize("gap", [1, 3])
def test_a_sorted_file_makes_nobody_careless(n_classes, gap):
    truth = np.arange(1000) * n_classes // 1000
    X = gaussians(truth, gap, np.random.default_rng(0))
    model = CrowdClassifier().fit(X, lone(np.arange(1000) // 100, truth))
    assert np.mean(model.consensus_["label"] == truth) >= 0.98
    assert model.annotator_report_["careless"].max() < 0.5


def test_rules_that_give_one_class_or_nothing():
    rng = np.random.default_rng(0)
    truth, said = (rng.random(400) < 0.3) * 1, np.arange(6) % 2
    row, rule = np.nonzero(rng.random((400, 6)) < np.where(truth[:, None] == said, 0.5, 0.03))
    y, truth = answers(row, rule, said[rule], 400, 2), truth[np.unique(row)]
    vote = MajorityVote().fit(y).consensus_["label"]
    assert np.mean(labels(None, y) == truth) > np.mean(vote == truth) - 0.01


@pytest.mark.parametrize("features", [False, True])
def test_being_unsure_is_not_being_wrong(features):
    rng = np.random.default_rng(0)
    truth, person = rng.integers(3, size=600), np.arange(600) % 3
    given = np.where(rng.random(600) < 0.95, truth, (truth + 1) % 3)
    given[(person == 2) & (rng.random(600) < 0.45)] = 3
    X = gaussians(truth, 4, rng) if features else None
    report = CrowdClassifier().fit(X, answers(range(600), person, given, 600, 3)).annotator_report_
    assert report["careless"].max() < 0.1
    assert np.ptp(report["accuracy"]) < 0.05


@pytest.mark.parametrize("people", [1, 3])
def test_items_that_nobody_could_label_are_not_settled_by_their_features(people):
    rng = np.random.default_rng(0)
    looks = rng.integers(2, size=500)
    table = np.tile(looks[:, None], people).astype(object)
    table[:60] = UNSURE
    consensus = CrowdClassifier().fit(gaussians(looks, 6, rng), table).consensus_
    assert consensus["confidence"][:60].between(0.5, 0.61).all()
    assert consensus["confidence"][60:].min() > 0.7
    assert np.mean(consensus["label"][:60] == looks[:60]) > 0.95


@pytest.mark.parametrize(("n_classes", "gap"), [(30, 4), (120, 6)])
def test_a_lone_faultless_annotator_with_many_classes(n_classes, gap):
    truth = np.arange(600) % n_classes
    assert np.mean(labels(gaussians(truth, gap, np.random.default_rng(0)), truth) != truth) <= 0.02


def test_features_with_skill_do_overrule_a_lone_annotators_slips():
    X, digit = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    given = np.where(rng.random(600) < 0.75, digit[:600], rng.integers(10, size=600))
    assert np.mean(labels(X[:600], given) == digit[:600]) > 0.96


def test_checking_only_one_label_again_leaves_the_other_lone_answers_alone():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=700)
    first, second = np.where(rng.random((2, 700)) < 0.6, truth, rng.integers(4, size=(2, 700)))
    again = np.flatnonzero(first == 1)
    row, code = np.r_[range(700), again], np.r_[first, second[again]]
    person = np.r_[rng.integers(20, size=700), rng.integers(20, 40, len(again))]
    found = labels(None, answers(row, person, code, 700, 4))
    np.testing.assert_array_equal(found[first != 1], first[first != 1])


def test_a_record_on_other_items_overrules_a_lone_answer():
    truth = np.arange(80) % 2.0
    table = pd.DataFrame({"a": truth, "b": truth, "swaps": 1 - truth})
    table.loc[70:, ["a", "b"]] = np.nan
    np.testing.assert_array_equal(labels(None, table), truth)


@pytest.mark.parametrize("constant", [0, 1])
def test_the_lone_answers_of_a_proven_careless_annotator_carry_no_weight(constant):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=900)
    table = np.c_[truth, truth, np.full(900, constant)].astype(float)
    table[200:, :2] = np.nan
    X = gaussians(truth, 3, rng)
    assert np.mean(labels(X, table)[200:] == truth[200:]) > 0.88
