import numpy as np
import pytest
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from unsure_learn import LEUR, CrowdClassifier
from unsure_learn.crowd import Raykar
from unsure_learn.report import Report, comparison
from unsure_learn.simulate import ds_annotators


def report(estimator, X, y, **gold):
    return Report(estimator.fit(X, y, **gold), X, y, **gold)


def test_noise_scores_as_chance_though_its_rows_repeat():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 80)).repeat(3, axis=0), rng.integers(2, size=150).repeat(3)
    found = report(CrowdClassifier(), X, y)
    table = found.comparison.table
    assert (table["agreement"] < 0.6).all()
    assert table.loc["method", "margin"] == pytest.approx(1.96 * 0.5 / 150**0.5, rel=0.05)
    assert any(step.action.startswith("Do not rely") for step in found.steps)


@pytest.mark.filterwarnings("ignore")
def test_the_baseline_is_as_good_as_scikit_learns_whatever_the_units():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6))
    y = (X[:, :3] + rng.normal(0, 0.5, (600, 3))).argmax(axis=1)
    found = report(Raykar(), X * np.logspace(-3, 3, 6), y).comparison
    expected = cross_val_score(LogisticRegressionCV(Cs=4, cv=3), scale(X), y, cv=3).mean()
    assert found.table.loc["baseline", "agreement"] == pytest.approx(expected, abs=0.02)
    assert found.table.loc["commonest", "agreement"] == np.bincount(y).max() / 600
    assert found.classes["recall"] @ np.bincount(y) / 600 == pytest.approx(
        found.table["agreement"].iloc[0]
    )


@pytest.mark.parametrize(
    ("estimator", "where", "words"),
    [
        (LEUR(gamma=10.0), "boundary", "answers helped"),
        (LEUR(gamma=30.0, alpha=1.0, unsure_loss="squared"), "random", "did harm"),
        (LEUR(), "random", "given no weight"),
        (CrowdClassifier(), "random", "no clear difference"),
    ],
)
def test_the_verdict(estimator, where, words):
    X = np.random.default_rng(0).normal(size=(450, 30))
    y = ds_annotators(X, X[:, 0] > 0, 1, unsure=0.4, where=where, scores=X[:, 0], random_state=0)
    found = report(estimator, X, y)
    assert words in found.verdict
    actions = [step.action for step in found.steps]
    assert ("Try a fit without the unsure answers." in actions) == (words == "did harm")
    assert ("Keep offering “unsure”." in actions) == (where == "boundary")


def test_large_inputs_are_sampled_and_their_annotators_pooled(monkeypatch):
    seen = []

    class Spy(Raykar):
        def fit(self, X, y, gold=None):
            seen.append((len(y), len(y.annotators), gold))
            return super().fit(X, y, gold)

    monkeypatch.setattr(comparison, "TRAIN_CONFUSIONS", 100)
    X = np.random.default_rng(0).normal(size=(9000, 2))
    y = ds_annotators(X, X[:, 0] > 0, 60, 600, unsure=0, random_state=0)
    found = report(Spy(), X, y, gold={i: bool(X[i, 0] > 0) for i in range(300)}).comparison
    (_, (n_items, n_people, gold)) = seen
    assert (n_items, n_people) == (pytest.approx(4000, rel=0.05), 26)
    assert 100 < sum(label is not None for label in gold) < 170
    assert (found.n_folds, found.n_trained) == (1, n_items)
    assert found.table.loc["method", "agreement"] == pytest.approx(0.8, abs=0.015)


def test_threads_change_nothing():
    X = np.random.default_rng(0).normal(size=(100, 3))
    y = ds_annotators(X, X[:, 0] > 0, 2, random_state=0)
    one, two = (report(CrowdClassifier(n_jobs=n), X, y).comparison.table for n in (1, 2))
    assert one.equals(two)
