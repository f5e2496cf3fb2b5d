"""Every change to a session, written to the journal and to the ledger together."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from unsure_learn import __version__
from unsure_learn._typing import Array, Features
from unsure_learn.active.evidence import Answers, Evidence, Pool
from unsure_learn.active.model import Model
from unsure_learn.active.queries import Annotator
from unsure_learn.active.refits import Checkpoint
from unsure_learn.active.storage.ledger import Asked, Ledger, read_only
from unsure_learn.active.storage.store import Store

SCHEMA = """
CREATE TABLE project (settings TEXT, version INT, asked INT, told INT);
CREATE TABLE features (part INTEGER PRIMARY KEY, file TEXT);
CREATE TABLE gold (item INTEGER PRIMARY KEY, code INT);
CREATE TABLE explanations (item INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE annotators (annotator INTEGER PRIMARY KEY, id TEXT);
CREATE TABLE queries (
    annotator INTEGER PRIMARY KEY, query INT, item INT, kind INT, time REAL, held INT);
CREATE TABLE answers (
    version INTEGER PRIMARY KEY, query INT, item INT, annotator INT, code INT, kind INT,
    seconds REAL, time REAL, undone INT);
CREATE INDEX answers_by_annotator ON answers (annotator);
CREATE TABLE checkpoint (version INT, alpha REAL, pending INT, due INT, written_by TEXT);
CREATE TABLE arrays (name TEXT PRIMARY KEY, dtype TEXT, shape TEXT, bytes BLOB)
"""


class Answer(NamedTuple):
    version: int
    query: int
    item: int
    code: int
    kind: int


def stack(parts: list[Features]) -> Features:
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)


class Journal:
    """Use everything here inside `transaction`.

    The journal is the truth and the ledger its copy, which is read again whenever they may differ:
    after a change that failed, and after a change by another process.
    """

    ledger: Ledger
    #: Counts of changes of any kind, of queries, and of answers (undone ones too).
    version: int
    asked: int
    told: int

    def __init__(self, store: Store) -> None:
        self.store, self.db = store, store.db
        self.lock = threading.RLock()
        #: How often the ledger was read; what was derived from an earlier one is out of date.
        self.readings = 0
        self._seen: int | None = None
        self._depth = 0
        self._features: tuple[list[str], Features] = [], None

    def create(
        self, settings: dict[str, Any], X: Features, gold: dict[int, int], texts: dict[int, str]
    ) -> None:
        with self.store.transaction(write=True):
            self.store.create(SCHEMA)
            self.db.execute("INSERT INTO project VALUES (?, 0, 0, 0)", (json.dumps(settings),))
            self._write_pool(X, gold, texts)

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
                            self._read()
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

    def _read(self) -> None:
        settings, self.version, self.asked, self.told = self.db.execute(
            "SELECT * FROM project"
        ).fetchone()
        self.settings: dict[str, Any] = json.loads(settings)
        files = [file for (file,) in self.db.execute("SELECT file FROM features ORDER BY part")]
        if files != self._features[0]:
            self._features = files, stack([self.store.read_features(file) for file in files])
        X = self._features[1]
        gold = np.full(X.shape[0], -1, np.int32)
        rows, codes = self._columns(2, "SELECT item, code FROM gold")
        gold[rows] = codes
        pool = Pool(X, read_only(gold), len(self.settings["classes"]), self.settings["seed"])
        # With the undone answers, which a checkpoint may have been fitted to.
        self._log = self._columns(
            6, "SELECT item, annotator, code, kind, version, ifnull(undone, 0) FROM answers"
        )
        people = [json.loads(name) for (name,) in self.db.execute("SELECT id FROM annotators")]
        asked = [Asked(*row) for row in self.db.execute("SELECT * FROM queries")]
        self.ledger = Ledger(pool, self._table(self.version), people, asked)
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
        """The last checkpoint; call it straight after the ledger was read."""
        # Another release's strategies may keep other arrays, so its checkpoint is fitted anew.
        row = self.db.execute(
            "SELECT version, alpha, pending, due FROM checkpoint WHERE written_by = ?",
            (__version__,),
        ).fetchone()
        if row is None:
            return None
        version, alpha, pending, due = row
        arrays = {
            name: np.frombuffer(data, dtype).reshape(json.loads(shape)).copy()
            for name, dtype, shape, data in self.db.execute("SELECT * FROM arrays")
        }
        state = {name[6:]: array for name, array in arrays.items() if name.startswith("state/")}

        def then(version: int) -> Evidence:
            return Evidence(self.ledger.pool, Answers(*read_only(self._table(version))), version)

        model = Model(then(version), arrays["coef"], arrays["intercept"], alpha, state)
        return Checkpoint(model, None if pending is None else then(pending), due)

    def save(self, checkpoint: Checkpoint) -> None:
        model, pending, due = checkpoint
        self.db.execute("DELETE FROM checkpoint")
        self.db.execute(
            "INSERT INTO checkpoint VALUES (?, ?, ?, ?, ?)",
            (model.data.version, float(model.alpha), pending and pending.version, due, __version__),
        )
        self.db.execute("DELETE FROM arrays")
        state = {f"state/{name}": np.asarray(array) for name, array in model.state.items()}
        for name, array in {"coef": model.coef, "intercept": model.intercept, **state}.items():
            if array.dtype.hasobject:
                raise ValueError(f"The model's {name} must be an array of numbers.")
            row = name, array.dtype.str, json.dumps(array.shape), array.tobytes()
            self.db.execute("INSERT INTO arrays VALUES (?, ?, ?, ?)", row)

    def enrol(self, annotator: Annotator) -> None:
        row = len(self.ledger.annotators), json.dumps(annotator)
        self.db.execute("INSERT INTO annotators VALUES (?, ?)", row)
        self.ledger.enrol(annotator)

    def ask(self, annotator: int, item: int, kind: int) -> Asked:
        self._count(asked=1)
        return self.open(Asked(annotator, self.asked, item, kind, time.time(), True))

    def open(self, query: Asked) -> Asked:
        self.db.execute("INSERT OR REPLACE INTO queries VALUES (?, ?, ?, ?, ?, ?)", query)
        self.ledger.open(query)
        return query

    def close(self, annotator: int) -> None:
        self.db.execute("DELETE FROM queries WHERE annotator = ?", (annotator,))
        self.ledger.close(annotator)

    def answer(self, query: Asked, code: int, seconds: float) -> None:
        self._count(version=1, told=1)
        row = self.version, query.id, query.item, query.annotator, code, query.kind, seconds
        self.db.execute(
            "INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)", (*row, time.time())
        )
        self.close(query.annotator)
        self.ledger.append(query, code)

    def last_answer(self, annotator: int, query: int | None = None) -> Answer | None:
        """This person's last answer that stands, or the one to a given query."""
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

    def times(self) -> list[tuple[float, float]]:
        """For each answer that stands, how long it took and when it came."""
        return self.db.execute("SELECT seconds, time FROM answers WHERE undone IS NULL").fetchall()

    def explanation(self, item: int) -> str | None:
        row = self.db.execute("SELECT text FROM explanations WHERE item = ?", (item,)).fetchone()
        return row and row[0]

    def extend(self, X: Features | None, gold: dict[int, int], texts: dict[int, str]) -> None:
        """Add rows and gold. The next refit starts afresh, as its features have a new scale."""
        self._count(version=1)
        self.db.execute("DELETE FROM checkpoint")
        self._write_pool(X, gold, texts)
        self._read()

    def _write_pool(self, X: Features | None, gold: dict[int, int], texts: dict[int, str]) -> None:
        self.db.executemany("INSERT OR REPLACE INTO gold VALUES (?, ?)", gold.items())
        self.db.executemany("INSERT OR REPLACE INTO explanations VALUES (?, ?)", texts.items())
        if X is not None:
            self.db.execute(
                "INSERT INTO features VALUES (NULL, ?)", (self.store.write_features(X),)
            )

    def _count(self, version: int = 0, asked: int = 0, told: int = 0) -> None:
        counts = self.version + version, self.asked + asked, self.told + told
        self.db.execute("UPDATE project SET version = ?, asked = ?, told = ?", counts)
        self.version, self.asked, self.told = counts
