"""`Session`: active learning by ask and tell, in memory or in a project folder."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from unsure_learn._typing import Array, Features, Floats
from unsure_learn.active import audit as auditing
from unsure_learn.active import inputs
from unsure_learn.active.batch import expected_changes
from unsure_learn.active.dispatcher import Dispatcher
from unsure_learn.active.evidence import Evidence
from unsure_learn.active.importing import enrol_all, import_answers
from unsure_learn.active.model import Model
from unsure_learn.active.queries import Annotator, Feedback, Query
from unsure_learn.active.results import Results
from unsure_learn.active.storage.journal import Journal
from unsure_learn.active.storage.records import SessionSettings, gold_of, history_of
from unsure_learn.active.storage.store import Store
from unsure_learn.active.strategies import registry
from unsure_learn.active.strategies.strategy import Strategy
from unsure_learn.crowd import CrowdClassifier
from unsure_learn.learners.estimator import check_estimator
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
    estimator : a scikit-learn classifier with `predict_proba`, to join the built-in learner
    machines : the annotators whose answers, given to `add_responses`, come from a model
    overlap : how many people must answer each item that anybody has answered
    audit : whether to hold some items out for `estimated_accuracy`; by default, yes unless the
        strategy is a class of your own

    Examples
    --------
    >>> session = Session([[0.0], [0.2], [0.8], [1.0]], ["low", "high"], random_state=0)
    >>> while query := session.ask("ann"):
    ...     _ = session.tell(query, "low" if query.item < 2 else "high")
    >>> session.labels()["label"].tolist()
    ['low', 'low', 'high', 'high']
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
        estimator: Any = None,
        machines: Any = (),
        overlap: int = 1,
        audit: bool | None = None,
    ) -> None:
        known, strategy = inputs.Classes(classes), registry.as_strategy(strategy)
        settings = SessionSettings(
            known.labels,
            inputs.column_names(X),
            registry.describe(strategy),
            inputs.check_seed(random_state),
            inputs.check_number("refit_every", refit_every, 1, Integral),
            inputs.check_number("expire_after", expire_after, 0),
            inputs.check_number("overlap", overlap, 1, Integral) or 1,
            None if audit is None else bool(audit),
        )
        X, machines = check_features(X), inputs.check_machines(machines)
        gold = inputs.check_gold(gold, known, X.shape[0])
        explanations = inputs.check_explanations(explanations, X.shape[0])
        check_estimator(estimator)
        folder = None if path is None else Path(path).absolute()
        self._journal = journal = Journal(Store(folder, create=True), estimator)
        with journal.store.transaction(write=True):
            journal.create(settings, X)
            self._write_gold(gold, explanations)
            self._write_machines(machines)
            journal.read()
            journal.write_held_out(self._rows_to_hold_out())
        self._start(strategy)

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        strategy: str | Strategy | None = None,
        *,
        estimator: Any = None,
        machines: Any = None,
        overlap: int | None = None,
    ) -> "Session":
        """Resume the project in the folder `path`.

        A project stores no code, so give `estimator` again, and `strategy` if it is a class of your
        own. `machines` are added to the project's, and `overlap` replaces its own, for good.
        """
        session = cls.__new__(cls)
        chosen = None if strategy is None else registry.as_strategy(strategy)
        overlap = inputs.check_number("overlap", overlap, 1, Integral)
        check_estimator(estimator)
        session._journal = journal = Journal(Store(Path(path).absolute()), estimator)
        session._start(chosen)
        if (machines := inputs.check_machines(machines)) or overlap:
            with journal.revision():
                session._write_machines(machines)
                if overlap and overlap != journal.settings.overlap:
                    journal.write_settings(journal.settings._replace(overlap=overlap))
        return session

    def _start(self, strategy: Strategy | None) -> None:
        journal = self._journal
        with journal.transaction():
            self.strategy = registry.resume(journal.settings.strategy, strategy)
        self.path, self.estimator = journal.store.folder, journal.estimator
        self._dispatcher = Dispatcher(journal, self.strategy)
        self._results = Results(self.strategy)
        self._fill_audit()

    @property
    def _audited(self) -> bool:
        settings = self._journal.settings
        return registry.is_built_in(settings.strategy) if settings.audit is None else settings.audit

    def _rows_to_hold_out(self) -> Array:
        rows = auditing.rows_to_hold_out(self._journal.evidence())
        return rows if self._audited else rows[:0]

    def _fill_audit(self) -> None:
        if len(self._rows_to_hold_out()):
            with self._journal.revision():
                self._journal.write_held_out(self._rows_to_hold_out())

    def _write_gold(self, gold: dict[int, int], explanations: dict[int, str]) -> None:
        if self._audited:
            self._journal.write_held_out(auditing.gold_to_hold_out(self._journal.evidence(), gold))
        self._journal.write_gold(gold, explanations)

    def _write_machines(self, machines: list[Annotator]) -> None:
        for code in enrol_all(self._journal, machines):
            self._journal.release(code)
            self._journal.write_annotator(code, "machine", True)

    @property
    def _settings(self) -> SessionSettings:
        """As they are now: another process may have changed them."""
        if not self._journal.store.is_open:
            return self._journal.settings
        with self._journal.transaction():
            return self._journal.settings

    @property
    def classes_(self) -> Array:
        """The sorted labels, in the order of the columns of `predict_proba`."""
        return np.array(self._settings.classes)

    @property
    def overlap(self) -> int:
        """How many people must answer each item that anybody has answered."""
        return self._settings.overlap

    @property
    def random_state(self) -> int:
        """The seed, which was drawn at random if none was given."""
        return self._settings.seed

    @property
    def X(self) -> Features:
        """The features of every item."""
        return self.evidence().X

    @property
    def n_items(self) -> int:
        """The number of rows of `X`."""
        return self.evidence().n_items

    @property
    def machines(self) -> list[Annotator]:
        """The annotators that are machines."""
        with self._journal.transaction() as ledger:
            return [ledger.annotators[code] for code in sorted(ledger.machines)]

    @property
    def aside(self) -> list[Annotator]:
        """The annotators whose answers are set aside."""
        with self._journal.transaction() as ledger:
            return [ledger.annotators[code] for code in sorted(ledger.aside)]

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
            self._journal.release(self._dispatcher.open_query(query).annotator)

    def release(self, annotator: Annotator) -> None:
        """Put this labeller's open item, if they have one, back in the pool."""
        with self._journal.transaction(write=True):
            self._journal.release(self._code(annotator))

    def status(self, annotator: Annotator | None = None) -> str:
        """Whether there is work for this labeller, or by default for a newcomer. Opens no query.

        "open" means that there is. "waiting" means that what is left is open with others or needs
        another person. "finished" means that nobody would be asked anything.
        """
        annotator = None if annotator is None else inputs.check_annotator(annotator)
        with self._journal.transaction():
            return self._dispatcher.status(annotator)

    def _code(self, annotator: Annotator) -> int:
        return self._journal.ledger.codes.get(str(inputs.check_annotator(annotator)), -1)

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
        """How many of people's answers count, or how many of one annotator's stand."""
        with self._journal.transaction() as ledger:
            return ledger.size if annotator is None else ledger.answered[self._code(annotator)]

    def add_responses(self, y: Any) -> int:
        """Bring in answers that were given elsewhere, and return how many were new.

        `y` is `Responses` or anything else that an estimator takes, with a row for every row of X
        or with row numbers as item ids. An answer that the session already has is passed over.
        """
        with self._journal.revision():
            return import_answers(self._journal, y)

    def add_items(self, X: Features) -> range:
        """Append rows to the pool, and return their numbers."""
        with self.batch():
            with self._journal.revision() as ledger:
                old = ledger.pool.features.X
                X = inputs.stored_like(self._check_rows(X, old), old)
                self._journal.write_features(X)
            self._fill_audit()
        return range(old.shape[0], old.shape[0] + X.shape[0])

    def add_gold(self, gold: Any, explanations: Any = None) -> None:
        """Make rows gold, or correct their labels or explanations."""
        with self._journal.revision() as ledger:
            n_items = len(ledger.pool.gold)
            gold = inputs.check_gold(gold, self._journal.classes, n_items)
            self._write_gold(gold, inputs.check_explanations(explanations, n_items))

    def remove_gold(self, rows: Any) -> None:
        """Make these rows ordinary items again. The answers to them stay."""
        with self._journal.revision() as ledger:
            rows = rows if np.iterable(rows) else [rows]
            n_items = len(ledger.pool.gold)
            self._journal.write_not_gold([inputs.check_row("gold", row, n_items) for row in rows])

    def add_class(self, label: Any) -> None:
        """Offer one more class."""
        with self._journal.revision():
            self._journal.write_classes([*self._journal.classes.labels, inputs.plain(label)])

    def rename_class(self, old: Any, new: Any) -> None:
        """Give a class another label, in every answer and gold item too."""
        with self._journal.revision():
            labels = list(self._journal.classes.labels)
            if (code := self._journal.classes.code(old)) == len(labels):
                raise ValueError(f"{old!r} is not a class, so it cannot be renamed.")
            labels[code] = inputs.plain(new)
            self._journal.write_classes(labels)

    def rename_annotator(self, old: Annotator, new: Annotator) -> None:
        """Give an annotator's answers and open query to a name that is not in use."""
        with self._journal.revision():
            if self._code(new) not in (-1, self._code(old)):
                raise ValueError(f"There is already an annotator {new!r}.")
            name = json.dumps(inputs.check_annotator(new))
            self._journal.write_annotator(self._code(old), "id", name)

    def set_aside(self, annotator: Annotator) -> None:
        """Keep an annotator's answers, but count them for nothing and ask the person no more."""
        with self._journal.revision() as ledger:
            code = self._journal.enrol(inputs.check_annotator(annotator))
            if query := ledger.asked.get(code):  # as after expiry, a late answer is still kept
                self._journal.open(query._replace(held=False))
            self._journal.write_annotator(code, "aside", True)

    def bring_back(self, annotator: Annotator) -> None:
        """Undo `set_aside`."""
        with self._journal.revision():
            self._journal.write_annotator(self._code(annotator), "aside", False)

    def gold(self) -> dict[int, tuple[Any, str | None]]:
        """The label and explanation of each gold row."""
        with self._journal.transaction():
            return gold_of(self._journal.db)

    def prepare(self) -> None:
        """Do now what the first `ask` would wait for. This changes no query."""
        with self._journal.transaction():
            self._dispatcher.refits.prepare(self._journal.evidence().blinded)

    def evidence(self) -> Evidence:
        """The items, gold and answers as a strategy sees them."""
        with self._journal.transaction():
            return self._journal.evidence()

    def model(self) -> Model:
        """The classifier, fitted to every answer so far. Asking for it changes no later query."""
        with self._journal.transaction():
            refits, data = self._dispatcher.refits, self._journal.evidence()
            previous = refits.model
        if self._results.by_crowd(data):
            return self._results.crowd_model(data)
        return refits.fresh(data, previous)

    def predict_proba(self, X: Features) -> Floats:
        """A probability for each of `classes_`."""
        model = self.model()
        return model.predict_proba(self._check_rows(X, model.data.X))

    def predict(self, X: Features) -> Array:
        """The likeliest class of each row."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _check_rows(self, X: Features, pool: Features) -> Features:
        return inputs.check_rows(X, pool, self._journal.settings.columns)

    def labels(self) -> pd.DataFrame:
        """For each answered item: its inferred label and confidence, beside the answers given.

        `overruled` marks the items where somebody's sure answer differs from the label.
        """
        return self._results.labels(self.model())

    def crowd(self) -> CrowdClassifier:
        """A `CrowdClassifier` fitted to every answer so far, whose items are the rows of X.

        Raises a ValueError until the answers name two classes.
        """
        return self._results.crowd(self.evidence())

    def expected_changes(self, size: int) -> float:
        """How many labels the next `size` answers should change, or NaN if it is too early."""
        data = self.evidence()
        return expected_changes(self._results.crowd(data), size) if data.n_named > 1 else np.nan

    def history(self, *, times: bool = False, aside: bool = False) -> pd.DataFrame:
        """Every answer in order: item, annotator, kind, label; with `times`, seconds and time.

        With `aside`, the answers that are set aside are listed too. The columns aside and machine
        then say whose each answer is, and confidence is what was stated with an imported one.
        """
        with self._journal.transaction():
            return history_of(self._journal.db, times=times, aside=aside)

    def responses(self) -> Responses:
        """Each annotator's latest answer to each item, with a row for every row of X."""
        return self.evidence().responses()

    def estimated_accuracy(self) -> pd.DataFrame:
        """The classifier's accuracy on the held-out items after some counts of answers.

        The columns are answers, accuracy, low and high (a 95% interval), items, and against:
        "gold", "answers" or "gold and answers". The frame is empty while there is nothing to score.
        """
        return self._results.estimated_accuracy(self.evidence())

    def close(self) -> None:
        """Let go of the project's files. Nothing is lost without this."""
        with self._journal.lock:
            self._dispatcher.close()
            self._journal.close()
            self._results = Results(self.strategy)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("A Session cannot be pickled. Give it a path, and use Session.open.")

    def __repr__(self) -> str:
        if not self._journal.store.is_open:
            return "<Session: closed>"
        ledger = self._journal.ledger
        return (
            f"<Session: {ledger.size:,} answers, {len(ledger.busy):,} items, "
            f"{ledger.pool.n_classes} classes, {type(self.strategy).__name__}>"
        )
