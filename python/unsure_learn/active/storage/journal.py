"""Every change to a session, written to the journal and to the ledger together."""

import json
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from unsure_learn._typing import Array, Features, Floats, Ints
from unsure_learn.active.evidence import (
    GOLD,
    IMPORTED,
    NEW,
    Answers,
    Evidence,
    ItemPool,
    PoolFeatures,
)
from unsure_learn.active.inputs import Classes
from unsure_learn.active.queries import Annotator
from unsure_learn.active.rule.shortlist import stack
from unsure_learn.active.storage.checkpoints import Checkpoint, read_checkpoint
from unsure_learn.active.storage.ledger import Asked, Ledger, read_only
from unsure_learn.active.storage.records import SessionSettings, annotators_of, settings_of
from unsure_learn.active.storage.schema import FORMAT_1
from unsure_learn.active.storage.store import Store


class Answer(NamedTuple):
    version: int
    query: int
    item: int
    code: int
    kind: int


class Journal:
    """Use everything here inside `transaction`.

    The journal is the truth and the ledger its copy, which is read again whenever they may differ:
    after a change that failed, after a change by another process, and after a `revision`.
    """

    ledger: Ledger
    settings: SessionSettings
    classes: Classes
    #: Counts of changes of any kind, of queries, and of answers to queries (undone ones too).
    version: int
    asked: int
    told: int

    def __init__(self, store: Store, estimator: Any) -> None:
        self.store, self.db, self.estimator = store, store.db, estimator
        self.lock = threading.RLock()
        #: How often the ledger was read; what was derived from an earlier one is out of date.
        self.readings = 0
        self._seen: int | None = None
        self._depth = 0
        self._files: list[str] = []

    def create(self, settings: SessionSettings, X: Features) -> None:
        """Call within a transaction of the store."""
        self.store.create(FORMAT_1)
        self.db.execute("INSERT INTO project VALUES (NULL, 0, 0, 0)")
        self.write_settings(settings)
        self.write_features(X)
        self.read()

    @contextmanager
    def transaction(self, *, write: bool = False, durable: bool = True) -> Iterator[Ledger]:
        """One that is inside another is part of it, and commits with it."""
        with self.lock:
            changes = self.db.total_changes if self.store.is_open else 0
            outermost = not self._depth
            self._depth += 1
            try:
                if outermost:
                    with self.store.transaction(write=write, durable=durable):
                        if (seen := self.store.pragma("data_version")) != self._seen:
                            self.read()
                            self._seen = seen
                        yield self.ledger
                        self._check_unspoilt()
                else:
                    self._check_unspoilt()
                    with self.store.explained():
                        yield self.ledger
            except BaseException as error:
                refused = isinstance(error, ValueError) and self.store.is_open
                if not refused or self.db.total_changes != changes:
                    self._seen = None
                raise
            finally:
                self._depth -= 1

    def _check_unspoilt(self) -> None:
        if self._seen is None:
            raise RuntimeError("A step of this batch failed, so none of the batch was saved.")

    @contextmanager
    def revision(self) -> Iterator[Ledger]:
        """A transaction for the `write_` methods. If any wrote, the next refit starts afresh."""
        with self.transaction(write=True) as ledger:
            changes = self.db.total_changes
            yield ledger
            if self.db.total_changes != changes:
                self._count(version=1)
                self.db.execute("DELETE FROM checkpoint")
                self.read()

    def read(self) -> None:
        """Fill the ledger from the journal."""
        counts = self.db.execute("SELECT version, asked, told FROM project").fetchone()
        self.version, self.asked, self.told = counts
        self.settings = settings_of(self.db)
        self.classes = Classes(self.settings.classes)
        files = [file for (file,) in self.db.execute("SELECT file FROM features ORDER BY part")]
        if files != self._files:
            X = stack([self.store.read_features(file) for file in files])
            self._files, self._features = (
                files,
                PoolFeatures(X, self.settings.seed, self.settings.columns),
            )
        gold = np.full(self._features.X.shape[0], -1, np.int32)
        rows, codes = self._columns(2, "SELECT item, code FROM gold")
        gold[rows] = codes
        aside, machine = self._columns(2, "SELECT aside, machine FROM annotators") > 0
        # With the undone answers, which a checkpoint may have been fitted to.
        log = self._columns(
            6, "SELECT item, annotator, code, kind, version, ifnull(undone, 0) FROM answers"
        )
        item, annotator, _, kind, _, undone = log
        kind[(kind == GOLD) & (gold[item] < 0)] = NEW  # the gold was taken back
        self._log = log[:, ~(aside | machine)[annotator]]
        by_machine = (machine & ~aside)[annotator] & (undone == 0)
        stated = self.db.execute("SELECT confidence FROM answers") if by_machine.any() else None
        pool = ItemPool(
            self._features,
            read_only(gold),
            np.array(self.classes.labels),
            self._columns(1, "SELECT item FROM held_out ORDER BY place")[0],
            Answers(*log[:4, by_machine]),
            np.array(stated.fetchall(), float)[by_machine, 0] if stated else np.empty(0),
            self.estimator,
        )
        asked = [Asked(*row) for row in self.db.execute("SELECT * FROM queries")]
        self.ledger = Ledger(pool, self._table(self.version), annotators_of(self.db), asked)
        self.ledger.answered.update(dict(enumerate(np.bincount(annotator[undone == 0]).tolist())))
        self.ledger.aside.update(np.flatnonzero(aside).tolist())
        self.ledger.machines.update(np.flatnonzero(machine).tolist())
        self.readings += 1

    def _columns(self, width: int, query: str) -> Array:
        cells = np.fromiter(chain.from_iterable(self.db.execute(query)), np.int32)
        return cells.reshape(-1, width).T

    def _table(self, version: int) -> Array:
        given, undone = self._log[4:]
        stands = (given <= version) & ((undone == 0) | (undone > version))
        return np.ascontiguousarray(self._log[:4, stands])

    def evidence(self) -> Evidence:
        return self.ledger.evidence(self.version)

    def checkpoint(self) -> Checkpoint | None:
        """The last checkpoint; call it before any answer is added to the ledger that was read."""

        def as_of(version: int) -> Evidence:
            answers = Answers(*read_only(self._table(version)))
            return Evidence(self.ledger.pool, answers, self.ledger.annotators, version).blinded

        return read_checkpoint(self.db, as_of)

    def close(self) -> None:
        """Let go of the database, and of the features, which may be mapped from their file."""
        self.store.close()
        self.__dict__.pop("ledger", None)
        self.__dict__.pop("_features", None)

    def enrol(self, annotator: Annotator) -> int:
        """The code of an annotator, who may be new."""
        if (code := self.ledger.codes.get(str(annotator))) is None:
            code = self.ledger.enrol(annotator)
            self.db.execute(
                "INSERT INTO annotators (annotator, id) VALUES (?, ?)",
                (code, json.dumps(annotator)),
            )
        return code

    def ask(self, annotator: int, item: int, kind: int) -> Asked:
        self._count(asked=1)
        return self.open(Asked(annotator, self.asked, item, kind, time.time(), True))

    def open(self, query: Asked) -> Asked:
        self.db.execute("INSERT OR REPLACE INTO queries VALUES (?, ?, ?, ?, ?, ?)", query)
        self.ledger.open(query)
        return query

    def release(self, annotator: int) -> None:
        self.db.execute("DELETE FROM queries WHERE annotator = ?", (annotator,))
        self.ledger.release(annotator)

    def answer(self, query: Asked, code: int, seconds: float) -> None:
        self._count(version=1, told=1)
        row = self.version, query.id, query.item, query.annotator, code, query.kind, seconds
        self.db.execute(
            "INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)", (*row, time.time())
        )
        self.release(query.annotator)
        self.ledger.append(query, code)

    def last_answer(self, annotator: int, query: int | None = None) -> Answer | None:
        """This person's last answer to a query that stands, or the one to a given query."""
        row = self.db.execute(
            "SELECT version, query, item, code, kind FROM answers WHERE annotator = :annotator "
            "AND undone IS NULL AND query = ifnull(:query, query) ORDER BY version DESC LIMIT 1",
            {"annotator": annotator, "query": query},
        ).fetchone()
        return row and Answer(*row)

    def undo(self, annotator: int, answer: Answer) -> Asked:
        self._count(version=1)
        self.db.execute(
            "UPDATE answers SET undone = ? WHERE version = ?", (self.version, answer.version)
        )
        self.ledger.remove_last(annotator)
        if other := self.ledger.held.get(answer.item):
            self.open(other._replace(held=False))
        return self.open(
            Asked(annotator, answer.query, answer.item, answer.kind, time.time(), True)
        )

    def explanation(self, item: int) -> str | None:
        row = self.db.execute("SELECT text FROM explanations WHERE item = ?", (item,)).fetchone()
        return row and row[0]

    def every_answer(self) -> Array:
        """The item, annotator and code of each answer ever given, as three rows."""
        return self._columns(3, "SELECT item, annotator, code FROM answers")

    def write_answers(self, table: Array, confidence: Floats) -> None:
        """Add answers that were given elsewhere, laid out as those of `every_answer`."""
        versions = range(self.version + 1, self.version + 1 + len(confidence))
        self.db.executemany(
            f"INSERT INTO answers VALUES (?, NULL, ?, ?, ?, {IMPORTED}, NULL, ?, NULL, ?)",
            zip(versions, *table.tolist(), repeat(time.time()), confidence.tolist(), strict=False),
        )
        self._count(version=len(versions))

    def write_settings(self, settings: SessionSettings) -> None:
        self.db.execute("UPDATE project SET settings = ?", (json.dumps(settings._asdict()),))

    def write_features(self, X: Features) -> None:
        self.db.execute("INSERT INTO features VALUES (NULL, ?)", (self.store.write_features(X),))

    def write_gold(self, gold: dict[int, int], texts: dict[int, str]) -> None:
        self.db.executemany("INSERT OR REPLACE INTO gold VALUES (?, ?)", gold.items())
        self.db.executemany("INSERT OR REPLACE INTO explanations VALUES (?, ?)", texts.items())

    def write_not_gold(self, rows: Iterable[int]) -> None:
        for row in rows:
            self.db.execute("DELETE FROM gold WHERE item = ?", (row,))
            self.db.execute("DELETE FROM explanations WHERE item = ?", (row,))
            self.db.execute(
                "UPDATE queries SET kind = ? WHERE item = ? AND kind = ?", (NEW, row, GOLD)
            )

    def write_held_out(self, rows: Ints) -> None:
        self.db.executemany("INSERT INTO held_out VALUES (NULL, ?)", zip(rows.tolist()))

    def write_annotator(self, code: int, column: str, value: Any) -> None:
        self.db.execute(
            f"UPDATE annotators SET {column} = ? WHERE annotator = ? AND {column} != ?",
            (value, code, value),
        )

    def write_classes(self, labels: list[Any]) -> None:
        """The new label of each present class, and then any new classes. The codes follow."""
        classes = Classes(labels)
        codes = [*map(classes.code, labels[: len(self.classes)]), len(classes)]
        cases = " ".join(f"WHEN {old} THEN {new}" for old, new in enumerate(codes))
        for table in ("answers", "gold"):
            self.db.execute(f"UPDATE {table} SET code = CASE code {cases} END")
        self.write_settings(self.settings._replace(classes=classes.labels))

    def _count(self, version: int = 0, asked: int = 0, told: int = 0) -> None:
        counts = self.version + version, self.asked + asked, self.told + told
        if version or asked or told:
            self.db.execute("UPDATE project SET version = ?, asked = ?, told = ?", counts)
        self.version, self.asked, self.told = counts
