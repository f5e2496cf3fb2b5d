"""`Responses`: who said what about which item."""

import warnings
from collections import Counter
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array, Floats
from unsure_learn.responses.columns import Columns
from unsure_learn.responses.confidence import probabilities
from unsure_learn.responses.ids import (
    ANONYMOUS,
    check_items,
    encode_annotators,
    encode_ids,
    find_ids,
    match_items,
)
from unsure_learn.responses.labels import UNSURE, check_discrete, encode_labels
from unsure_learn.responses.layout import find_column
from unsure_learn.responses.shapes import find_shape
from unsure_learn.responses.tags import several_tags, split_tags
from unsure_learn.responses.values import as_array, as_frame, is_frame, listed


class Responses:
    """A sparse table of answers, items by annotators, whose rows line up with those of X.

    Build one with `from_frame`, `from_array`, `from_codes` or `read_responses`.

    >>> y = Responses.from_array([["cat", "cat"], ["dog", None], ["not sure", "dog"]])
    >>> y.counts().tolist()
    [[2.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 1.0, 1.0]]
    >>> y.select(y.given_by([1])).to_frame()["label"].tolist()
    ['cat', 'dog']

    Attributes
    ----------
    items, annotators : arrays of ids
    classes : the sorted labels, without the unsure ones
    row, annotator, code : int32, one entry for each answer, sorted by row and then annotator
        Positions in `items`, `annotators` and `classes`. The code `len(classes)` is unsure.
    confidence : None, or for each answer the probability that its author stated (NaN for none)
    tally : how many entries of the source were "repeated", "empty", "skipped", "rejected", ...
    spellings : the spellings read as UNSURE, and those of each class that had several
    """

    ndim = 1

    def __init__(
        self,
        row: Array,
        annotator: Array,
        code: Array,
        items: Any,
        annotators: Any,
        classes: Array,
        confidence: Floats | None = None,
    ) -> None:
        """Checks nothing. `items` and `annotators` are ids, or counts for ids 0, 1, 2, ..."""
        self.row, self.annotator, self.code, self.classes = row, annotator, code, classes
        self._items, self._annotators, self.confidence = items, annotators, confidence
        self.tally: dict[str, int] = {}
        self.spellings: dict[Any, list[str]] = {}

    @classmethod
    def from_codes(
        cls,
        row: Any,
        annotator: Any,
        code: Any,
        *,
        items: Any,
        annotators: Any,
        classes: Any,
        confidence: Any = None,
    ) -> "Responses":
        """From positions, in any order. Of a person's answers to one item, the last stands."""
        items, annotators = (
            int(ids) if isinstance(ids, int | np.integer) else as_array(ids)
            for ids in (items, annotators)
        )
        classes = as_array(classes) if isinstance(classes, np.ndarray) else np.array(classes)
        row, annotator, code = (np.array(part, np.int32) for part in (row, annotator, code))
        y = cls(row, annotator, code, items, annotators, classes)
        sizes = {"row": len(y), "annotator": len(y.annotators), "code": len(classes) + 1}
        for name, size in sizes.items():
            part = getattr(y, name)
            if part.shape != (row.size,) or (
                part.size and not 0 <= part.min() <= part.max() < size
            ):
                raise ValueError(f"{name} must hold a number from 0 to {size - 1} for each answer.")
        if confidence is not None:
            y.confidence = stated = np.array(confidence, np.float64)
            if stated.shape != row.shape or (stated < 0).any() or (stated > 1).any():
                raise ValueError(
                    "confidence must hold NaN or a number from 0 to 1 for each answer."
                )

        pair = row.astype(np.int64) * sizes["annotator"] + annotator
        if (pair[1:] > pair[:-1]).all():
            return y
        nobody = y.annotators == ANONYMOUS if y.annotators.dtype.kind in "OU" else np.array([])
        if nobody.any():  # these all stand, sorted so that the order of the rows changes nothing
            order = np.lexsort((code * nobody[annotator], pair))
        elif pair.max() < 2**31:  # sorting values is much faster than argsort
            order = np.sort(pair << 32 | np.arange(len(pair))) & 0xFFFFFFFF
        else:
            order = pair.argsort(kind="stable")
        pair = pair[order]
        last = np.append(pair[1:] != pair[:-1], True)
        if nobody.any():
            last |= nobody[annotator[order]]
        if not last.all():
            order = order[last]
            y.tally["repeated"] = len(last) - len(order)
        return y.select(order)

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        items: Any = None,
        unsure_label: Any = None,
        *,
        item: Any = None,
        annotator: Any = None,
        label: Any = None,
        format: str = "auto",
        question_column: Any = None,
        tag: Any = None,
        tag_separator: str | None = None,
        no_tag: Any = None,
    ) -> "Responses":
        """From a pandas or Polars frame of answers, in any of the shapes that a file may have.

        `items` are the ids of the rows of X; without them the rows are the frame's ids, sorted.
        The other arguments are those of `read_responses`.

        >>> Responses.from_frame({"item": [1, 1, 2], "rater": list("aba"), "label": list("xxy")})
        <Responses: 3 answers (0 unsure), 2 items, 2 annotators, classes 'x', 'y'>
        """
        shape = find_shape(as_frame(frame), format, item, annotator, label, question_column)
        if len(shape.questions) > 1:
            raise ValueError(
                f"The frame holds several questions: {listed(shape.questions)}. Give the rows and "
                "the label column of one."
            )
        if items is not None:
            shape.check_numbering(items)
        (columns,) = shape.questions.values()
        tags = split_tags(columns, unsure_label, tag, tag_separator, no_tag)
        if len(tags) > 1:
            raise several_tags(list(tags))
        return from_columns(next(iter(tags.values())), items, unsure_label)

    @classmethod
    def from_array(cls, table: Any, unsure_label: Any = None) -> "Responses":
        """From one answer for each row of X, or from a table of items by annotators."""
        people = None
        if is_frame(table):
            table = as_frame(table)
            if (item := find_column(table.columns, "item")) is not None:
                raise ValueError(
                    f"y has a column {item!r}. Match its items to the rows of X with "
                    "Responses.from_frame(frame, items=ids)."
                )
            people = table.columns.to_numpy()
            plain = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in table.dtypes)
            table = table.to_numpy(None if plain else object)
        if hasattr(table, "tocsr"):
            raise ValueError("A sparse y cannot tell 0 from a gap. Use Responses.from_frame.")
        table = as_array(table)
        if table.ndim not in (1, 2):
            raise ValueError(f"y should be a 1d array or items by annotators, not {table.shape}.")
        if table.dtype.kind == "c":
            raise ValueError("Complex data not supported in y.")
        code, classes, spellings, has_gaps = encode_labels(table, unsure_label)
        if classes.dtype.kind == "f":
            check_discrete(classes)
        width = 1 if table.ndim == 1 else table.shape[1]
        if has_gaps or width != 1:
            cells = np.flatnonzero(code >= 0)
            row, person = (part.astype(np.int32) for part in np.divmod(cells, max(width, 1)))
            code = code[cells]
        else:
            row, person = np.arange(len(code), dtype=np.int32), np.zeros(len(code), np.int32)
        y = cls(row, person, code, len(table), width if people is None else people, classes)
        y.spellings = spellings
        return y

    @property
    def items(self) -> Array:
        if isinstance(self._items, int):
            self._items = np.arange(self._items)
        return self._items

    @property
    def annotators(self) -> Array:
        if isinstance(self._annotators, int):
            self._annotators = np.arange(self._annotators)
        return self._annotators

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __len__(self) -> int:
        return self._items if isinstance(self._items, int) else len(self._items)

    def __getitem__(self, rows: Any) -> "Responses":
        """The answers to some rows, with the same classes and annotators."""
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] is Ellipsis:
            rows = rows[0]
        rows = np.atleast_1d(np.arange(len(self))[rows])
        sizes = np.bincount(self.row, minlength=len(self))
        ends, sizes = sizes.cumsum()[rows], sizes[rows]
        picked = np.repeat(ends - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        y = self.select(picked)
        y.row, y._items = np.repeat(np.arange(len(rows), dtype=np.int32), sizes), self.items[rows]
        y.tally = {}
        return y

    def select(self, answers: Array) -> "Responses":
        """The answers that a mask picks. The rows, classes and annotators all stay."""
        y = copy(self)
        y.row, y.annotator, y.code = self.row[answers], self.annotator[answers], self.code[answers]
        y.confidence = None if self.confidence is None else self.confidence[answers]
        return y

    def given_by(self, annotators: Any) -> Array:
        """Whether each answer is from one of these annotators, named in any letter case."""
        names = [annotators] if isinstance(annotators, str) else list(annotators)
        found = find_ids(np.array(names, object), self.annotators)
        if (found < 0).any():
            raise ValueError(
                f"There is no annotator {listed(np.array(names, object)[found < 0])} among "
                f"{listed(self.annotators, 12)}."
            )
        return np.isin(self.annotator, found)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        # Opaque, so that scikit-learn splits by row and nothing mistakes unsure for a class.
        cells = np.full(len(self), _Opaque(), object)
        cells[1::2] = _Opaque()  # two, so that an attempt to sort them fails
        return cells

    def __repr__(self) -> str:
        return (
            f"<Responses: {len(self.code):,} answers "
            f"({np.count_nonzero(self.code == len(self.classes)):,} unsure), {len(self):,} items, "
            f"{len(self.annotators):,} annotators, classes {listed(self.classes)}>"
        )

    def counts(self) -> Floats:
        """Answers for each item and class, with the unsure ones in an extra last column."""
        width = len(self.classes) + 1
        cells = self.row.astype(np.intp) * width + self.code
        return np.bincount(cells, minlength=len(self) * width).reshape(-1, width).astype(np.float64)

    def compact(self) -> "Responses":
        """Without the classes and annotators that have no answer. The rows stay."""
        people = np.bincount(self.annotator, minlength=len(self.annotators)) > 0
        used = np.bincount(self.code, minlength=len(self.classes) + 1) > 0
        used[-1] = True
        if people.all() and used.all():
            return self
        y = copy(self)
        y.annotator = (people.cumsum(dtype=np.int32) - 1)[self.annotator]
        y.code = (used.cumsum(dtype=np.int32) - 1)[self.code]
        y._annotators, y.classes = self.annotators[people], self.classes[used[:-1]]
        return y

    def to_frame(self) -> pd.DataFrame:
        """One row for each answer: item, annotator and label (or UNSURE) and any confidence."""
        labels = self.classes
        if (self.code == len(labels)).any():
            labels = np.array([*labels.tolist(), UNSURE], object)
        return pd.DataFrame(
            {
                "item": self.items[self.row],
                "annotator": self.annotators[self.annotator],
                "label": labels[self.code],
                **({} if self.confidence is None else {"confidence": self.confidence}),
            }
        )


class _Opaque:
    def _refuse(self, other: Any = None) -> Any:
        raise TypeError(
            "Responses cannot be read as one label for each row. Score with the estimator's own "
            "score or with unsure_learn.make_scorer, and split with KFold."
        )

    __lt__ = __gt__ = __float__ = __int__ = _refuse


def from_columns(
    columns: Columns, items: Any, unsure_label: Any, *, typed: bool = True
) -> Responses:
    """From one item, annotator and label for each answer, as they were written."""
    code, classes, spellings, has_gaps = encode_labels(columns.label, unsure_label, typed=typed)
    row, ids = encode_ids(columns.item, typed=typed)
    row = row if columns.rows is None else row[columns.rows]
    if columns.annotator is None:
        person, people = np.zeros(len(code), np.int32), np.array([ANONYMOUS], object)
    else:
        answered = columns.annotator[code >= 0] if has_gaps else columns.annotator
        person, people = encode_annotators(answered, typed=typed)
    tally = Counter(empty=int(np.count_nonzero((code < 0) & (row >= 0))) if has_gaps else 0)
    stated = columns.confidence
    if has_gaps:
        stated = None if stated is None else stated.take(np.flatnonzero(code >= 0))
        row, code = row[code >= 0], code[code >= 0]
        person = person[: len(code)]  # too long only if it is all zeros
    if not len(code):
        raise ValueError("There are no answers: the table is empty, or every label is.")
    if (lost := np.count_nonzero(row < 0)) > 0:
        label = [*classes, UNSURE][code[row.argmin()]]
        raise ValueError(
            f"The item id is missing from {lost:,} of the answers, first from answer "
            f"{row.argmin() + 1:,} ({listed([label])})."
        )

    items = ids if items is None else check_items(items)
    if items is not ids:
        used = np.bincount(row, minlength=len(ids)) > 0
        row = match_items(ids[used], items)[used.cumsum() - 1][row]
    y = Responses.from_codes(
        row,
        person,
        code,
        items=items,
        annotators=people,
        classes=classes,
        confidence=None if stated is None else probabilities(stated, person),
    )
    y.tally, y.spellings = {**+tally, **y.tally}, spellings
    return y.compact() if "repeated" in y.tally else y


def as_responses(y: Any, unsure_label: Any = None) -> Responses:
    """Whatever an estimator takes as y, as `Responses`."""
    if isinstance(y, Responses):
        if unsure_label is None:
            return y
        recode, classes, _, _ = encode_labels(y.classes, unsure_label)
        if len(classes) == len(y.classes):
            return y
        code = np.append(recode, np.int32(len(classes)))[y.code]
        return Responses(y.row, y.annotator, code, y._items, y._annotators, classes, y.confidence)
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if not hasattr(y, "shape"):
        y = as_array(y)
    if len(y.shape) == 2 and y.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Please change the shape "
            "of y to (n_samples,), for example using ravel().",
            DataConversionWarning,
            stacklevel=3,
        )
    return Responses.from_array(y, unsure_label)
