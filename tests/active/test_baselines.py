import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from unsure_learn import Session
from unsure_learn.active import QUIRE, AdaptiveAL, Impact
from unsure_learn.active.model import sure_votes


def known_labels(session):
    data = session.evidence()
    rows, counts = sure_votes(data)
    labels = data.gold.copy()
    labels[rows] = counts.argmax(axis=1)
    return labels


def refit(X, labels, row=None, label=None):
    """The class probabilities of standardised X, with one label changed."""
    y = np.where(np.arange(len(X)) == row, label, labels) if row is not None else labels
    fit = LogisticRegression(C=1 / (0.02 * X.shape[1]), tol=1e-8, solver="newton-cholesky")
    return fit.fit(X[y >= 0], y[y >= 0]).predict_proba(X)


def test_quire_matches_the_min_max_criterion_written_out(toy):
    X = scale(toy.X)
    session = toy.session(X, strategy="quire")
    toy.play(session, 8)
    labels, L = known_labels(session), np.linalg.inv(rbf_kernel(X) + np.eye(len(X)))
    known, free, expected = labels >= 0, np.flatnonzero(labels < 0), []
    y = np.where(labels[known, None] == np.arange(3), 1, -1)
    for s in free:
        rest = free[free != s]
        b = L[rest][:, known] @ y + L[rest, s, None]
        values = (y * (L[known][:, known] @ y)).sum(axis=0) + 2 * L[s, known] @ y
        expected.append(L[s, s] + max(values - (b * np.linalg.solve(L[rest][:, rest], b)).sum(0)))
    assert_allclose(QUIRE().score(session.model())[free], np.negative(expected))


@pytest.mark.parametrize("sample", [1500, 14])
def test_adaptive_density_is_the_variance_given_the_rest(toy, sample):
    X, strategy = scale(toy.X), AdaptiveAL(sample=sample)
    session = toy.session(X, strategy=strategy)
    toy.play(session, 18)
    rows, density = strategy.density(session.evidence())
    assert (known_labels(session)[rows] < 0).all()
    assert 7 <= len(rows) <= sample
    K = rbf_kernel(X[rows]) + 0.01 * np.eye(len(rows))
    variance = K[0, 0] - K[0, 1:] @ np.linalg.solve(K[1:, 1:], K[0, 1:])
    assert_allclose(density[0], 0.5 * np.log(K[0, 0] / variance))


def test_adaptive_asks_the_nominee_with_the_least_expected_error(toy):
    X = scale(toy.X)
    session, contested = toy.session(X, strategy=AdaptiveAL(penalty=0.02), audit=False), 0
    for _ in range(4):
        labels, (rows, density) = known_labels(session), AdaptiveAL().density(session.evidence())
        proba = refit(X, labels)
        f = entropy(proba[rows], axis=1)
        nominees = {rows[np.argmax(f**b * density ** (1 - b))] for b in np.arange(1, 11) / 10}
        error = {
            row: proba[row] @ [(1 - refit(X, labels, row, y)[rows].max(1)).sum() for y in range(3)]
            for row in nominees
        }
        query, contested = session.ask("ann"), contested + (len(nominees) > 1)
        assert error[query.item] < min(error.values()) + 0.02
        session.tell(query, toy.y[query.item])
    assert contested


def line(strategy):
    """Two classes on a line with plenty of gold, and a pool of rows 40 to 49 on the right."""
    X = np.r_[np.linspace(-3, -1, 20), np.linspace(1, 3, 20), np.linspace(1.5, 3, 10)][:, None]
    return Session(X, ["a", "b"], dict(enumerate("a" * 20 + "b" * 20)), strategy=strategy)


def test_absolute_majority_asks_others_until_two_agree():
    session = line("amr")
    session.tell(first := session.ask("ann"), "a")
    assert first.item == 40
    assert session.ask("ann").kind == "new"
    for name in ("bob", "cy"):
        query = session.ask(name)
        assert (query.item, query.kind) == (40, "relabel")
        session.tell(query, "b")
    assert session.ask("dee").kind == "new"
    assert session.labels()["label"].tolist() == ["b"]


def test_absolute_majority_leaves_a_consistent_answer_alone():
    session = line("amr")
    session.tell(session.ask("ann"), "b")
    assert session.ask("bob").kind == "new"


def test_impact_asks_the_vote_that_changes_more_predictions(toy):
    X = scale(toy.X)
    session = toy.session(X, strategy=Impact(penalty=0.02), audit=False)
    for turn in range(40):
        labels, (rows, counts) = known_labels(session), sure_votes(session.evidence())
        query, proba, free = session.ask(turn), refit(X, labels), np.flatnonzero(labels < 0)
        if turn:

            def changes(row, labels=labels, proba=proba, free=free):
                after = np.array([refit(X, labels, row, y)[free].argmax(1) for y in range(3)])
                return (after != proba[free].argmax(1)).sum(axis=1)

            belief = proba[rows] * 6.0**counts
            old, new = entropy(belief, axis=1).argmax(), free[entropy(proba[free], axis=1).argmax()]
            again = (0.125 + 0.625 * belief[old] / belief[old].sum()) @ changes(rows[old]) / 2
            fresh = (0.125 + 0.625 * proba[new]) @ changes(new)
            assert query.item == (rows[old] if again > fresh else new)
        if query.kind == "relabel":
            return
        session.tell(query, toy.classes[turn % 3])
    pytest.fail("nothing was relabelled")
