"""`Session`: active learning by ask and tell, in memory or in a project folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from unsure_learn._typing import Array, Features, Floats
from unsure_learn.active import inputs, tables
from unsure_learn.active.audit import accuracy_by_round
from unsure_learn.active.dispatcher import Dispatcher
from unsure_learn.active.evidence import Evidence
from unsure_learn.active.model import Model
from unsure_learn.active.queries import Annotator, Feedback, Query
from unsure_learn.active.storage.journal import Journal
from unsure_learn.active.storage.store import Store
from unsure_learn.active.strategies import registry
from unsure_learn.active.strategies.strategy import Strategy
from unsure_learn.optimize.matrix import check_features
from unsure_learn.responses import Responses


class Session:
    """Chooses what each labeller should label next, and learns a classifier from the answers.

    Any number of threads may share a session, and any number of processes a project.

    Parameters
    ----------
    X : array, sparse matrix or frame of numbers, one row per item
    classes : the labels to choose from
    gold : {row: label}, items whose label is known
    explanations : {row: text}, shown after an answer to that gold item
    strategy : a `Strategy`, or the name of a built-in one
    path : a folder in which to create a project, so that every answer is kept on disk
    random_state : the same seed and answers give the same queries
    refit_every : answers between refits. Above 1, a refit runs in the background and takes effect
        that many answers later. By default 1 on a small project, and more on a large one.
    expire_after : seconds after which others may get an unanswered query's item; None for never

    Attributes
    ----------
    classes_ : the sorted labels, in the order of the columns of `predict_proba`
    """

    def __init__(
        self,
        X: Features,
        classes: Any,
        gold: Any = None,
        explanations: Any = None,
        strategy: str | Strategy = registry.DEFAULT,
        path: str | os.PathLike[str] | None = None,
        random_state: Any = None,
        *,
        refit_every: int | None = None,
        expire_after: float | None = 1800,
    ) -> None:
        known, strategy = inputs.Classes(classes), registry.as_strategy(strategy)
        settings = {
            "classes": known.labels,
            "columns": inputs.column_names(X),
            "strategy": registry.describe(strategy),
            "seed": inputs.check_seed(random_state),
            "refit_every": inputs.check_number("refit_every", refit_every, 1, Integral),
            "expire_after": inputs.check_number("expire_after", expire_after, 0),
        }
        X = check_features(X)
        gold = inputs.check_gold(gold, known, X.shape[0])
        explanations = inputs.check_explanations(explanations, X.shape[0])
        journal = Journal(Store(None if path is None else Path(path).absolute(), create=True))
        journal.create(settings, X, gold, explanations)
        self._start(journal, strategy)

    @classmethod
    def open(
        cls, path: str | os.PathLike[str], strategy: str | Strategy | None = None
    ) -> "Session":
        """Resume a project. `strategy` is needed only if it is a class of your own."""
        session = cls.__new__(cls)
        chosen = None if strategy is None else registry.as_strategy(strategy)
        session._start(Journal(Store(Path(path).absolute())), chosen)
        return session

    def _start(self, journal: Journal, strategy: Strategy | None) -> None:
        with journal.transaction():
            self.strategy = registry.resume(journal.settings["strategy"], strategy)
            self._journal, self._dispatcher = journal, Dispatcher(journal, self.strategy)
        self.path = journal.store.folder
        self.classes_ = np.array(self._dispatcher.classes.labels)

    def ask(self, annotator: Annotator) -> Query | None:
        """This labeller's open query, else a new one, or None if nothing is left for them."""
        annotator = inputs.check_annotator(annotator)
        with self._journal.transaction(write=True, durable=False):
            return self._dispatcher.ask(annotator)

    def tell(self, query: Query, label: Any, *, seconds: float | None = None) -> Feedback:
        """Record a class or UNSURE. In a project, the answer is on disk when this returns.

        `seconds` is how long the answer took: by default, the time since `ask`.
        """
        seconds = inputs.check_number("seconds", seconds, 0)
        with self._journal.transaction(write=True):
            return self._dispatcher.tell(query, label, seconds)

    def undo(self, annotator: Annotator) -> Query:
        """Take back this labeller's last answer, unless it was to gold, and reopen its query."""
        annotator = inputs.check_annotator(annotator)
        with self._journal.transaction(write=True):
            return self._dispatcher.undo(annotator)

    def abandon(self, query: Query) -> None:
        """Put an open query's item back in the pool."""
        with self._journal.transaction(write=True):
            self._journal.close(self._dispatcher.open_query(query).annotator)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Make several calls one change, all or nothing, that is on disk when the block ends."""
        with self._journal.transaction(write=True):
            yield

    def find(self, annotator: Annotator, id: int) -> Query | None:
        """This labeller's open or answered query with a given id."""
        with self._journal.transaction():
            return self._dispatcher.find(inputs.check_annotator(annotator), id)

    def last_answered(self, annotator: Annotator) -> Query | None:
        """The query of this labeller's last answer."""
        with self._journal.transaction():
            return self._dispatcher.answered(inputs.check_annotator(annotator))

    def n_answers(self, annotator: Annotator | None = None) -> int:
        """How many answers stand: everybody's, or one labeller's."""
        with self._journal.transaction() as ledger:
            if annotator is None:
                return ledger.size
            return ledger.answered[ledger.codes.get(str(inputs.check_annotator(annotator)), -1)]

    def add_items(self, X: Features) -> range:
        """Append rows to the pool, and return their numbers."""
        with self._journal.transaction(write=True) as ledger:
            old = ledger.pool.X
            X = inputs.stored_like(self._check_rows(X, old), old)
            self._journal.extend(X, {}, {})
            return range(old.shape[0], old.shape[0] + X.shape[0])

    def add_gold(self, gold: Any, explanations: Any = None) -> None:
        """Make rows gold, or correct their labels or explanations."""
        with self._journal.transaction(write=True) as ledger:
            n_items = len(ledger.pool.gold)
            gold = inputs.check_gold(gold, self._dispatcher.classes, n_items)
            self._journal.extend(None, gold, inputs.check_explanations(explanations, n_items))

    def gold(self) -> dict[int, tuple[Any, str | None]]:
        """The label and explanation of each gold row."""
        with self._journal.transaction() as ledger:
            label, why = self._dispatcher.classes.label, self._journal.explanation
            rows = ledger.pool.gold_rows.tolist()
            return {row: (label(ledger.pool.gold[row]), why(row)) for row in rows}

    def prepare(self) -> None:
        """Do now what the first `ask` would wait for. This changes no query."""
        with self._journal.transaction():
            self._dispatcher.refits.prepare(self._journal.evidence())

    def evidence(self) -> Evidence:
        """The items, gold and answers as a strategy sees them."""
        with self._journal.transaction():
            return self._journal.evidence()

    def model(self) -> Model:
        """The classifier, fitted to every answer so far. Asking for it changes no later query."""
        with self._journal.transaction():
            refits, data = self._dispatcher.refits, self._journal.evidence()
            previous = refits.model
        return refits.fresh(data, previous)

    def predict_proba(self, X: Features) -> Floats:
        """A probability for each of `classes_`."""
        model = self.model()
        return model.predict_proba(self._check_rows(X, model.data.X))

    def predict(self, X: Features) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _check_rows(self, X: Features, pool: Features) -> Features:
        return inputs.check_rows(X, pool, self._journal.settings["columns"])

    def labels(self) -> pd.DataFrame:
        """For each answered item: its inferred label and confidence, beside the answers given.

        `overruled` marks the items where somebody's sure answer differs from the label.
        """
        return tables.labels_frame(self.strategy, self.model(), self._dispatcher.classes)

    def history(self, *, times: bool = False) -> pd.DataFrame:
        """Every answer in order: item, annotator, kind, label; with `times`, seconds and time."""
        with self._journal.transaction() as ledger:
            answers, people = self._journal.evidence().answers, list(ledger.annotators)
            clock = np.reshape(self._journal.times() if times else [], (-1, 2))
        frame = tables.history_frame(answers, people, self._dispatcher.classes)
        if times:
            frame["seconds"] = clock[:, 0]
            frame["time"] = pd.to_datetime(clock[:, 1], unit="s", utc=True).round("ms")
        return frame

    def responses(self) -> Responses:
        """Each person's latest answer to each item, with a row for every row of X."""
        with self._journal.transaction() as ledger:
            data, people = self._journal.evidence(), tables.annotator_ids(ledger.annotators)
        answers = data.latest
        present, annotator = np.unique(answers.annotator, return_inverse=True)
        return Responses.from_codes(
            answers.item,
            annotator,
            answers.code,
            items=data.n_items,
            annotators=people[present],
            classes=self.classes_,
        )

    def estimated_accuracy(self) -> pd.DataFrame:
        """Accuracy on held-out gold after some counts of answers, with a 95% interval.

        With too little gold it is agreement with held-out answers, and `against` says so.
        """
        return accuracy_by_round(self.evidence(), self.strategy)

    def close(self) -> None:
        """Let go of the project's files. Nothing is lost without this."""
        with self._journal.lock:
            self._journal.store.close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("A Session cannot be pickled. Give it a path, and use Session.open.")

    def __repr__(self) -> str:
        ledger = self._journal.ledger
        return (
            f"<Session: {ledger.size:,} answers, {len(ledger.busy):,} items, "
            f"{len(self.classes_)} classes, {type(self.strategy).__name__}>"
        )
