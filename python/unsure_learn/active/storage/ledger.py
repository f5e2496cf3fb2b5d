"""The journal's contents in memory, arranged so that a question costs no pass over the pool."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from unsure_learn._typing import Array
from unsure_learn.active.evidence import IMPORTED, Answers, Evidence, ItemPool
from unsure_learn.active.queries import Annotator


class Asked(NamedTuple):
    """A labeller's unanswered query. Once it is no longer `held`, others may get the item."""

    annotator: int
    id: int
    item: int
    kind: int
    time: float
    held: bool


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class Ledger:
    """`table` has a column for each answer that counts: item, annotator, code and kind."""

    def __init__(
        self, pool: ItemPool, table: Array, annotators: list[Annotator], asked: list[Asked]
    ) -> None:
        self.pool = pool
        self.annotators = annotators
        self.codes = {str(annotator): code for code, annotator in enumerate(annotators)}
        self._table, self.size = table, table.shape[1]
        self._cache: dict[object, object] = {}
        n, unsure = len(pool.gold), table[2] == pool.n_classes
        self.sure = np.bincount(table[0, ~unsure], minlength=n).astype(np.int32)
        self.unsure = np.bincount(table[0, unsure], minlength=n).astype(np.int32)
        #: By annotator: how many of their answers stand, and who is set aside or a machine.
        self.answered: Counter[int] = Counter()
        self.aside: set[int] = set()
        self.machines: set[int] = set()
        self.busy = np.zeros(n, dtype=bool)
        self.asked: dict[int, Asked] = {}
        #: The queries that hold an item, by item and oldest first.
        self.held: dict[int, Asked] = {}
        for query in sorted(asked, key=lambda query: query.time):
            self.open(query)

    def evidence(self, version: int) -> Evidence:
        answers = Answers(*read_only(self._table[:, : self.size]))
        return Evidence(self.pool, answers, self.annotators, version, self._cache)

    def enrol(self, annotator: Annotator) -> int:
        code = self.codes[str(annotator)] = len(self.annotators)
        self.annotators.append(annotator)
        return code

    def open(self, query: Asked) -> None:
        self.release(query.annotator)
        self.asked[query.annotator] = query
        if query.held:
            self.held[query.item] = query
            self.busy[query.item] = True

    def release(self, annotator: int) -> None:
        query = self.asked.pop(annotator, None)
        if query and query.held:
            del self.held[query.item]
            self.busy[query.item] = False

    def append(self, query: Asked, code: int) -> None:
        self.answered[query.annotator] += 1
        if query.annotator in self.aside:
            return
        if self.size == self._table.shape[1]:
            self._table = np.pad(self._table, ((0, 0), (0, self.size + 64)))
        self._table[:, self.size] = query.item, query.annotator, code, query.kind
        self.size += 1
        self._count(query.item, code, 1)

    def remove_last(self, annotator: int) -> None:
        _, who, _, kind = self._table[:, : self.size]
        index = np.flatnonzero((who == annotator) & (kind != IMPORTED))[-1]
        self._count(self._table[0, index], self._table[2, index], -1)
        # A copy, since snapshots still look at the old table.
        self._table = np.ascontiguousarray(np.delete(self._table, index, axis=1))
        self.size -= 1
        self.answered[annotator] -= 1
        self._cache = {}

    def _count(self, item: int, code: int, change: int) -> None:
        (self.unsure if code == self.pool.n_classes else self.sure)[item] += change
