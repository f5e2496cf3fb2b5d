"""Simulated machines that share their mistakes, beside simulated people."""

import numpy as np
import pandas as pd
import pytest

from unsure_learn import UNSURE, CrowdClassifier, Responses

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def simulate(n_machines, n_asked, seed=0, hardest=False, n=1000):
    """The features, the answers, the machines' names and the truth. The person is 97% right."""
    rng = np.random.default_rng(seed)
    truth, ease = rng.integers(3, size=n), rng.random(n)
    X = rng.normal(size=(n, 8)) + 1.5 * np.eye(3, 8)[truth]

    def slip(labels, chance):
        return np.where(rng.random(n) < chance, (labels + rng.integers(1, 3, n)) % 3, labels)

    shared, names = slip(truth, 0.35 * (1 - ease)), [f"model-{j}" for j in range(n_machines)]
    said = {"item": range(n), "confidence": 0.5 + ease / 2}
    frames = [pd.DataFrame({**said, "annotator": m, "label": slip(shared, 0.04)}) for m in names]
    person = pd.DataFrame({"item": range(n), "annotator": "person", "label": slip(truth, 0.03)})
    frames.append(person.iloc[ease.argsort()[:n_asked]] if hardest else person[:n_asked])
    return X, Responses.from_frame(pd.concat(frames)), names, truth


def overridden(y, names):
    """The machines' vote, and the same with the person's answers in its place."""
    machine = y.given_by(names)
    vote = y.select(machine).counts().argmax(axis=1)
    changed = vote.copy()
    changed[y.row[~machine]] = y.code[~machine]
    return vote, changed


@pytest.mark.parametrize("features", [False, True])
def test_with_no_person_the_labels_are_the_machines_vote(features):
    X, y, names, truth = simulate(5, 0)
    model = CrowdClassifier(machines=names).fit(X if features else None, y)
    counts = y.counts()
    np.testing.assert_array_equal(counts[range(1000), model.labels_["label"]], counts.max(axis=1))
    assert not model.checked_
    assert not model.labels_["answers"].any()
    assert (len(model.annotators_), len(model.annotator_report_), len(model.label_issues_)) == (
        0,
    ) * 3
    assert model.machine_report_["accuracy"].isna().all()
    assert not features or model.score(X, truth) > 0.72


@pytest.mark.parametrize("features", [False, True])
@pytest.mark.parametrize("hardest", [False, True])
@pytest.mark.parametrize(("machines", "asked"), [(1, 3), (1, 200), (6, 30), (6, 200), (6, 1000)])
def test_never_worse_than_the_vote_or_than_overriding_it(features, hardest, machines, asked):
    X, y, names, truth = simulate(machines, asked, hardest=hardest)
    model = CrowdClassifier(machines=names).fit(X if features else None, y)
    plain = max(np.mean(labels == truth) for labels in overridden(y, names))
    assert np.mean(model.labels_["label"] == truth) > plain - 0.0075


def test_features_correct_the_machine_where_no_person_looked():
    X, y, names, truth = simulate(1, 200)
    model = CrowdClassifier(machines=names).fit(X, y)
    assert model.checked_
    assert model.labels_["answers"].tolist() == [1] * 200 + [0] * 800
    assert np.mean(model.labels_["label"][200:] == truth[200:]) > 0.04 + np.mean(
        overridden(y, names)[0][200:] == truth[200:]
    )


@pytest.mark.parametrize("features", [False, True])
def test_machines_never_make_a_person_look_careless(features):
    X, y, names, _ = simulate(6, 100, hardest=True)
    model = CrowdClassifier(machines=names).fit(X if features else None, y)
    assert model.annotators_.tolist() == ["person"]
    assert model.annotator_report_["careless"].item() < 0.1
    assert model.annotator_report_["accuracy"].item() > 0.85
    assert set(model.label_issues_["annotator"]) == {"person"}


@pytest.mark.parametrize("hardest", [False, True])
def test_a_machines_interval_holds_its_accuracy(hardest):
    held = []
    for seed in range(20):
        _, y, names, truth = simulate(1, 200, seed, hardest)
        report = CrowdClassifier(machines=names).fit(None, y).machine_report_
        said = y.code[y.given_by(names)]
        right = [np.mean(said == truth), *(np.mean(truth[said == k] == k) for k in range(3))]
        assert report["label"].tolist() == [None, 0, 1, 2]
        held.append((report["low"] <= right) & (right <= report["high"]))
        assert hardest or report["high"][0] - report["low"][0] < 0.25
    assert np.mean(held, axis=0).min() >= 0.9


def test_gold_alone_checks_a_machine():
    X, y, names, truth = simulate(1, 0)
    model = CrowdClassifier(machines=names).fit(X, y, gold=dict(enumerate(truth[:100])))
    assert model.checked_
    assert model.machine_report_["checked"][0] == 100
    np.testing.assert_allclose(model.labels_proba_[range(100), truth[:100]], 1)


@pytest.mark.parametrize("X", [None, np.arange(6.0)[:, None]])
@pytest.mark.parametrize("first", ["a", UNSURE])
def test_gaps_and_unsure_answers_on_both_sides(X, first):
    table = pd.DataFrame(
        {
            "model": ["a", "a", None, UNSURE, "b", "b"],
            "ann": [first, None, None, None, UNSURE, None],
        }
    )
    model = CrowdClassifier(machines="model").fit(X, table)
    assert model.labels_["label"][[0, 1, 4, 5]].tolist() == ["a", "a", "b", "b"]
    assert model.labels_["label"][2:4].isna().all() == (X is None)


def test_an_unknown_machine_is_named():
    with pytest.raises(ValueError, match="no annotator 'gpt'"):
        CrowdClassifier(machines=["gpt"]).fit(None, simulate(1, 5)[1])
