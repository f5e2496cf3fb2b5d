"""What a strategy may know: the items, the gold and the answers, at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unsure_learn._typing import Array, Features, Floats, Ints
from unsure_learn.active.queries import Annotator
from unsure_learn.active.rule.duplicates import row_keys
from unsure_learn.active.space import Space
from unsure_learn.learners import ItemFeatures
from unsure_learn.responses import ANONYMOUS, Responses

NEW, GOLD, RELABEL, IMPORTED = range(4)
KINDS = ("new", "gold", "relabel", "imported")


@dataclass(frozen=True, eq=False)
class Answers:
    """Answers in the order given, as four arrays with an entry for each.

    `item` is a row of X, and `annotator` numbers the people in the order in which they came. `code`
    indexes the classes, and the next code is unsure. `kind` is NEW, GOLD, RELABEL or IMPORTED.

    >>> from unsure_learn import Session
    >>> session = Session([[0.0], [1.0]], ["cat", "dog"])
    >>> _ = session.tell(session.ask("ann"), "dog")
    >>> session.evidence().answers.code.tolist()
    [1]
    """

    item: NDArray[np.int32]
    annotator: NDArray[np.int32]
    code: NDArray[np.int32]
    kind: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.item)

    def __getitem__(self, which: Any) -> "Answers":
        return Answers(self.item[which], self.annotator[which], self.code[which], self.kind[which])


@dataclass(frozen=True, eq=False)
class PoolFeatures:
    """X, and what follows from X and the session's seed alone. It outlives changes to the gold."""

    X: Features
    seed: int
    #: The names of the columns, if X came as a frame.
    columns: list[str] | None = None

    @cached_property
    def shuffled(self) -> Ints:
        """The order that breaks ties, so that a file sorted by class is not asked in that order."""
        return np.random.default_rng(self.seed).permutation(self.X.shape[0])

    @cached_property
    def space(self) -> Space:
        return Space.of(self.X, self.shuffled)

    @cached_property
    def keys(self) -> Array | None:
        """A number for each row that equal rows share; None if X tells no two rows apart."""
        keys = row_keys(self.X)
        return keys if (keys != keys[0]).any() else None

    @cached_property
    def for_learner(self) -> ItemFeatures:
        """Keeping this from one fit to the next is what warms their start."""
        return ItemFeatures(self.X, self.as_given(self.X))

    def as_given(self, X: Features) -> Features:
        """Rows with their column names, by which a user's estimator may pick them."""
        return pd.DataFrame(X, columns=self.columns, copy=False) if self.columns else X


@dataclass(frozen=True, eq=False)
class ItemPool:
    """All that is known of the items but people's answers. Any change makes a new pool."""

    features: PoolFeatures
    #: Each row's class, or -1.
    gold: NDArray[np.int32]
    classes: Array
    #: The rows that only the audit sees, in the order in which it asks them.
    held_out: Ints
    machine_answers: Answers
    #: For each of those, the confidence that the machine stated, or NaN.
    machine_confidence: Floats
    #: A user's classifier, to join the built-in learner.
    estimator: Any = None
    #: For whatever a user's strategy can recompute from the pool alone.
    cache: dict[Any, Any] = field(default_factory=dict)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def gold_rows(self) -> Ints:
        return np.flatnonzero(self.gold >= 0)

    @cached_property
    def is_held_out(self) -> NDArray[np.bool_]:
        return np.bincount(self.held_out, minlength=len(self.gold)) > 0

    @cached_property
    def blinded(self) -> "ItemPool":
        """Without the gold labels of the held-out rows."""
        return replace(self, gold=np.where(self.is_held_out, -1, self.gold), cache={})


@dataclass(frozen=True, eq=False)
class Evidence:
    """The items, gold and people's answers: a snapshot that later answers do not change.

    A session makes these. docs/sessions.md lists what a strategy may read from one.

    >>> from unsure_learn import Session
    >>> data = Session([[0.0], [1.0], [2.0]], ["cat", "dog"], gold={2: "dog"}).evidence()
    >>> data.gold.tolist(), len(data.answers)
    ([-1, -1, 1], 0)
    """

    pool: ItemPool
    answers: Answers
    #: The id of each annotator code. People who came after the snapshot may be listed too.
    annotators: Sequence[Annotator]
    #: Counts every change to the session: answers, undoing, and added items or gold.
    version: int = 0
    #: Shared by the snapshots of a session until an answer is undone or the pool changes.
    cache: dict[Any, Any] = field(default_factory=dict)

    @property
    def X(self) -> Features:
        return self.pool.features.X

    @property
    def space(self) -> Space:
        return self.pool.features.space

    @property
    def shuffled(self) -> Ints:
        return self.pool.features.shuffled

    @property
    def gold(self) -> NDArray[np.int32]:
        return self.pool.gold

    @property
    def gold_rows(self) -> Ints:
        return self.pool.gold_rows

    @property
    def n_items(self) -> int:
        return len(self.pool.gold)

    @property
    def n_classes(self) -> int:
        return self.pool.n_classes

    @cached_property
    def n_annotators(self) -> int:
        """One more than the highest code that has answered; a newcomer's code may be higher."""
        return int(self.answers.annotator.max(initial=-1)) + 1

    @cached_property
    def blinded(self) -> "Evidence":
        """Without the gold labels and answers of the held-out rows: what chooses the questions."""
        if not len(self.pool.held_out):
            return self
        answers = self.answers[~self.pool.is_held_out[self.answers.item]]
        cache = self.cache.setdefault(Evidence.blinded, {})
        return replace(self, pool=self.pool.blinded, answers=answers, cache=cache)

    @cached_property
    def latest(self) -> Answers:
        """Each person's last answer to each item, sorted by item and then annotator.

        Imported answers that name no annotator are all kept, as each may be another person's.
        """
        answers = self.answers[np.lexsort((self.answers.annotator, self.answers.item))]
        last = np.diff(answers.item, append=-1) | np.diff(answers.annotator, append=-1) != 0
        if ANONYMOUS in self.annotators:
            last |= answers.annotator == self.annotators.index(ANONYMOUS)
        return answers[last]

    @cached_property
    def votes(self) -> tuple[Ints, Floats]:
        """The answered rows that are not gold, and their counts of each class and then unsure."""
        answers = self.latest[self.gold[self.latest.item] < 0]
        rows, index = np.unique(answers.item, return_inverse=True)
        width = self.n_classes + 1
        counts = np.bincount(index * width + answers.code, minlength=len(rows) * width)
        return rows, counts.reshape(-1, width).astype(np.float64)

    @property
    def n_named(self) -> int:
        """How many classes an answer or a gold label names."""
        codes = np.r_[self.latest.code, self.pool.machine_answers.code, self.gold[self.gold_rows]]
        return len(np.unique(codes[codes < self.n_classes]))

    def same_as(self, other: "Evidence") -> bool:
        """Whether both are the same view of one moment of a session."""
        return self.pool is other.pool and self.version == other.version

    @property
    def machines(self) -> list[Annotator]:
        """The machines that have answered."""
        codes = np.flatnonzero(np.bincount(self.pool.machine_answers.annotator))
        return [self.annotators[code] for code in codes.tolist()]

    def responses(self) -> Responses:
        """People's and machines' latest answers, with a row for every row of X."""
        people, machines = self.answers, self.pool.machine_answers
        present, annotator = np.unique(
            np.r_[people.annotator, machines.annotator], return_inverse=True
        )
        confidence = np.r_[np.full(len(people), np.nan), self.pool.machine_confidence]
        return Responses.from_codes(
            np.r_[people.item, machines.item],
            annotator,
            np.r_[people.code, machines.code],
            items=self.n_items,
            annotators=annotator_ids([self.annotators[code] for code in present]),
            classes=self.pool.classes,
            confidence=None if np.isnan(confidence).all() else confidence,
        )

    def unlabelled(self, size: int, known: int | None = None) -> Ints:
        """A fixed random sample of the rows that have neither a gold label nor a sure answer.

        With `known`, only that many of the first answers count.
        """
        answers, free = self.answers[:known], self.gold < 0
        free[answers.item[answers.code < self.n_classes]] = False
        return self.shuffled[free[self.shuffled]][:size]

    def rng(self, *key: int) -> np.random.Generator:
        """A generator that depends only on the session's seed and on `key`."""
        seed = np.random.SeedSequence(self.pool.features.seed, spawn_key=(1, *key))
        return np.random.default_rng(seed)


def annotator_ids(annotators: Sequence[Annotator]) -> NDArray[Any]:
    numbers = all(isinstance(annotator, int) for annotator in annotators)
    return np.array(annotators, dtype=int if numbers else object)
