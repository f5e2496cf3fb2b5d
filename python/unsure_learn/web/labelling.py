"""What a labeller's browser is told, and what its requests do to the session.

A reply names a query by a ticket and never by its item, and a gold query looks like any other.
"""

import hmac
from typing import Any

import numpy as np
from scipy import sparse

from unsure_learn.active import AlreadyAnswered, Query, Session
from unsure_learn.project import Catalogue
from unsure_learn.responses import UNSURE

Reply = dict[str, Any]


class Labelling:
    """Call `next`, `answer` and `undo` from one thread: each is several calls of the session."""

    def __init__(self, session: Session, catalogue: Catalogue) -> None:
        self.session, self.catalogue = session, catalogue
        self._secret: bytes = catalogue.setting("secret").encode()
        classes, order = session.classes_.tolist(), catalogue.setting("order")
        self.choices: list[Any] = order if order and sorted(order) == classes else classes

    def _ticket(self, query: Query) -> str:
        # Signed with the item, since a power cut may free a query's number for another item.
        text = f"{query.id} {query.item} {query.annotator}".encode()
        signature = hmac.digest(self._secret, text, "sha256")
        return f"{query.id}-{signature[:8].hex()}"

    def _find(self, name: str, ticket: str) -> Query | None:
        number = ticket.partition("-")[0]
        if not (ticket.isascii() and number.isdigit() and len(number) < 16):
            return None
        query = self.session.find(name, int(number))
        return query if query and hmac.compare_digest(self._ticket(query), ticket) else None

    def _content(self, row: int) -> Reply:
        if content := self.catalogue.content(row):
            return content
        values = self.session.evidence().X[[row], :50]
        values = np.ravel(values.toarray() if sparse.issparse(values) else values)
        fields = [(f"feature {column}", f"{value:.4g}") for column, value in enumerate(values)]
        return {"text": "", "fields": fields, "image": False}

    def _state(self, name: str, **more: Any) -> Reply:
        query, last = self.session.ask(name), self.session.last_answered(name)
        return {
            "item": query and {"ticket": self._ticket(query), **self._content(query.item)},
            "undo": self._ticket(last) if last and last.kind != "gold" else None,
            "answered": self.session.n_answers(name),
            **more,
        }

    def next(self, name: str) -> Reply:
        return self._state(name)

    def answer(self, name: str, ticket: str, choice: int | None, seconds: float | None) -> Reply:
        """`choice` is a button's position, or None for unsure. Safe to send again."""
        if choice is not None and not 0 <= choice < len(self.choices):
            raise ValueError(f"There is no choice {choice}.")
        label, notice = UNSURE if choice is None else self.choices[choice], None
        query = self._find(name, ticket)
        if query is None:
            return self._state(name, notice="That item was no longer open. Here is the next.")
        try:
            feedback = self.session.tell(query, label, seconds=seconds)
        except AlreadyAnswered as first:
            feedback = first.feedback
            if first.label != label:
                label = first.label
                notice = f"You had already answered “{label}”, and that answer stands."
        gold = None
        if feedback.correct is not None:
            gold = {
                "correct": feedback.correct,
                "choice": self.choices.index(feedback.label),
                "explanation": feedback.explanation,
            }
        return self._state(name, saved=str(label), feedback=gold, notice=notice)

    def undo(self, name: str, ticket: str) -> Reply:
        """Undo the answer to `ticket` if it is still the last, so that a repeat undoes no more."""
        last = self.session.last_answered(name)
        if last and self._ticket(last) == ticket:
            self.session.undo(name)
        return self._state(name)

    def image(self, name: str, ticket: str) -> tuple[str, bytes] | None:
        query = self._find(name, ticket)
        return self.catalogue.image(query.item) if query else None
