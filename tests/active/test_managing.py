"""Running a project: earlier answers, overlap, people and classes."""

import numpy as np
import pandas as pd
import pytest

from unsure_learn import UNSURE, Responses, Session
from unsure_learn.active import Feedback
from unsure_learn.active.strategies.registry import STRATEGIES


def answers(*rows):
    return pd.DataFrame(rows, columns=["item", "annotator", "label"])


def test_earlier_answers_come_in_once(toy, tmp_path):
    session = toy.session(path=tmp_path)
    first = answers((20, "ann", "Cat"), (20, "bob", "unsure"), (21, "ann", "fox"))
    assert session.add_responses(first) == 3
    assert session.add_responses(answers((21, "ANN", "dog"), (20, "ann", "cat"))) == 1
    assert Session.open(tmp_path).add_responses(first) == 0
    assert session.responses().to_frame()["label"].tolist() == ["cat", UNSURE, "dog"]
    assert set(session.history()["kind"]) == {"imported"}
    with pytest.raises(ValueError, match="no answer to undo"):
        session.undo("ann")
    assert not {20, 21} & {query.item for query in toy.play(session, 150, ["ann"])}


def test_answers_that_name_nobody_all_count(toy):
    session = toy.session()
    y = Responses.from_frame(pd.DataFrame({"item": 20, "label": ["cat", "cat", "dog"]}))
    assert [session.add_responses(y) for _ in range(2)] == [3, 0]
    assert session.labels()["answers"].item() == ("cat", "cat", "dog")


@pytest.mark.parametrize(
    ("row", "message"),
    [((3, "ann", "owl"), "'owl' is not a class"), (("a", "ann", "cat"), "items=")],
)
def test_bad_answers_change_nothing(toy, row, message):
    session = toy.session()
    with pytest.raises(ValueError, match=message):
        session.add_responses(Responses.from_frame(answers((2, "bob", "cat"), row)))
    assert session.history().empty


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_machines_make_no_item_count_as_asked(toy, strategy):
    session = toy.session(toy.X[:20], gold=None, strategy=strategy, machines=["gpt"])
    session.add_responses(answers(*((row, "gpt", toy.y[row]) for row in range(20))))
    assert (session.n_answers(), session.n_answers("gpt"), len(session.history())) == (0, 20, 20)
    asked = toy.play(session, 30, ["ann"])
    assert sorted((query.item, query.kind) for query in asked) == [(n, "new") for n in range(20)]
    with pytest.raises(ValueError, match="is a machine"):
        session.ask("gpt")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_overlap_gives_slower_people_what_the_quick_one_took(toy, strategy):
    session = toy.session(toy.X[:30], gold=None, strategy=strategy, overlap=3)
    quick = {query.item for query in toy.play(session, 12, ["ann"])}
    for person in ("bob", "cy"):
        assert {query.item for query in toy.play(session, 12, [person])} == quick
    toy.play(session, 100)
    assert session.history().groupby("item")["annotator"].nunique().tolist() == [3] * 30


def test_answers_that_are_set_aside_count_for_nothing_until_they_are_brought_back(toy):
    session = toy.session()
    toy.play(session, 21)
    history, labels = session.history(), session.labels()
    session.ask("bob"), session.set_aside("bob"), session.set_aside("bob")
    assert session.ask("bob") is None
    assert (session.aside, session.n_answers(), session.n_answers("bob")) == (["bob"], 14, 7)
    assert "bob" not in session.responses().annotators
    assert session.history(aside=True)["aside"].tolist() == [False, True, False] * 7
    session.bring_back("bob")
    pd.testing.assert_frame_equal(session.history(), history)
    assert session.labels()["answers"].equals(labels["answers"])


def test_the_answer_on_screen_is_kept_when_a_person_is_set_aside(toy):
    session = toy.session()
    query = session.ask("bob")
    session.set_aside("bob")
    session.tell(query, "cat")
    assert (session.n_answers(), session.n_answers("bob")) == (0, 1)
    session.bring_back("bob")
    assert session.n_answers() == 1


def test_a_renamed_person_keeps_their_answers_and_query(toy):
    session = toy.session()
    toy.play(session, 6)
    query = session.ask("ann")
    with pytest.raises(ValueError, match="already an annotator 'bob'"):
        session.rename_annotator("ann", "bob")
    session.rename_annotator("ann", "Anne"), session.rename_annotator("nobody", "somebody")
    assert (session.n_answers("Anne"), session.n_answers("ann")) == (2, 0)
    assert session.ask("Anne").id == query.id


@pytest.mark.parametrize("strategy", ["coach", "balt"])
def test_changing_the_classes_changes_no_answer(toy, tmp_path, strategy):
    session, other = toy.session(path=tmp_path, strategy=strategy), Session.open(tmp_path)
    toy.play(session, 30)
    said = session.history()["label"]
    assert UNSURE in set(said)
    other.add_class("ant"), other.rename_class("cat", "lynx")
    assert session.classes_.tolist() == ["ant", "dog", "fox", "lynx"]
    assert session.history()["label"].tolist() == said.replace("cat", "lynx").tolist()
    truth = np.where(toy.y == "cat", "lynx", toy.y)
    assert all(label == truth[row] for row, (label, _) in session.gold().items())
    assert np.mean(session.predict(toy.X) == truth) > 0.7
    for change in (lambda: session.add_class("Dog"), lambda: session.rename_class("ant", "fox")):
        with pytest.raises(ValueError, match="same class"):
            change()


@pytest.mark.parametrize("strategy", ["coach", "balt"])
def test_gold_can_be_taken_back(toy, strategy):
    session = toy.session(strategy=strategy)
    toy.play(session, 20)
    while (query := session.ask("dee")).kind != "gold":
        session.tell(query, toy.y[query.item])
    history = session.history()
    session.remove_gold(toy.gold)
    assert session.gold() == {}
    pd.testing.assert_frame_equal(session.history(), history)
    assert session.tell(query, "cat") == Feedback()
    assert not session.labels()["gold"].any()
    assert "gold" not in {query.kind for query in toy.play(session, 10)}


def test_status_says_why_nothing_is_left(toy):
    session = toy.session(toy.X[:1], gold=None, strategy="random", overlap=2)
    assert session.status() == session.status("ann") == "open"
    query = session.ask("ann")
    assert (session.status("ann"), session.status("bob")) == ("open", "waiting")
    session.tell(query, "cat")
    assert (session.status("ann"), session.status()) == ("waiting", "open")
    session.ask("bob"), session.release("bob")
    session.tell(session.ask("cy"), "cat")
    assert session.status() == session.status("bob") == "finished"
