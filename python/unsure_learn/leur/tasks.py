"""Features with their answers, and their division into one task for each pair of classes."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from unsure_core._kernels import tally
from unsure_learn._typing import Array, Features, Floats, Ints
from unsure_learn.optimize.folds import bounded_sample, row_groups
from unsure_learn.optimize.matrix import is_blocked, take_rows
from unsure_learn.responses import Responses


class Task(NamedTuple):
    """For each answer its row of X, annotator, code and weight. The highest code is unsure."""

    X: Features
    row: Ints
    annotator: Ints
    code: Ints
    weight: Floats | None = None
    #: With many classes, for each answer: whether this pair are its item's two leading classes, and
    #: how much the item resembles the class that the unsure answers resemble most.
    leads: Array | None = None
    likeness: Floats | None = None

    def counts(self) -> Floats:
        """Of a two-class task, 3 x rows: the weights of negative, positive and unsure answers."""
        return tally(self.row, self.code, self.weight, self.X.shape[0])

    def pick(self, answers: Any) -> "Task":
        """Some of the answers, with all of X."""
        return Task._make([self.X, *(None if part is None else part[answers] for part in self[1:])])

    def answered(self) -> "Task":
        """With a copy of just the rows that have an answer."""
        used = np.zeros(self.X.shape[0], bool)
        used[self.row] = True
        if used.all() and not is_blocked(self.X):
            return self
        row = (used.cumsum(dtype=np.int32) - 1)[self.row]
        return self._replace(X=take_rows(self.X, np.flatnonzero(used)), row=row)

    def sample(self, n_rows: int) -> "Task":
        """About so many rows at most, in memory, with equal rows merged so that none can leak."""
        counts = self.counts()
        rows = np.flatnonzero(counts.any(axis=0))
        task = self
        if len(rows) > n_rows:
            kept = np.zeros(self.X.shape[0], bool)
            kept[rows[bounded_sample(counts[:, rows].argmax(axis=0), n_rows)]] = True
            task = self.pick(kept[self.row])
        task = task.answered()
        groups = row_groups(task.X, np.array([1, 2**0.5, 3**0.5]) @ task.counts())
        one_each = np.empty(groups.max() + 1, np.intp)
        one_each[groups] = np.arange(len(groups))
        return task._replace(X=task.X[one_each], row=groups.astype(np.int32)[task.row])


def whole_task(X: Features, y: Responses, sample_weight: Any) -> tuple[Task, Responses]:
    """Check that y fits X. Answers of weight 0 are dropped, and then what has no answer."""
    if X.shape[0] != len(y):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {X.shape[0]:,} and {len(y):,}."
        )
    weight = None
    if sample_weight is not None:
        weight = _check_weights(sample_weight, len(y))[y.row]
        if not (kept := weight > 0).all():
            weight = weight[kept]
            answers = y.row[kept], y.annotator[kept], y.code[kept]
            y = Responses(*answers, y.items, y.annotators, y.classes)
    y = y.compact()
    if not len(y.classes):
        cause = "every answer is unsure" if len(y.code) else "y is empty"
        raise ValueError(f"There are no sure answers to learn from: {cause}.")
    if len(y.classes) == 1:
        raise ValueError(
            f"The sure answers name only one class, {y.classes.tolist()[0]!r}; two are needed."
        )
    return Task(X, y.row, y.annotator, y.code, weight), y


def _check_weights(sample_weight: Any, n_rows: int) -> Floats:
    weight = np.asarray(sample_weight, np.float64)
    if weight.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {n_rows:,} rows.")
    if not (np.isfinite(weight).all() and weight.min() >= 0):
        raise ValueError("sample_weight must be finite and not negative.")
    if not weight.any():
        raise ValueError("sample_weight is all zero: at least one weight must be above zero.")
    return np.broadcast_to(weight, n_rows)


class Pairs:
    """One against one (§3.4). An unsure answer goes to the pair that leads on its item.

    `margins` are each row's class scores under a first fit. Without them, unsure answers are left
    out.
    """

    def __init__(self, task: Task, n_classes: int, margins: Floats | None = None) -> None:
        self.task, self.k = task, n_classes
        self.classes = list(combinations(range(n_classes), 2))
        #: For each answer, the position of the pair that leads on its item.
        self.leading = np.full(len(task.row), len(self.classes))
        if margins is not None:
            rows, weight = task.row, 1.0 if task.weight is None else task.weight
            shares = np.bincount(rows, task.weight, len(margins))
            shares = shares / shares.sum()
            standard = margins - shares @ margins
            standard /= np.sqrt(shares @ standard**2) + 1e-300
            unsure = np.bincount(rows, (task.code == n_classes) * weight, len(margins))
            self.task = task._replace(likeness=standard[rows, (unsure @ standard).argmax()])
            low, high = np.sort(np.argpartition(margins, -2, axis=1)[:, -2:], axis=1).T
            self.leading = (low * (2 * n_classes - low - 3) // 2 + high - 1)[task.row]
        # The answers of each class, then the unsure answers of each pair.
        bins = np.where(task.code < n_classes, task.code, n_classes + self.leading)
        sizes = np.bincount(bins, minlength=n_classes + len(self.classes))
        self._bins = np.split(bins.argsort(kind="stable"), sizes.cumsum())

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, pair: int) -> Task:
        parts = [self._bins[i] for i in (*self.classes[pair], self.k + pair)]
        answers = np.concatenate(parts)
        code = np.arange(3, dtype=np.int32).repeat([len(part) for part in parts])
        return self.task.pick(answers)._replace(code=code, leads=self.leading[answers] == pair)

    def closest(self, count: int) -> Ints:
        """The pairs that lead on the most answers."""
        sizes = np.bincount(self.leading, self.task.weight, len(self))[: len(self)]
        return np.sort(np.argsort(-sizes, kind="stable")[:count])
