"""What the exports of labelling tools have in common, and its reduction to one question."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.responses.columns import Columns
from unsure_learn.responses.ids import encode_ids
from unsure_learn.responses.labels import UNSURE
from unsure_learn.responses.layout import REMARKS, column_key
from unsure_learn.responses.values import filled, listed, mapped

#: The status of a row. Any other says why the row is no answer, and is counted under that name.
ANSWER: Final = ""
SKIPPED: Final = "skipped"
UNASKED: Final = "unasked"

_OWN_IDS = ("id", "hitid", "inputhash", "assignment:taskid")


class Entry(NamedTuple):
    """A row of an `Export`, for the readers of nested records."""

    item: Any
    content: Mapping[str, Any]
    status: str = UNASKED
    annotator: Any = None
    answers: Mapping[str, Any] | None = None
    time: Any = None
    only: str | None = None


@dataclass
class Export:
    """A row for each person's work on an item. An item with none has a row that is UNASKED."""

    item: Any
    #: The fields of the row's item: its text, the address of its image, ...
    content: pd.DataFrame
    status: Array
    annotator: Any
    #: A column for each question.
    answers: pd.DataFrame
    time: Any = None
    #: The one question that was put, in a tool that puts them one at a time.
    only: Any = None
    #: The known answers, in a column for each question.
    gold: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: Questions that are read only when they are named, such as a box for comments.
    minor: Collection[str] = ()
    #: From a cell of `answers` to a class, or a list of them.
    decode: Callable[[Any], Any] = field(default=lambda cell: cell)

    @classmethod
    def from_entries(cls, entries: list[Entry], minor: Collection[str] = ()) -> "Export":
        item, content, status, who, answers, time, only = (
            np.fromiter(part, object, len(entries)) for part in zip(*entries, strict=True)
        )
        content, answers = (
            pd.DataFrame([row or {} for row in rows], dtype=object) for rows in (content, answers)
        )
        one = only if any(only) else None
        return cls(item, content, status, who, answers, time, one, minor=minor)

    def question(self, name: str | None) -> str:
        """The question called `name`, or the only one."""
        asked = sorted(question for question, cells in self.answers.items() if filled(cells).any())
        if not asked:
            raise ValueError("There are no answers in this export.")
        if name is not None:
            if (found := _named(name, asked)) is None:
                raise ValueError(f"There is no question {name!r} among {listed(asked, 12)}.")
            return found
        main = [q for q in asked if q not in self.minor and column_key(q) not in REMARKS]
        if len(main) != 1:
            raise ValueError(
                f"The export may hold {'several questions' if main else 'no choice of a class'}: "
                f"{listed(main or asked, 12)}. Name the one to read with `label=`."
            )
        return main[0]

    def has_field(self, name: str | None) -> bool:
        return name is not None and _named(name, list(self.content.columns)) is not None

    def ids(self, name: str | None) -> Any:
        """Each row's item id: the tool's own, or the value of the field called `name`."""
        fields = sorted(self.content.columns)
        if name is not None and (found := _named(name, fields)) is not None:
            return self.content[found]
        if name is not None and column_key(name) not in _OWN_IDS:
            raise ValueError(f"The items have no field {name!r} among {listed(fields, 12)}.")
        return self.item

    def items(self, name: str | None) -> pd.DataFrame:
        """The fields of each item, indexed by id, in the order of the file."""
        row, ids = encode_ids(self.ids(name), typed=False)
        first = np.flatnonzero(~pd.Index(row).duplicated() & (row >= 0))
        return self.content.iloc[first].astype(object).set_axis(ids[row[first]])

    def columns(self, question: str, name: str | None) -> tuple[Columns, Counter[str]]:
        """The answers to one question, oldest first, and a count of the other entries."""
        status = self.status
        if self.only is not None:
            status = np.where(self.only == question, status, UNASKED)
        answered = status == ANSWER
        tally = Counter(status[~answered].tolist())
        del tally[UNASKED]
        rows = np.flatnonzero(answered | (status == SKIPPED))
        if self.time is not None:
            rank = pd.factorize(self.time.take(rows), sort=True)[0]
            rows = rows[rank.argsort(kind="stable")] if rank.min(initial=0) >= 0 else rows
        labels = np.full(len(rows), UNSURE, object)
        cells = self.answers[question].take(rows[answered[rows]])
        labels[answered[rows]] = mapped(cells, lambda cell: _one(self.decode(cell)))
        people = None if self.annotator is None else self.annotator.take(rows)
        return Columns(self.ids(name), people, labels, rows, {"label": question}), tally

    def known(self, question: str, name: str | None) -> dict[Any, Any]:
        """The gold labels, by item id."""
        if question not in self.gold:
            return {}
        rows = np.flatnonzero(filled(self.gold[question]))
        return dict(zip(self.ids(name).take(rows), self.gold[question].take(rows), strict=True))


def _named(name: str, names: list[str]) -> str | None:
    """`name` may have the prefix that a tool gives its columns, and lack the suffix."""
    key = column_key(name)
    for prefix in ("", "answer.", "input.", "input:", "output:"):
        for known in names:
            plain = prefix + column_key(known)
            if key in (plain, f"{plain}.label", f"{plain}.responses"):
                return known
    return None


def _one(value: Any) -> Any:
    if isinstance(value, list | np.ndarray):
        if len(value) > 1:
            raise ValueError(
                f"An answer has several choices ({listed(value)}), but an answer must be one "
                "class. Ask one yes-or-no question for each label."
            )
        value = value[0] if len(value) else None
    if isinstance(value, dict | list):
        raise ValueError(f"An answer is not a class: {listed([value])}.")
    return value
