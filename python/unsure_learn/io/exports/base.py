"""What the exports of labelling tools have in common, and their reduction to answers."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Final, NamedTuple

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.io.cells import text_codes, without_batch_columns
from unsure_learn.responses.ambiguity import sample, varies
from unsure_learn.responses.columns import Columns, coded
from unsure_learn.responses.ids import encode_ids
from unsure_learn.responses.labels import UNSURE, label_key
from unsure_learn.responses.layout import CONTENT, ITSELF, REMARKS, column_key, names_an_id
from unsure_learn.responses.values import distinct_cells, filled, listed, mapped

#: The status of a row. Any other says why the row is no answer, and is counted under that name.
ANSWER: Final = ""
SKIPPED: Final = "skipped"
UNASKED: Final = "unasked"

_OWN_IDS = ("id", "hitid", "inputhash", "assignment:taskid", "unitid", "task")
_FATES = {
    "rejected": "rejected",
    "skipped": "skipped page",
    "expired": "unfinished",
    "active": "unfinished",
}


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
    #: Whether the questions may as well be columns that came with the items.
    guessed: bool = False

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

    def with_questions_guessed(self, worked: Array, data: Collection[str] = ()) -> "Export":
        """For a table that does not say which columns came with the item and which are answers.

        All are in `answers`, and those in `data` are known to have come with the item.
        """
        task, tasks = distinct_cells(self.item)
        data = list(data)
        constant: list[str] = []
        varied: list[str] = []
        for name in self.answers.columns.difference(data, sort=False):
            codes, texts = text_codes(self.answers[name])
            one = np.empty(len(tasks) + 1, codes.dtype)
            one[task] = codes
            differs, given = (one[task] != codes).any(), codes >= 0
            words = all(re.fullmatch(r"\D.{0,40}", text) for text in texts[:100])
            few = 0 < len(texts) <= max(2, given.sum() * (0.8 if words else 0.5))
            if (given & ~worked).any():
                data.append(name)
            elif few and column_key(name) not in CONTENT and not names_an_id(name):
                (varied if differs else constant).append(name)
            elif given.all() and not differs:
                data.append(name)
        content = self.answers[[*data, *(constant if varied else ())]]
        minor = set(self.answers) - set(varied or constant)
        return replace(self, content=content, minor=minor, guessed=not varied)

    def questions(self, names: Sequence[str], data: Collection[str] = ()) -> list[str]:
        """The questions called `names`, or else all that ask for a class.

        `data` are the names of the columns that the items are known to have.
        """
        asked = sorted(question for question, cells in self.answers.items() if filled(cells).any())
        if not asked:
            raise ValueError("There are no answers in this export.")
        if lacking := [name for name in names if named(name, asked) is None]:
            raise ValueError(f"There is no question {lacking[0]!r} among {listed(asked, 12)}.")
        if names:
            return [str(named(name, asked)) for name in names]
        main = [q for q in asked if q not in self.minor and column_key(q) not in REMARKS]
        if len(main) > 1:
            keys = set(map(column_key, data)) if self.guessed else set()
            main = [q for q in main if column_key(q) not in keys and not self._is_free(q)] or main
        if not main or (self.guessed and len(main) > 1):
            raise ValueError(
                f"The export does not say which of {listed(main or asked, 12)} is a question. Name "
                f"it, as in `label={(main or asked)[-1]!r}`; there may be several."
            )
        return main

    def _is_free(self, question: str) -> bool:
        """Whether answers are typed freely, so that they hardly recur."""
        codes, texts = text_codes(self.answers[question])
        return len(texts) > max(5, 0.8 * np.count_nonzero(codes >= 0))

    def id_field(self, name: str | None) -> str | None:
        """The field called `name`, or None for the tool's own id.

        By default it is a field called `item`, as in the tasks that `unsure-learn next` writes.
        """
        fields = sorted(self.content.columns)
        if name is not None:
            if (found := named(name, fields)) is None and column_key(name) not in _OWN_IDS:
                raise ValueError(f"The items have no field {name!r} among {listed(fields, 12)}.")
            return found
        if (found := named("item", fields)) is None or not filled(self.content[found]).all():
            return None
        shown = [field for field in fields if column_key(field) in ITSELF]
        top = sample(self.content[[found, *shown]], found)
        if any(varies(top, field, found) > 0.1 for field in shown):
            return None  # it names a product or a topic, which many tasks share
        return found

    def ids(self, field: str | None) -> Any:
        """Each row's item id: the tool's own, or the value of a field."""
        return self.item if field is None else self.content[field]

    def items(self, field: str | None) -> pd.DataFrame:
        """The fields of each item, indexed by id, in the order of the file."""
        row, ids = encode_ids(self.ids(field), typed=False)
        first = np.flatnonzero(~pd.Index(row).duplicated() & (row >= 0))
        content = without_batch_columns(self.content).iloc[first]
        content = content.drop(columns=[field] if column_key(field) == "item" else [])
        return content.astype(object).set_axis(ids[row[first]])

    def columns(self, question: str, field: str | None) -> tuple[Columns, Counter[str]]:
        """The answers to one question, oldest first, and a count of the other entries."""
        status = self.status
        if self.only is not None:
            status = np.where(self.only == question, status, UNASKED)
        answered = status == ANSWER
        tally = Counter(status[~answered].tolist())
        del tally[UNASKED]
        rows = np.flatnonzero(answered | (status == SKIPPED))
        if self.time is not None:
            times = self.time.take(rows)
            mixed = pd.api.types.infer_dtype(times) in ("mixed", "mixed-integer")
            rank = np.full(1, -1) if mixed else pd.factorize(times, sort=True)[0]
            rows = rows[rank.argsort(kind="stable")] if rank.min(initial=0) >= 0 else rows
        codes, cells = distinct_cells(self.answers[question].take(rows))
        labels = coded(
            np.where(answered[rows], codes, len(cells)), [*map(self.decode, cells), UNSURE]
        )
        people = None if self.annotator is None else self.annotator.take(rows)
        return Columns(self.ids(field), people, labels, rows), tally

    def known(self, question: str, field: str | None) -> dict[Any, Any]:
        """The gold labels, by item id."""
        if question not in self.gold:
            return {}
        rows = np.flatnonzero(filled(self.gold[question]))
        return dict(zip(self.ids(field).take(rows), self.gold[question].take(rows), strict=True))


def named(name: str, names: Collection[str]) -> str | None:
    """`name` may have the prefix that a tool gives its columns, and lack the suffix."""
    if name in names:
        return name
    key = column_key(name)
    for prefix in ("", "answer.", "input.", "input:", "output:"):
        for known in names:
            plain = prefix + column_key(known)
            if key in (plain, f"{plain}.label", f"{plain}.responses", f"{plain}.on"):
                return known
    return None


def prefixed(frame: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """The columns that start with a prefix, under the rest of their name."""
    part = frame.loc[:, [name.lower().startswith(prefix) for name in frame.columns]]
    return part.rename(columns=lambda name: name[len(prefix) :])


def statuses(column: pd.Series | None, size: int) -> Array:
    """From the status of a marketplace's assignments."""
    if column is None:
        return np.full(size, ANSWER, object)
    return mapped(column, lambda cell: _FATES.get(label_key(cell), ANSWER))
