"""An item as the owner's page and the report list it: what it holds, and who answered what."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

#: A card lists this many different answers, and this many of the people who gave each.
MOST_LABELS, MOST_NAMES = 12, 12


class Content(NamedTuple):
    text: str = ""
    fields: Iterable[tuple[str, str]] = ()
    #: The address of a picture, which may be a data URL.
    image: str | None = None


class Vote(NamedTuple):
    label: Any
    size: int
    names: list[Any]


@dataclass
class Card:
    row: int
    item: Any
    content: Content
    #: None if there is no sure answer to go by.
    label: Any
    confidence: float
    votes: list[Vote]


def tally(annotators: Iterable[Any], labels: Iterable[Any]) -> list[Vote]:
    """The answers to one item by label, the commonest first."""
    names: dict[Any, list[Any]] = {}
    for annotator, label in zip(annotators, labels, strict=True):
        names.setdefault(label, []).append(annotator)
    votes = [Vote(label, len(who), who[:MOST_NAMES]) for label, who in names.items()]
    return sorted(votes, key=lambda vote: -vote.size)[:MOST_LABELS]
