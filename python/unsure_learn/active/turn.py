"""One labeller's turn: what a strategy sees when it chooses their next item."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unsure_learn._typing import Ints
from unsure_learn.active.evidence import Answers, Evidence
from unsure_learn.active.model import Model

#: An item that this many people could not label is left alone, and no baseline asks for more votes.
MAX_ANSWERS = 3


@dataclass(frozen=True, eq=False)
class Turn:
    """Valid only during `Strategy.choose`: the arrays are the session's own, and read-only.

    >>> from unsure_learn import Session
    >>> from unsure_learn.active import Strategy
    >>> class InOrder(Strategy):
    ...     def choose(self, turn):
    ...         return turn.shortlist(turn.data.n_items).min()
    >>> Session([[5.0], [1.0]], ["a", "b"], strategy=InOrder()).ask("ann").item
    0
    """

    annotator: int
    data: Evidence
    #: The refit in effect. On a large project `model.data` is older than `data`.
    model: Model
    #: Every row, by falling `Strategy.score`.
    ranking: Ints
    #: For each row, how many sure and unsure answers it has, and whether it is open with somebody
    #: or held out for the audit.
    sure: NDArray[np.int32]
    unsure: NDArray[np.int32]
    busy: NDArray[np.bool_]
    #: The rows that this labeller has answered, held-out ones too.
    seen: Ints

    @cached_property
    def rng(self) -> np.random.Generator:
        return self.data.rng(len(self.data.answers), self.annotator)

    @cached_property
    def mine(self) -> Answers:
        """This labeller's answers."""
        return self.data.answers[np.flatnonzero(self.data.answers.annotator == self.annotator)]

    def unseen(self, rows: Ints) -> Ints:
        """Those of `rows` that this labeller has not answered and nobody has open."""
        answered = np.zeros(self.data.n_items, dtype=bool)
        answered[self.seen] = True
        return rows[~(self.busy[rows] | answered[rows])]

    def shortlist(self, size: int) -> Ints:
        """The best-scored rows that still need a label and that this labeller may be asked."""
        depth = 256 + size
        while True:
            rows = self.ranking[:depth]
            rows = rows[(self.sure[rows] == 0) & (self.data.gold[rows] < 0) & ~self.busy[rows]]
            if self.unsure[rows[:size]].any():
                rows = self.unseen(rows[self.unsure[rows] < MAX_ANSWERS])
            if len(rows) >= size or depth >= len(self.ranking):
                return rows[:size]
            depth *= 4

    def best(self) -> int | None:
        """The head of the shortlist, or None if it is empty."""
        rows = self.shortlist(1)
        return int(rows[0]) if len(rows) else None
