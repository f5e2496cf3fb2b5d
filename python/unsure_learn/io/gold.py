"""Gold: items whose right label is known."""

from typing import Any, NamedTuple

import numpy as np

from unsure_learn.io.exports import detect_export
from unsure_learn.io.joining import Pool
from unsure_learn.io.output import PathLike
from unsure_learn.io.reading import Question
from unsure_learn.io.sources import Reading, open_source
from unsure_learn.io.tables import about, read_table
from unsure_learn.responses.ids import encode_ids, find_ids
from unsure_learn.responses.labels import class_codes, encode_labels, is_unsure, label_key
from unsure_learn.responses.layout import (
    GOLD,
    USUAL,
    column_key,
    find_column,
    no_column,
    with_joined,
)
from unsure_learn.responses.nested import as_list
from unsure_learn.responses.tags import NO, SEPARATORS, YES, choices
from unsure_learn.responses.values import listed, mapped, text_of

_TICKS = {"1": YES, "true": YES, "0": NO, "false": NO}


class Gold(NamedTuple):
    """What `read_gold` gives."""

    #: By row of X.
    labels: dict[int, Any]
    explanations: dict[int, str]
    #: The ids in the file that are not among the items.
    unmatched: list[Any]


def read_gold(
    path: PathLike,
    items: Any,
    classes: Any = None,
    *,
    item: str | None = None,
    encoding: str = "utf-8",
    strict: bool = True,
) -> Gold:
    """Read a table with the columns item, label and, if wanted, explanation.

    Labels are spelt as in `classes`, if those are given. A row with no label is not gold. The
    ids are in the column `item` if there is one. An id that is not among `items` is an error,
    unless `strict` is false. The file may also be a tool's export, whose sure answers are gold.

    >>> from pathlib import Path
    >>> _ = Path("gold.csv").write_text("item,label\\nb,Dog\\n")
    >>> read_gold("gold.csv", ["a", "b"], ["cat", "dog"]).labels
    {1: 'dog'}
    """
    table = GoldTable(path, item, encoding)
    with about(path):
        ids, labels = table.labels(Pool(np.asarray(items)))
        return match_gold(ids, labels, items, classes, table.notes, strict=strict)


class GoldTable:
    """A file of known labels: a table, or a tool's export with one sure answer for each item."""

    def __init__(self, path: PathLike, item: str | None = None, encoding: str = "utf-8") -> None:
        frame = read_table(path, names=[item] if item else [], encoding=encoding)
        self._source, self.notes = None, None
        with about(path):
            if detect_export(frame):
                self._source = open_source(path, frame, Reading(item=item), True, True)[0]
                return
            frame = with_joined(frame, item)
            keys = {column_key(name): name for name in frame.columns}
            ids = find_column(frame.columns, "item", keys.get(column_key(item or "item")))
            if ids is None:
                raise no_column("item", frame.columns)
        why = next((keys[k] for k in ("explanation", "hint", "reason", "why") if k in keys), None)
        self._names = frame.columns
        self._ids, self.notes = frame[ids], None if why is None else frame[why]
        self._table = frame.drop(columns=[ids, why, ""], errors="ignore")

    def possible_ids(self) -> list[Any]:
        return [self._ids] if self._source is None else self._source.possible_ids()

    def has(self, question: str) -> bool:
        names = self._table.columns if self._source is None else self._source.asked()
        return column_key(question) in map(column_key, names)

    def labels(self, pool: Pool, question: str | None = None) -> tuple[Any, Any]:
        """Ids and labels, from the column called `question` or else that with a usual name."""
        if self._source is not None:
            self._source.join(pool)
            asked = {column_key(n): each.columns for n, each in self._source.asked().items()}
            if question is None and len(asked) > 1:
                raise ValueError(f"The export has several questions: {listed(asked)}.")
            cells = asked[column_key(question)] if question else next(iter(asked.values()))
            labels = mapped(cells.label, _unwrapped)
            sure = np.flatnonzero([not is_unsure(label) for label in labels])
            return cells.item.take(cells.rows[sure]), labels[sure]
        keys = {column_key(name): name for name in self._table.columns}
        usual = (keys[key] for key in (*GOLD, *USUAL["label"]) if key in keys)
        name = question or next(usual, self._table.columns[0] if len(keys) == 1 else None)
        if name is None:
            raise ValueError(
                f"There is no label column among {listed(self._names, 12)}. Call it 'label'."
            )
        return self._ids, self._table[find_column(self._table.columns, "label", name)]

    def of(self, question: Question, pool: Pool, reading: Reading, alone: bool) -> Any:
        """Ids and labels for one question, or None. Unless it is `alone`, a column must name it."""
        if question.tag is not None and self.has(question.name):
            ids, cells = self.labels(pool, question.name)
            return ids, mapped(cells, lambda cell: _TICKS.get(label_key(cell), cell))
        usual = self._source is None and any(map(self.has, GOLD))
        if self.has(question.column) and not (alone and usual):
            ids, cells = self.labels(pool, question.column)
        elif alone:
            ids, cells = self.labels(pool)
        else:
            return None
        return ids, about_tag(cells, question, reading)


def _unwrapped(cell: Any) -> Any:
    values = as_list(cell)
    return values if len(values) > 1 else next(iter(values), None)


def about_tag(labels: Any, question: Question, reading: Reading) -> Any:
    """Labels as answers to a question, which may be whether they hold a tag."""
    if question.tag is None:
        return labels
    separator, tag = reading.tag_separator, label_key(question.tag)
    if separator is None:
        texts = "".join(map(text_of, labels))
        separator = next((mark for mark in SEPARATORS if mark in texts and mark not in tag), None)

    def holds(cell: Any) -> str | None:
        keys = list(map(label_key, choices(cell, separator)))
        return YES if tag in keys else NO if keys else None

    return mapped(labels, holds)


def match_gold(
    ids: Any, labels: Any, items: Any, classes: Any, notes: Any = None, *, strict: bool = True
) -> Gold:
    """Gold from columns of ids, labels and explanations."""
    code, found, spellings, _ = encode_labels(labels, typed=False)
    given = np.flatnonzero(code >= 0)
    position, distinct = encode_ids(ids, typed=False)
    if not len(given):
        raise ValueError("There are no gold labels: every label is empty.")
    if (position[given] < 0).any():
        raise ValueError(f"Gold label {given[position[given].argmin()] + 1:,} has no item id.")
    if (unsure := code == len(found)).any():
        raise ValueError(
            f"Gold must be a class, but is {listed(spellings['unsure'])} for "
            f"{listed(distinct[position[unsure]])}."
        )
    if classes is not None:
        codes = class_codes(found, classes)
        if (codes < 0).any():
            raise ValueError(
                f"The gold label {listed(found[codes < 0])} is none of the classes, "
                f"{listed(classes, 12)}."
            )
        found = np.array(list(classes), object)[codes]
    rows = find_ids(distinct, items)[position]
    unmatched = distinct[np.unique(position[given[rows[given] < 0]])].tolist()
    if unmatched and (strict or (rows[given] < 0).all()):
        raise ValueError(f"Gold items are not among the items: {listed(unmatched)}.")

    gold = Gold({}, {}, unmatched)
    names = [name.item() if isinstance(name, np.generic) else name for name in found]
    notes = None if notes is None else list(notes)
    for k in given[rows[given] >= 0]:
        row, label = int(rows[k]), names[code[k]]
        if gold.labels.setdefault(row, label) != label:
            raise ValueError(
                f"Item {listed([distinct[position[k]]])} has two gold labels, "
                f"{listed([gold.labels[row], label])}."
            )
        if notes is not None and (note := text_of(notes[k])):
            gold.explanations[row] = note
    return gold
