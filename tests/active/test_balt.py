from dataclasses import dataclass, field

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression

from unsure_learn import Session
from unsure_learn.active import BALT
from unsure_learn.active.strategies.balt import CandidateGains
from unsure_learn.simulate import LearningLabeller, run


@dataclass(frozen=True, kw_only=True)
class Watched(BALT):
    watch: object = field(default=None)

    def choose(self, turn):
        row = super().choose(turn)
        self.watch(self, turn, row)
        return row


def full_gains(strategy, turn, rows):
    """Eq 15 to 17, by scikit-learn's fits from scratch."""
    data, competence = turn.data, strategy.competence(turn.model)
    X, labels = data.space[np.arange(data.n_items)], data.gold.copy()
    labels[competence.votes.rows] = competence.votes.label

    def risk(row=0, label=labels[0]):
        y = np.where(np.arange(len(X)) == row, label, labels)
        fit = LogisticRegression(C=1 / strategy.penalty, tol=1e-8, solver="newton-cholesky")
        proba = fit.fit(X[y >= 0], y[y >= 0]).predict_proba(X[data.unlabelled(len(X))])
        return (1 - proba.max(axis=1)).sum()

    now, proba = risk(), turn.model.proba
    others = proba[rows.old] * (np.arange(3) != labels[rows.old])
    return (
        now - proba[rows.new] @ [risk(rows.new, y) for y in range(3)],
        competence.right_on(rows.gold, turn.annotator) * (risk(rows.gold, -1) - now),
        rows.mend * (now - others @ [risk(rows.old, y) for y in range(3)] / others.sum()),
    )


def watch(toy, check, rounds, **settings):
    gold = dict(enumerate(toy.y[:30]))
    session = toy.session(gold=gold, strategy=Watched(watch=check, **settings))
    run(session, LearningLabeller(toy.X, toy.y, random_state=0), rounds)
    return session.history()


def test_gains_and_choices_match_full_refits(toy):
    relabelled = []

    def check(strategy, turn, chosen):
        rows = strategy.candidates(turn)
        if rows.old is not None:
            gains, (new, gold, old) = (
                CandidateGains(strategy, turn, rows),
                full_gains(strategy, turn, rows),
            )
            assert_allclose(
                [gains.new(), gains.gold(), gains.relabel()], [new, gold, old], 0.01, 1e-3
            )
            rho = strategy.competence(turn.model).gold_rate(0, strategy.rho)
            relabelled.append(chosen == rows.old)
            assert relabelled[-1] == (old > max(0, (1 - rho) * new + rho * gold))

    watch(toy, check, 45)
    assert 0 < sum(relabelled) < len(relabelled)


def test_candidates_follow_eq_9_11_and_14(toy):
    mends = []

    def check(strategy, turn, _):
        rows, competence = strategy.candidates(turn), strategy.competence(turn.model)
        H, pool = entropy(turn.model.proba, axis=1), turn.data.unlabelled(1000)
        assert rows.new == pool[H[pool].argmax()]
        nearness = np.exp(competence.relevance)
        nearness[turn.mine.item[turn.mine.item < 30]] = 0
        assert rows.gold == np.argmax(H[:30] ** 0.3 * (nearness / nearness.sum()) ** 0.7)
        if len(turn.mine) > 1 and turn.mine.item[-1] < 30 and turn.sure[30:].max() in (1, 2):
            votes = competence.votes
            right = votes.right * turn.model.proba[votes.rows, votes.label]
            mend = (1 - right) * competence.right_again(0)
            assert (rows.old, rows.mend) == (competence.votes.rows[mend.argmax()], mend.max())
            mends.append(rows.mend)

    watch(toy, check, 30, gamma=0.3)
    assert mends


@pytest.mark.parametrize("equations", ["repaired", "printed"])
def test_an_item_is_asked_again_only_after_a_lesson_and_at_most_thrice(toy, equations):
    history = watch(toy, lambda *_: None, 150, rho=0.4, equations=equations)
    history["lessons"] = (history["kind"] == "gold").cumsum()
    asked = history[history["kind"] != "gold"]
    assert (asked["kind"] == "relabel").any()
    assert not asked.duplicated(["item", "lessons"]).any()
    assert asked["item"].value_counts().max() <= 3
    assert history[history["kind"] == "gold"]["item"].is_unique


def test_rho_sets_the_share_of_gold(toy):
    never, often = (watch(toy, lambda *_: None, 40, rho=rho)["kind"] for rho in (0, 0.5))
    assert set(never) == {"new"}
    assert (often == "gold").sum() > 10


def test_a_label_comes_with_the_chance_that_it_is_right(toy):
    session = Session(toy.X, toy.classes, strategy="balt")
    session.tell(session.ask("ann"), "fox")
    assert session.labels().loc[0, ["label", "confidence"]].tolist() == ["fox", pytest.approx(0.7)]
