"""On random simulated crowds, the defaults are never clearly worse than the plainest methods."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold

from unsure_learn import CrowdClassifier, Responses
from unsure_learn.crowd import MajorityVote

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def random_crowd(seed):
    """Who gets which items, class skew, overlap, answers per person and features all vary."""
    rng = np.random.default_rng(seed)
    n, k, d = rng.choice([300, 1000]), rng.choice([2, 2, 3, 6]), rng.choice([4, 12, 40])
    shares = rng.choice([1, 0.5, 0.08 ** (1 / (k - 1))]) ** np.arange(k)
    truth = rng.choice(k, n + 3000, p=shares / shares.sum())
    X = rng.standard_t(rng.choice([1, 3, 100, 100]), (len(truth), d))
    X[:, :4] += rng.choice([0, 0.5, 1.5]) * rng.normal(size=(k, 4))[truth]
    if rng.random() < 0.3:
        X *= 10 ** rng.uniform(-2, 2, d)

    sizes = rng.choice([[1, 1, 1], [1, 1, 3], [2, 2, 2], [3, 3, 3], [1, 4, 7]])[np.arange(n) % 3]
    order = np.argsort(truth[:n], kind="stable") if rng.random() < 0.4 else rng.permutation(n)
    row = np.concatenate([order[sizes[order] > turn] for turn in range(7)])
    person = np.arange(len(row)) // rng.choice([4, 25, 100])
    skill = rng.uniform(*rng.choice([[1, 1], [0.7, 1], [0.2, 0.9]]), person.max() + 1)
    guesses = rng.choice(k, len(row), p=rng.choice([shares / shares.sum(), np.ones(k) / k]))
    code = np.where(rng.random(len(row)) < skill[person], truth[row], guesses)
    code[rng.random(len(row)) < rng.choice([0, 0, 0.2])] = k
    y = Responses.from_codes(row, person, code, items=n, annotators=len(skill), classes=range(k))
    return X[:n], y, truth[:n], X[n:], truth[n:]


def lead_over_the_vote(X, y, truth):
    vote = MajorityVote().fit(y)
    proba = vote.consensus_proba_
    voted, winners = ~np.isnan(proba[:, 0]), proba == proba.max(axis=1, keepdims=True)
    expected = (winners & (vote.classes_ == truth[:, None])).sum(axis=1)[voted]
    right = CrowdClassifier().fit(X, y).consensus_["label"] == truth
    return right[voted].mean() - np.mean(expected / winners[voted].sum(axis=1))


def lead_over_logistic_regression(X, y, X_test, truth_test):
    sure = y.code < len(y.classes)
    rows, centre, scale = y.row[sure], X.mean(axis=0), X.std(axis=0)
    search = GridSearchCV(LogisticRegression(max_iter=300), {"C": [0.003, 0.1, 3]}, cv=KFold(3))
    search.fit((X[rows] - centre) / scale, y.code[sure])
    peer = search.score((X_test - centre) / scale, truth_test)
    return CrowdClassifier().fit(X, y).score(X_test, truth_test) - peer


@pytest.mark.parametrize("seed", range(25))
def test_the_consensus_is_never_clearly_worse_than_the_vote(seed):
    X, y, truth, *_ = random_crowd(seed)
    assert lead_over_the_vote(None, y, truth) > -0.03
    assert lead_over_the_vote(X, y, truth) > -0.03


@pytest.mark.parametrize("seed", range(25, 45))
def test_the_classifier_is_never_clearly_worse_than_logistic_regression(seed):
    X, y, _, *test = random_crowd(seed)
    assert lead_over_logistic_regression(X, y, *test) > -0.03
