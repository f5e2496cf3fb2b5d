"""What a labeller's browser is told, and what its requests do to the session.

A reply names a query by a ticket and never by its item, and a gold query looks like any other.
"""

import hmac
import json
import zlib
from typing import Any

from unsure_learn.active import AlreadyAnswered, Query
from unsure_learn.project import Project
from unsure_learn.responses import UNSURE

Reply = dict[str, Any]


class Labelling:
    """Call `next`, `answer` and `undo` from one thread: each is several calls of the session."""

    def __init__(self, project: Project) -> None:
        self.project, self.session, self.catalogue = project, project.session, project.catalogue
        self._secret: bytes = self.catalogue.setting("secret").encode()
        self._status: tuple[Any, str] = None, "open"

    def wording(self) -> Reply:
        """What the page says beside the item, with an `edition` by which it notices a change."""
        words = {name: self.catalogue.setting(name) for name in ("question", "instructions")}
        words["choices"] = self.project.classes
        return {**words, "edition": str(zlib.crc32(json.dumps(words).encode()))}

    def _ticket(self, query: Query) -> str:
        # Signed with the item, since a power cut may free a query's number for another item.
        # Not with the name, which may change: `_find` looks only among that labeller's queries.
        text = f"{query.id} {query.item}".encode()
        signature = hmac.digest(self._secret, text, "sha256")
        return f"{query.id}-{signature[:8].hex()}"

    def _find(self, name: str, ticket: str) -> Query | None:
        number = ticket.partition("-")[0]
        if not (ticket.isascii() and number.isdigit() and len(number) < 16):
            return None
        query = self.session.find(name, int(number))
        return query if query and hmac.compare_digest(self._ticket(query), ticket) else None

    def _why_idle(self, name: str) -> str:
        """The reason why there is no item: "paused", "waiting" or "finished"."""
        if self.project.team.is_paused(name) or name in map(str, self.session.aside):
            return "paused"
        # Every idle page asks again and again, and the answer takes a look at the whole team.
        links, paused = self.project.team.links(), self.catalogue.setting("paused")
        if (key := (self.session.evidence().version, links, paused)) != self._status[0]:
            self._status = key, self.project.status()
        return "waiting" if self._status[1] == "open" else "finished"

    def _state(self, name: str, **more: Any) -> Reply:
        paused = self.project.team.is_paused(name)
        query = None if paused else self.session.ask(name)
        last = None if paused else self.session.last_answered(name)
        return {
            "item": query and {"ticket": self._ticket(query), **self.project.content(query.item)},
            "idle": None if query else self._why_idle(name),
            "undo": self._ticket(last) if last and last.kind != "gold" else None,
            "answered": self.session.n_answers(name),
            "edition": self.wording()["edition"],
            **more,
        }

    def next(self, name: str) -> Reply:
        return self._state(name)

    def answer(self, name: str, ticket: str, choice: int | None, seconds: float | None) -> Reply:
        """`choice` is a button's position, or None for unsure. Safe to send again."""
        choices = self.project.classes
        if choice is not None and not 0 <= choice < len(choices):
            raise ValueError(f"There is no choice {choice}.")
        label, notice = UNSURE if choice is None else choices[choice], None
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
                "choice": choices.index(feedback.label),
                "explanation": feedback.explanation,
            }
        return self._state(name, saved=str(label), feedback=gold, notice=notice)

    def undo(self, name: str, ticket: str) -> Reply:
        """Undo the answer to `ticket` if it is still the last, so that a repeat undoes no more."""
        last = self.session.last_answered(name)
        if last and self._ticket(last) == ticket:
            self.session.undo(name)
        elif not (state := self._state(name))["item"] or state["item"]["ticket"] != ticket:
            notice = "Nothing was undone: you have since answered in another window."
            return state | {"notice": notice}
        return self._state(name, notice="Answer undone.")

    def image(self, name: str, ticket: str) -> tuple[str, bytes] | None:
        query = self._find(name, ticket)
        return self.catalogue.image(query.item) if query else None
