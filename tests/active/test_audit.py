import numpy as np
import pytest
from scipy.stats import binomtest

from unsure_learn import Session
from unsure_learn.active import Strategy
from unsure_learn.active.strategies.registry import STRATEGIES
from unsure_learn.simulate import RecordedLabeller, run


def test_the_estimate_starts_from_gold_and_adds_held_out_answers(toy):
    session = toy.session(gold=dict(enumerate(toy.y[:60])))
    (start,) = session.estimated_accuracy().itertuples()
    assert (start.answers, start.items, start.against) == (0, 20, "gold")
    interval = binomtest(round(start.accuracy * 20), 20).proportion_ci(method="wilson")
    assert (start.low, start.high) == pytest.approx(interval, abs=1e-4)
    toy.play(session, 35)
    curve = session.estimated_accuracy()
    assert curve["answers"].tolist() == [0, 10, 20, 30, 35]
    last = curve.iloc[-1]
    assert (last["items"] > 20, last["against"]) == (True, "gold and answers")


def test_the_interval_mostly_holds_the_true_accuracy(toy):
    held = 0
    for seed in range(10):
        session = toy.session(gold=dict(enumerate(toy.y[:60])), random_state=seed)
        toy.play(session, 35)
        last = session.estimated_accuracy().iloc[-1]
        held += last["low"] < (session.predict(toy.X[60:]) == toy.y[60:]).mean() < last["high"]
    assert held >= 8


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_held_out_labels_change_no_question(toy, strategy):
    first, second = (
        toy.session(gold=dict(enumerate(toy.y[:45])), strategy=strategy) for _ in range(2)
    )
    held_out = first.evidence().pool.is_held_out
    second.add_gold(dict.fromkeys(np.flatnonzero(held_out[:45]), "cat"))
    for turn in range(25):
        query = first.ask(turn % 2)
        assert second.ask(turn % 2) == query
        first.tell(query, toy.y[query.item])
        second.tell(query, "cat" if held_out[query.item] else toy.y[query.item])
    assert held_out[first.history()["item"]].sum() == 3


@pytest.mark.parametrize("strategy", ["coach", "uncertainty"])
def test_useless_features_score_at_chance(strategy):
    estimates = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(400, 30)), rng.integers(2, size=400)
        session = Session(X, [0, 1], dict(enumerate(y[:60])), strategy=strategy, random_state=seed)
        run(session, RecordedLabeller(dict(enumerate(y))), 60, every=60)
        estimates.append(session.estimated_accuracy()["accuracy"].iloc[-1])
    assert np.mean(estimates) == pytest.approx(0.5, abs=0.1)


def test_gold_that_settles_answered_items_scores_nothing(toy):
    session = toy.session()
    toy.play(session, 60)
    before, history = session.estimated_accuracy()["items"].iloc[-1], session.history()
    rows = history["item"][history["label"].isin(toy.classes)].unique()
    session.add_gold({row: toy.y[row] for row in rows})
    assert len(rows) >= 30
    assert session.estimated_accuracy()["items"].iloc[-1] == before


@pytest.mark.parametrize(("audit", "scored"), [(None, False), (True, True)])
def test_a_users_strategy_is_audited_only_on_request(toy, audit, scored):
    session = toy.session(strategy=Strategy(), audit=audit)
    toy.play(session, 30)
    assert session.estimated_accuracy().empty != scored
