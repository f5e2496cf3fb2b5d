"""What passes between a session and a labeller."""

from dataclasses import dataclass
from typing import Any, TypeAlias

Annotator: TypeAlias = str | int


@dataclass(frozen=True)
class Query:
    """A question for one labeller. `item` is a row of X; `kind` is "new", "gold" or "relabel".

    >>> from unsure_learn import Session
    >>> Session([[0.0]], ["a", "b"]).ask("ann")
    Query(id=1, annotator='ann', item=0, kind='new')
    """

    id: int
    annotator: Annotator
    item: int
    kind: str


@dataclass(frozen=True)
class Feedback:
    """The reply to an answer. Every field is None unless the query was gold.

    `correct` says whether the answer was the gold `label`, and `explanation` is the owner's.

    >>> from unsure_learn import Session
    >>> session = Session([[0.0]], ["a", "b"])
    >>> session.tell(session.ask("ann"), "a")
    Feedback(correct=None, label=None, explanation=None)
    """

    correct: bool | None = None
    label: Any = None
    explanation: str | None = None


class AlreadyAnswered(ValueError):
    """A second answer to a query. `label` is the one that stands, and `feedback` its reply.

    >>> from unsure_learn import Session
    >>> session = Session([[0.0]], ["a", "b"])
    >>> _ = session.tell(query := session.ask("ann"), "a")
    >>> try:
    ...     session.tell(query, "b")
    ... except AlreadyAnswered as error:
    ...     print(error.label)
    a
    """

    def __init__(self, message: str, label: Any = None, feedback: Feedback | None = None) -> None:
        super().__init__(message)
        self.label = label
        self.feedback = feedback or Feedback()
