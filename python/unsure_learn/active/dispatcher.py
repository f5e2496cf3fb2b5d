"""The rules of asking and answering: who holds which item, and what may be taken back."""

import time
from numbers import Integral
from typing import Any

from unsure_learn.active.evidence import GOLD, KINDS, NEW, RELABEL
from unsure_learn.active.inputs import Classes
from unsure_learn.active.queries import AlreadyAnswered, Annotator, Feedback, Query
from unsure_learn.active.refits import Refits, refit_interval
from unsure_learn.active.storage.journal import Journal
from unsure_learn.active.storage.ledger import Asked, read_only
from unsure_learn.active.strategies.strategy import Strategy
from unsure_learn.active.turn import Turn
from unsure_learn.optimize.threads import Workers


class Dispatcher:
    """Use everything here inside a transaction of the journal."""

    def __init__(self, journal: Journal, strategy: Strategy) -> None:
        self.journal, self.strategy = journal, strategy
        self.classes = Classes(journal.settings["classes"])
        self._reading = 0

    @property
    def refits(self) -> Refits:
        journal = self.journal
        if self._reading != journal.readings:
            self._refits = Refits(self.strategy, journal.checkpoint())
            self._reading = journal.readings
        return self._refits

    def ask(self, annotator: Annotator) -> Query | None:
        journal, ledger = self.journal, self.journal.ledger
        person = ledger.codes.get(str(annotator), len(ledger.annotators))
        if (mine := ledger.asked.get(person)) and mine.held:
            return self._query(mine)
        if (patience := journal.settings["expire_after"]) is not None:
            deadline = time.time() - patience
            while ledger.held and (oldest := next(iter(ledger.held.values()))).time <= deadline:
                journal.open(oldest._replace(held=False))
        with Workers():
            item = self._choose(person)
        if item is None:
            return None
        if person == len(ledger.annotators):
            journal.enrol(annotator)
        kind = GOLD if ledger.pool.gold[item] >= 0 else RELABEL if ledger.sure[item] else NEW
        return self._query(journal.ask(person, item, kind))

    def _choose(self, person: int) -> int | None:
        journal, ledger = self.journal, self.journal.ledger
        data = journal.evidence()
        usual = refit_interval(data, len(ledger.annotators), len(ledger.asked))
        interval = journal.settings["refit_every"] or usual
        ranked, checkpoint = self.refits.advance(data, journal.told, interval)
        if checkpoint:
            journal.save(checkpoint)
        counts = map(read_only, (ledger.sure, ledger.unsure, ledger.busy))
        item = self.strategy.choose(Turn(person, data, ranked.model, ranked.ranking, *counts))
        if item is None:
            return None
        name = type(self.strategy).__name__
        if not isinstance(item, Integral) or not 0 <= item < data.n_items:
            raise ValueError(f"{name}.choose must return a row of X or None, not {item!r}.")
        if ledger.busy[item]:
            raise ValueError(f"{name}.choose returned row {item}, which somebody else has open.")
        return int(item)

    def _query(self, asked: Asked) -> Query:
        annotator = self.journal.ledger.annotators[asked.annotator]
        return Query(asked.id, annotator, asked.item, KINDS[asked.kind])

    def find(self, annotator: Annotator, number: int) -> Query | None:
        """A person's open or answered query."""
        person = self.journal.ledger.codes.get(str(annotator), -1)
        if (asked := self.journal.ledger.asked.get(person)) and asked.id == number:
            return self._query(asked)
        return self.answered(annotator, number)

    def answered(self, annotator: Annotator, number: int | None = None) -> Query | None:
        ledger = self.journal.ledger
        person = ledger.codes.get(str(annotator), -1)
        answer = self.journal.last_answer(person, number)
        return answer and Query(
            answer.query, ledger.annotators[person], answer.item, KINDS[answer.kind]
        )

    def open_query(self, query: Query) -> Asked:
        if not isinstance(query, Query):
            raise ValueError(f"Unknown query: expected what ask returned, not {query!r}.")
        person = self.journal.ledger.codes.get(str(query.annotator), -1)
        if (asked := self.journal.ledger.asked.get(person)) and self._query(asked) == query:
            return asked
        answer = self.journal.last_answer(person, query.id)
        if answer and answer.item == query.item:
            label = self.classes.label(answer.code)
            raise AlreadyAnswered(
                f"{query} was already answered, with {label!r}.",
                label,
                self._feedback(answer.item, answer.kind, answer.code),
            )
        raise ValueError(f"Unknown query: {query} is not open in this session.")

    def tell(self, query: Query, label: Any, seconds: float | None) -> Feedback:
        asked, code = self.open_query(query), self.classes.code(label)
        if seconds is None:
            seconds = max(0.0, time.time() - asked.time)
        self.journal.answer(asked, code, seconds)
        return self._feedback(asked.item, asked.kind, code)

    def _feedback(self, item: int, kind: int, code: int) -> Feedback:
        if kind != GOLD:
            return Feedback()
        truth = int(self.journal.ledger.pool.gold[item])
        return Feedback(code == truth, self.classes.label(truth), self.journal.explanation(item))

    def undo(self, annotator: Annotator) -> Query:
        person = self.journal.ledger.codes.get(str(annotator), -1)
        answer = self.journal.last_answer(person)
        if answer is None:
            raise ValueError(f"{annotator!r} has no answer to undo.")
        if answer.kind == GOLD:
            raise ValueError("An answer to gold cannot be undone: the right label has been shown.")
        return self._query(self.journal.undo(person, answer))
