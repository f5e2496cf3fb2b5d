import pickle
import shutil
import sqlite3
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from unsure_learn import UNSURE, Session
from unsure_learn.active import (
    AlreadyAnswered,
    Strategy,
    Uncertainty,
    read_gold_labels,
    read_history,
)
from unsure_learn.active.refits import refit_interval
from unsure_learn.active.strategies.registry import STRATEGIES


def act(session, toy, step):
    """One step of a script with open queries, undoing, abandoning and additions."""
    rng = np.random.default_rng(step)
    person, luck = ["ann", "bob", 3][rng.integers(3)], rng.random()
    if step == 14:
        return session.add_items(toy.X[100:])
    if step == 23:
        return session.add_gold({110: toy.y[110]}, {110: "Why"})
    last = session.last_answered(person)
    if luck < 0.15 and last and last.kind != "gold":
        return session.undo(person)
    query = session.ask(person)
    if luck < 0.2:
        session.abandon(query)
    return query, luck > 0.3 and session.tell(query, toy.answer(query))


@pytest.mark.parametrize(("every", "kind"), [(1, np.asarray), (3, sparse.csr_array)])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_reopening_after_every_step_changes_nothing(toy, tmp_path, strategy, every, kind):
    options = {"X": kind(toy.X[:100]), "strategy": strategy, "refit_every": every}
    steady = toy.session(**options)
    toy.session(**options, path=tmp_path).close()
    for step in range(45):
        with Session.open(tmp_path) as reopened:
            if step % 2:
                reopened.prepare()
            assert act(reopened, toy, step) == act(steady, toy, step)
    reopened = Session.open(tmp_path)
    np.testing.assert_array_equal(reopened.predict_proba(toy.X), steady.predict_proba(toy.X))
    pd.testing.assert_frame_equal(reopened.history(), steady.history())
    pd.testing.assert_frame_equal(reopened.labels(), steady.labels())


def test_a_slow_refit_holds_nobody_up_and_takes_effect_at_a_fixed_count(toy):
    go, fitted_to = threading.Event(), []

    class Slow(Strategy):
        def fit(self, data, previous):
            assert previous is None or go.wait(10)
            return super().fit(data, previous)

        def choose(self, turn):
            fitted_to.append(len(turn.model.data.answers))
            return turn.best()

    session = toy.session(strategy=Slow(), refit_every=4)
    toy.play(session, 5)
    go.set()
    toy.play(session, 8)
    assert fitted_to == [0] * 5 + [1] * 4 + [5] * 4
    assert len(session.model().data.answers) == 13


def test_only_large_projects_and_busy_teams_lag(toy):
    small = toy.session().evidence()
    assert [refit_interval(small, 99, working) for working in (0, 3, 20)] == [1, 1, 10]
    wide = Session(sparse.eye_array(10, 150_000, format="csr"), [0, 1])
    assert refit_interval(wide.evidence(), 1, 0) == 2
    large = Session(sparse.eye_array(200_000, format="csr"), [0, 1])
    assert [refit_interval(large.evidence(), team, 0) for team in (0, 20, 99)] == [10, 200, 250]


def test_a_project_is_never_overwritten(toy, tmp_path):
    toy.play(toy.session(path=tmp_path), 3)
    files = {file.name for file in tmp_path.glob("features*")}
    with pytest.raises(FileExistsError, match=r"Session\.open"):
        toy.session(path=tmp_path)
    assert {file.name for file in tmp_path.glob("features*")} == files
    assert len(Session.open(tmp_path).history()) == 3


def test_a_creation_that_was_cut_short_can_be_repeated(toy, tmp_path):
    (tmp_path / "journal.sqlite").touch()
    with pytest.raises(FileNotFoundError, match="did not finish"):
        Session.open(tmp_path)
    assert toy.session(path=tmp_path).ask("ann")


def test_what_cannot_be_opened_says_why(toy, tmp_path):
    with pytest.raises(ValueError, match="no project"):
        Session.open(tmp_path)
    assert not list(tmp_path.iterdir())
    toy.session(path=tmp_path).close()
    next(tmp_path.glob("features*")).write_bytes(b"")
    with pytest.raises(ValueError, match=r"features.*cannot be read"):
        Session.open(tmp_path)
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(ValueError, match=r"format 3.*Upgrade"):
        Session.open(tmp_path)
    (tmp_path / "journal.sqlite").write_text("item,label\n" * 100)
    with pytest.raises(ValueError, match="damaged"):
        Session.open(tmp_path)


def test_a_project_remembers_its_strategy(toy, tmp_path):
    class Mine(Strategy):
        pass

    toy.session(strategy=Uncertainty(measure="margin"), path=tmp_path / "a")
    assert Session.open(tmp_path / "a").strategy == Uncertainty(measure="margin")
    with pytest.raises(ValueError, match="uses the strategy uncertainty, not random"):
        Session.open(tmp_path / "a", "random")
    query = toy.session(strategy=Mine(), path=tmp_path / "b").ask("ann")
    with pytest.raises(ValueError, match="Mine, which is not built in"):
        Session.open(tmp_path / "b")
    assert Session.open(tmp_path / "b", Mine()).ask("ann") == query


def test_two_writers_see_each_other(toy, tmp_path):
    writers, alone = [toy.session(path=tmp_path), Session.open(tmp_path)], toy.session()
    for turn in range(10):
        query = writers[turn % 2].ask(turn % 3)
        assert query == alone.ask(turn % 3)
        assert writers[turn // 2 % 2].tell(query, "cat") == alone.tell(query, "cat")
        for writer in writers:
            with pytest.raises(AlreadyAnswered):
                writer.tell(query, "cat")
    pd.testing.assert_frame_equal(writers[0].history(), alone.history())


@pytest.mark.parametrize("every", [1, 5])
def test_threads_lose_nothing(toy, tmp_path, every):
    session = toy.session(path=tmp_path, refit_every=every)

    def label(person):
        asked = toy.play(session, 6, [person])
        session.labels()
        return asked

    with ThreadPoolExecutor(8) as pool:
        asked = [query for queries in pool.map(label, range(8)) for query in queries]
    history = Session.open(tmp_path).history()
    assert len(asked) == len({query.id for query in asked}) == 48
    given = sorted((query.annotator, query.item) for query in asked)
    assert sorted(zip(history["annotator"], history["item"], strict=True)) == given


@pytest.mark.parametrize("durable", [False, True])
def test_a_batch_is_all_or_nothing(toy, tmp_path, durable):
    session, twin = toy.session(path=tmp_path if durable else None), toy.session()

    def interrupted():
        with session.batch():
            toy.play(session, 2)
            session.add_items(toy.X[:3])
            raise KeyboardInterrupt

    with session.batch():
        assert toy.play(session, 4) == toy.play(twin, 4)
        with pytest.raises(ValueError, match="no answer to undo"):
            session.undo("nobody")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (session.n_answers(), session.evidence().n_items) == (4, len(toy.X))
    assert toy.play(session, 4) == toy.play(twin, 4)


@pytest.mark.parametrize("durable", [False, True])
@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_changing_the_callers_array_changes_no_session(toy, tmp_path, kind, durable):
    X = kind(toy.X)
    session = toy.session(X, path=tmp_path if durable else None)
    X *= 0
    assert toy.play(session, 5) == toy.play(toy.session(kind(toy.X)), 5)


def test_a_closed_session_says_so(toy, tmp_path):
    with toy.session(path=tmp_path) as session:
        pass
    with pytest.raises(ValueError, match="closed"):
        session.ask("ann")
    with pytest.raises(TypeError, match="Give it a path"):
        pickle.dumps(session)


def test_format_1_opens(tmp_path):
    shutil.copytree(Path(__file__).parent / "project-v1", tmp_path / "p")
    session = Session.open(tmp_path / "p")
    assert session.history().to_numpy().tolist() == [
        [2, "ann", "new", "left"],
        [7, "bob", "new", "unsure"],
        [7, 7, "new", "right"],
        [4, "ann", "new", "left"],
    ]
    assert session.gold() == {0: ("left", "Far left"), 9: ("right", None)}
    assert session.evidence().n_items == 12
    assert session.predict([[-3.0, 0], [3.0, 0]]).tolist() == ["left", "right"]
    query = session.ask("bob")
    assert (query.id, query.item) == (5, 5)
    session.tell(query, UNSURE)
    assert session.ask("bob").item != query.item


def test_format_1_takes_every_newer_change(tmp_path):
    shutil.copytree(Path(__file__).parent / "project-v1", tmp_path / "p")
    before = read_history(tmp_path / "p")
    with Session.open(tmp_path / "p", machines=["gpt"], overlap=2) as session:
        session.add_class("centre")
        session.set_aside("bob")
        session.add_responses(pd.DataFrame({"item": [3], "annotator": "gpt", "label": "left"}))
    session = Session.open(tmp_path / "p")
    assert (session.machines, session.aside, session.overlap) == (["gpt"], ["bob"], 2)
    assert session.gold() == {0: ("left", "Far left"), 9: ("right", None)}
    session.bring_back("bob")
    pd.testing.assert_frame_equal(session.history(times=True, aside=True)[:4], before)


def test_answers_and_gold_are_read_without_the_features(toy, tmp_path):
    with toy.session(path=tmp_path) as session:
        toy.play(session, 8)
        history, gold = session.history(times=True, aside=True), session.gold()
    next(tmp_path.glob("features*")).write_bytes(b"damaged")
    pd.testing.assert_frame_equal(read_history(tmp_path), history)
    assert read_gold_labels(tmp_path) == gold


@pytest.mark.parametrize("strategy", ["coach", "balt", "adaptive"])
def test_closing_unmaps_the_features(toy, tmp_path, strategy):
    session = toy.session(path=tmp_path, strategy=strategy, refit_every=3)
    toy.play(session, 20)
    session.labels(), session.estimated_accuracy(), session.crowd()
    mapped = weakref.ref(session.X.base)
    session.close()
    assert mapped() is None
