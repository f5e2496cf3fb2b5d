from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from unsure_learn import UNSURE, Session
from unsure_learn.active import AlreadyAnswered, Feedback, Strategy
from unsure_learn.active.strategies.registry import STRATEGIES


class GoldFirst(Strategy):
    def choose(self, turn):
        gold = turn.unseen(turn.data.gold_rows)
        return gold[0] if len(gold) else turn.best()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_same_seed_and_answers_give_the_same_queries(toy, strategy):
    watched, asked = toy.session(strategy=strategy), []
    for _ in range(5):
        asked += toy.play(watched, 3)
        watched.predict(toy.X), watched.labels()
    assert asked == toy.play(toy.session(strategy=strategy), 15)


def test_another_seed_gives_other_queries(toy):
    first, second = (toy.session(strategy="random", random_state=seed) for seed in (0, 1))
    assert toy.play(first, 5) != toy.play(second, 5)


def test_learns_from_any_storage_without_gold(toy, store):
    session = toy.session(store(toy.X), gold=None)
    toy.play(session, 60)
    assert (session.predict(store(toy.X)) == toy.y).mean() > 0.75
    np.testing.assert_allclose(session.predict_proba(toy.X).sum(axis=1), 1)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_the_features_does_not_matter(toy, scale):
    plain, scaled = (toy.session(toy.X * factor, strategy="random") for factor in (1, scale))
    assert toy.play(plain, 20) == toy.play(scaled, 20)
    expected = plain.predict_proba(toy.X)
    np.testing.assert_allclose(scaled.predict_proba(toy.X * scale), expected, atol=5e-3)


def test_a_class_with_no_answer_is_unlikely_but_possible(toy):
    session = Session(toy.X, [*toy.classes, "owl"], toy.gold)
    owl = session.predict_proba(toy.X)[:, 3]
    assert 0 < owl.min() <= owl.max() < 0.2


def test_before_any_answer(toy):
    session = toy.session(gold=None)
    np.testing.assert_allclose(session.predict_proba(toy.X[:2]), 1 / 3)
    assert list(session.history()) == ["item", "annotator", "kind", "label"]
    assert session.history(times=True).empty
    assert session.labels().empty
    assert len(session.responses()) == len(toy.X)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_item_is_open_twice_and_the_pool_runs_out(toy, strategy):
    session = toy.session(toy.X[:8], gold={0: toy.y[0]}, strategy=strategy)
    people = ["ann", "bob", 3]
    for _ in range(60):
        queries = [query for query in map(session.ask, people) if query]
        assert len({query.item for query in queries}) == len(queries)
        for query in queries:
            assert session.ask(query.annotator) == query
            session.tell(query, toy.y[query.item])
        if not queries:
            break
    assert not queries
    assert set(session.history()["item"]) >= set(range(1, 8))


def test_unsure_sends_the_item_to_somebody_else_and_then_lets_it_be(toy):
    session = toy.session(toy.X[:1], gold=None, strategy="uncertainty")
    for person in "abc":
        assert session.tell(session.ask(person), UNSURE) == Feedback()
        assert session.ask(person) is None
    assert session.ask("d") is None
    assert session.labels()["label"].item() in toy.classes


def test_gold_feedback(toy):
    session = toy.session(gold={4: "dog", 9: "cat"}, explanations={4: "Ears"}, strategy=GoldFirst())
    query = session.ask("ann")
    assert (query.item, query.kind) == (4, "gold")
    assert session.tell(query, "fox") == Feedback(False, "dog", "Ears")
    assert session.tell(session.ask("ann"), " CAT") == Feedback(True, "cat", None)
    with pytest.raises(ValueError, match="gold cannot be undone"):
        session.undo("ann")


def test_the_tables_show_who_said_what():
    class Same(Strategy):
        def choose(self, turn):
            return 2

    session = Session(np.eye(4), [7, -1], strategy=Same())
    for person, label in [("a", 7), ("b", 7), ("c", -1), ("d", UNSURE), ("a", -1)]:
        session.tell(session.ask(person), label, seconds=1.5)
    history = session.history(times=True)
    assert history["kind"].tolist() == ["new", *["relabel"] * 4]
    assert history["label"].tolist() == [7, 7, -1, UNSURE, -1]
    assert history["seconds"].tolist() == [1.5] * 5
    assert session.responses().to_frame()["label"].tolist() == [-1, 7, -1, UNSURE]
    (row,) = session.labels().itertuples()
    assert (row.item, row.label, row.answers, row.overruled) == (2, -1, (-1, 7, -1, UNSURE), True)
    assert 0.5 < row.confidence < 1


@pytest.mark.parametrize(("classes", "label"), [([0, 1], np.True_), ([False, True], 1)])
def test_true_is_one(classes, label):
    session = Session(np.eye(3), classes)
    session.tell(session.ask("ann"), label)
    assert repr(session.history()["label"].item()) == repr(classes[1])


def test_undo_reopens_the_query_and_forgets_the_answer(toy):
    session, twin = (toy.session(strategy="uncertainty") for _ in range(2))
    toy.play(session, 6), toy.play(twin, 6)
    query = session.ask("ann")
    session.tell(query, "fox")
    dropped = session.ask("ann")
    assert session.undo("ann") == query == session.ask("ann")
    pd.testing.assert_frame_equal(session.history(), twin.history())
    np.testing.assert_allclose(session.predict_proba(toy.X), twin.predict_proba(toy.X), atol=5e-3)
    with pytest.raises(ValueError, match="Unknown query"):
        session.tell(dropped, "cat")
    session.tell(query, "cat")
    assert session.history()["label"].iloc[-1] == "cat"
    with pytest.raises(ValueError, match="no answer to undo"):
        session.undo("nobody")


def test_an_abandoned_query_goes_back_to_the_pool(toy):
    session = toy.session(strategy="uncertainty")
    query = session.ask("ann")
    session.abandon(query)
    assert session.ask("bob").item == query.item


def test_an_expired_query_goes_to_others_but_a_late_answer_is_kept(toy):
    session = toy.session(strategy="uncertainty", expire_after=0)
    slow, quick = session.ask("ann"), session.ask("bob")
    assert slow.item == quick.item
    session.tell(slow, "cat"), session.tell(quick, "dog")
    assert session.labels()["answers"].item() == ("cat", "dog")


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_items_and_gold_can_be_added(toy, kind):
    session = toy.session(kind(toy.X[:2]), gold=None, strategy=GoldFirst())
    assert len(toy.play(session, 3, ["ann"])) == 2
    assert session.add_items(toy.X[2:5]) == range(2, 5)
    session.add_gold({4: "dog"}, {4: "Ears"})
    assert session.tell(session.ask("ann"), "dog") == Feedback(True, "dog", "Ears")
    assert {query.item for query in toy.play(session, 3, ["ann"])} == {2, 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": [[0.0], [np.nan]]}, "NaN"),
        ({"X": sparse.csr_array([[np.inf]])}, "infinity"),
        ({"X": np.empty((0, 2))}, "0 sample"),
        ({"classes": ["a"]}, "2 to 1,000 classes"),
        ({"classes": "ab"}, "list of labels"),
        ({"classes": ["a", "A"]}, "same class"),
        ({"classes": ["a", 1]}, "all text or all numbers"),
        ({"classes": ["a", "b", "Not sure"]}, "cannot be a class"),
        ({"gold": {3: "a"}}, "row 3 is out of range"),
        ({"gold": {-1: "a"}}, "row -1 is out of range"),
        ({"gold": {0: "c"}}, "'c' of row 0 is not a class"),
        ({"gold": {0: UNSURE}}, "not unsure"),
        ({"gold": ["a"]}, "dict"),
        ({"explanations": {5: "why"}}, "out of range"),
        ({"strategy": "best"}, "one of"),
        ({"random_state": -1}, "random_state"),
        ({"refit_every": 0}, "refit_every"),
    ],
)
def test_bad_arguments_create_nothing(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        Session(**{"X": np.eye(3), "classes": ["a", "b"], **options}, path=tmp_path / "p")
    assert not (tmp_path / "p").exists()


def test_bad_calls_change_nothing(toy):
    session, twin = toy.session(), toy.session()
    (done,), _ = toy.play(session, 1), toy.play(twin, 1)
    query, _ = session.ask("ann"), twin.ask("ann")
    for call, message in [
        (lambda: session.tell(query, "owl"), "'owl' is not a class"),
        (lambda: session.tell(query, None), "not a class"),
        (lambda: session.tell(query, ["cat"]), "not a class"),
        (lambda: session.tell(query, "cat", seconds=np.nan), "seconds"),
        (lambda: session.tell(None, "cat"), "Unknown query"),
        (lambda: session.tell(replace(query, item=query.item + 1), "cat"), "Unknown query"),
        (lambda: session.tell(replace(query, annotator="bob"), "cat"), "Unknown query"),
        (lambda: session.tell(done, "cat"), "already answered"),
        (lambda: session.ask(None), "name or an integer"),
        (lambda: session.add_items(np.full((1, 4), np.nan)), "NaN"),
        (lambda: session.add_items(np.eye(3)), "3 features"),
        (lambda: session.add_gold({0: "cat", 999: "cat"}), "out of range"),
        (lambda: session.predict(np.eye(3)), "3 features"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(AlreadyAnswered) as caught:
        session.tell(done, "fox")
    assert caught.value.label == toy.answer(done)
    assert toy.play(session, 9) == toy.play(twin, 9)


def test_columns_in_another_order_are_refused(toy):
    frame = pd.DataFrame(toy.X, columns=list("abcd"))
    with pytest.raises(ValueError, match="columns"):
        toy.session(frame).predict(frame[list("dcba")])


@pytest.mark.parametrize(("row", "message"), [(999, "row of X"), (0, "somebody else has open")])
def test_a_strategy_cannot_break_the_rules(toy, row, message):
    class Careless(Strategy):
        def choose(self, turn):
            return row if turn.annotator else 0

    session = toy.session(strategy=Careless())
    query = session.ask("ann")
    with pytest.raises(ValueError, match=message):
        session.ask("bob")
    session.tell(query, "cat")
    assert len(session.history()) == 1
