"""The rules of asking and answering: who holds which item, and what may be taken back."""

import time
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from unsure_learn.active.audit import audit_question
from unsure_learn.active.evidence import GOLD, KINDS, NEW, RELABEL, Evidence
from unsure_learn.active.queries import AlreadyAnswered, Annotator, Feedback, Query
from unsure_learn.active.refits import Ranked, RefitSchedule, refit_interval
from unsure_learn.active.storage.checkpoints import write_checkpoint
from unsure_learn.active.storage.journal import Journal
from unsure_learn.active.storage.ledger import Asked, read_only
from unsure_learn.active.strategies.strategy import Strategy
from unsure_learn.active.turn import Turn
from unsure_learn.optimize.threads import Workers


class Dispatcher:
    """Use everything here inside a transaction of the journal."""

    def __init__(self, journal: Journal, strategy: Strategy) -> None:
        self.journal, self.strategy = journal, strategy
        self._reading = 0
        self._refits: RefitSchedule | None = None

    @property
    def refits(self) -> RefitSchedule:
        journal = self.journal
        if self._refits is None or self._reading != journal.readings:
            self._refits = RefitSchedule(self.strategy, journal.checkpoint())
            self._reading = journal.readings
        return self._refits

    def close(self) -> None:
        if self._refits:
            self._refits.finish()
        self._refits = None

    def ask(self, annotator: Annotator) -> Query | None:
        journal, ledger = self.journal, self.journal.ledger
        person = ledger.codes.get(str(annotator), len(ledger.annotators))
        if person in ledger.machines:
            raise ValueError(f"{annotator!r} is a machine. Give its answers to add_responses.")
        if person in ledger.aside:
            return None
        if (mine := ledger.asked.get(person)) and mine.held:
            return self._query(mine)
        if (patience := journal.settings.expire_after) is not None:
            deadline = time.time() - patience
            while ledger.held and (oldest := next(iter(ledger.held.values()))).time <= deadline:
                journal.open(oldest._replace(held=False))
        data = journal.evidence()
        usual = refit_interval(data, len(ledger.annotators), len(ledger.asked))
        interval = journal.settings.refit_every or max(usual, self.strategy.least_interval(data))
        with Workers():
            ranked, checkpoint = self.refits.advance(data.blinded, journal.told, interval)
            if checkpoint:
                write_checkpoint(journal.db, checkpoint)
            item = self._choose(person, data, ranked)
            if item is None and self._may_lag(data, ranked):
                ranked, checkpoint = self.refits.catch_up(data.blinded, journal.told + interval)
                write_checkpoint(journal.db, checkpoint)
                item = self._choose(person, data, ranked)
        if item is None:
            return None
        kind = GOLD if ledger.pool.gold[item] >= 0 else RELABEL if ledger.sure[item] else NEW
        return self._query(journal.ask(journal.enrol(annotator), item, kind))

    def status(self, annotator: Annotator | None) -> str:
        """Whether `ask` has something for this person, might have later, or has for nobody."""
        ledger, data = self.journal.ledger, self.journal.evidence()
        newcomer = len(ledger.annotators)
        person = newcomer if annotator is None else ledger.codes.get(str(annotator), newcomer)
        with Workers():
            ranked = self.refits.peek(data.blinded)
            if self._may_lag(data, ranked) and self._choose(person, data, ranked) is None:
                ranked = Ranked(self.strategy, self.refits.fresh(data.blinded, ranked.model))
            if person not in ledger.aside | ledger.machines and (
                person in ledger.asked or self._choose(person, data, ranked) is not None
            ):
                return "open"
            others = ledger.held or self._choose(newcomer, data, ranked) is not None
        return "waiting" if others else "finished"

    def _may_lag(self, data: Evidence, ranked: Ranked) -> bool:
        """Whether a newer fit might find work, and nobody's answer will bring that fit about."""
        return ranked.model.data.version != data.version and not self.journal.ledger.held

    def _choose(self, person: int, data: Evidence, ranked: Ranked) -> int | None:
        """The strategy's choice, unless that is no lesson and the overlap or the audit is due."""
        ledger, eligible = self.journal.ledger, self.strategy.eligible
        sure, unsure, busy = map(read_only, (ledger.sure, ledger.unsure, ledger.busy))
        seen = data.answers.item[data.answers.annotator == person]
        turn = Turn(person, data, ranked.model, ranked.ranking, sure, unsure, busy, seen)
        busy = read_only(busy | data.pool.is_held_out)
        item = self._strategy_choice(replace(turn, data=data.blinded, busy=busy))
        if item is not None and data.gold[item] >= 0:
            return item
        if (overlap := self.journal.settings.overlap) > 1:
            people = np.bincount(data.latest.item, minlength=data.n_items)
            rows = data.answers.item
            owed = eligible(turn, rows[(people[rows] < overlap) & (data.gold[rows] < 0)])
            if len(owed):
                return int(owed[0])
        audited = audit_question(turn, eligible, idle=item is None)
        return item if audited is None else audited

    def _strategy_choice(self, turn: Turn) -> int | None:
        item = self.strategy.choose(turn)
        if item is None:
            return None
        name = type(self.strategy).__name__
        if not isinstance(item, Integral) or not 0 <= item < turn.data.n_items:
            raise ValueError(f"{name}.choose must return a row of X or None, not {item!r}.")
        if turn.busy[item]:
            raise ValueError(
                f"{name}.choose returned row {item}, which somebody else has open or which is held "
                "out for the audit."
            )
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
        if (asked := self.journal.ledger.asked.get(person)) and (asked.id, asked.item) == (
            query.id,
            query.item,
        ):
            return asked
        answer = self.journal.last_answer(person, query.id)
        if answer and answer.item == query.item:
            label = self.journal.classes.label(answer.code)
            raise AlreadyAnswered(
                f"{query} was already answered, with {label!r}.",
                label,
                self._feedback(answer.item, answer.kind, answer.code),
            )
        raise ValueError(f"Unknown query: {query} is not open in this session.")

    def tell(self, query: Query, label: Any, seconds: float | None) -> Feedback:
        asked, code = self.open_query(query), self.journal.classes.code(label)
        if seconds is None:
            seconds = max(0.0, time.time() - asked.time)
        self.journal.answer(asked, code, seconds)
        return self._feedback(asked.item, asked.kind, code)

    def _feedback(self, item: int, kind: int, code: int) -> Feedback:
        truth = int(self.journal.ledger.pool.gold[item])
        if kind != GOLD or truth < 0:
            return Feedback()
        return Feedback(
            code == truth, self.journal.classes.label(truth), self.journal.explanation(item)
        )

    def undo(self, annotator: Annotator) -> Query:
        person = self.journal.ledger.codes.get(str(annotator), -1)
        answer = self.journal.last_answer(person)
        if answer is None:
            raise ValueError(f"{annotator!r} has no answer to undo.")
        if person in self.journal.ledger.aside | self.journal.ledger.machines:
            raise ValueError(f"The answers of {annotator!r} do not count, so none can be undone.")
        if answer.kind == GOLD:
            raise ValueError("An answer to gold cannot be undone: the right label has been shown.")
        return self._query(self.journal.undo(person, answer))
