"""Tells the shape of a table of answers, and finds its items, annotators and labels."""

import warnings
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.responses import ambiguity, counts, nested
from unsure_learn.responses.columns import Columns, coded, end_to_end
from unsure_learn.responses.labels import LabelWarning, label_key
from unsure_learn.responses.layout import (
    ITSELF,
    NOBODY,
    column_key,
    find_column,
    is_bookkeeping,
    names_an_id,
    no_column,
    role_of,
    with_joined,
)
from unsure_learn.responses.tags import choices, find_separator
from unsure_learn.responses.values import as_names, distinct_cells, filled, listed, mapped, text_of

SHAPES = ("long", "wide", "transposed", "counts", "lists")
#: The column of ids that a table without any is given.
ROW = "(row)"


@dataclass
class Shape:
    """A table of answers, understood."""

    format: str
    #: The table, unpacked. It has a row for each entry of `Columns.item`.
    table: pd.DataFrame
    questions: dict[Any, Columns]
    item: Any
    annotator: Any = None
    #: The columns that hold answers, and so say nothing about the items.
    answers: list[Any] = field(default_factory=list)

    def check_numbering(self, items: Any) -> None:
        """Refuses to match rows that have no ids to items, unless those are numbered alike."""
        if self.item == ROW and list(map(text_of, items)) != list(
            map(str, range(1, self.table[ROW].max() + 1))
        ):
            raise ValueError(
                "The answers have no item column, so their rows are numbered from 1, but the "
                "features have other ids or another number of rows. Give both an item column, or "
                "name it with `item=`."
            )


def find_shape(
    frame: pd.DataFrame,
    format: str = "auto",
    item: Any = None,
    annotator: Any = None,
    label: Any = None,
    question_column: Any = None,
) -> Shape:
    """The answers in a table, from the named columns or those with the usual names."""
    if format not in ("auto", *SHAPES):
        raise ValueError(f"There is no format {format!r} among {listed(SHAPES)}.")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    elif frame.index.inferred_type == "string" and "" not in frame:
        frame = frame.reset_index(names="")
    frame, keyed = _unpacked(with_joined(frame, item), item, annotator, label, format)

    def find(role: str, given: Any, *taken: Any) -> list[Any]:
        return [
            find_column(frame.columns, role, name, taken) for name in as_names(given) if name != ""
        ]

    people, labels = find("annotator", annotator), find("label", label)
    (ids,) = find("item", item) or [None]
    if item is None:
        ids = find_column(frame.columns, "item", taken=[*people, *labels])
    if not keyed and (len(people) > 1 or format in ("wide", "counts")):
        return _wide(frame, format, ids, item, labels if format == "counts" else people)
    who = people[0] if people else None
    if annotator is None:
        who = find_column(frame.columns, "annotator", taken=[ids, *labels])
    if label is None and (found := _label_column(frame, [ids, who])) is not None:
        labels = [found]
    if not keyed and (
        format == "transposed"
        or (format == "auto" and ids is None and not labels and _has_one_row_each(frame, who))
    ):
        first = min(frame.columns[:2], key=is_bookkeeping)
        return _transposed(frame, first if who is None else who, format)
    if who is None and not labels and format == "auto":
        return _wide(frame, format, ids, item, [])

    if ids is None:
        ids = _unusual_ids(frame, [who, *labels]) if item is None else ROW
        frame = _numbered(frame) if ids == ROW else frame
    stated = find_column(frame.columns, "confidence", taken=[ids, who, *labels])
    if not labels:
        labels = [n for n in frame if n not in (ids, who, stated) and column_key(n) not in NOBODY]
        if len(labels) != 1:
            likely = ambiguity.likely_labels(ambiguity.sample(frame, ids), ids, labels)
            raise no_column("label", frame.columns.drop(ROW, errors="ignore"), likely)
    people, stated = (None if name is None else frame[name] for name in (who, stated))
    cells = {name: Columns(frame[ids], people, frame[name], None, stated) for name in labels}
    shape = Shape("long", frame, cells, ids, who, [who, *labels, getattr(stated, "name", None)])
    if who is None and (lists := _lists(shape, format == "lists")):
        return lists
    if ids == ROW and item is None and not frame.attrs.get("unpacked"):
        likely = ambiguity.likely_items(frame, who, [ROW, *shape.answers])
        hint = " If each row is another item, pass `item=''` to number them." * (likely is None)
        raise ValueError(f"{no_column('item', frame.columns.drop(ROW), likely)}{hint}")
    if keyed:
        return _keyed(shape, format)

    question = next(iter(find("question", question_column)), None)
    if len(frame.columns) > 3 or who is None or role_of(labels[0]) != "label":
        found = _checked(shape, format, item, annotator, label, question)
        question = found if question is None else question
    return shape if question is None else _by_question(shape, question)


def _unpacked(
    frame: pd.DataFrame, item: Any, annotator: Any, label: Any, format: str
) -> tuple[pd.DataFrame, bool]:
    """With one answer in a cell; and whether the answers were mappings from names to labels."""
    single = frame.columns.drop_duplicates(keep=False)
    if whole := [n for n in single if role_of(n) == "item" and nested.holds_records(frame[n])]:
        frame, single = frame.drop(columns=whole), single.drop(whole)  # the item itself, not its id
    roles = {name: role_of(name, loosely=True) for name in single}
    roles |= {n: "label" for n in single if column_key(n) in map(column_key, as_names(label))}
    roles |= {
        n: "annotator"
        for n in single
        if [column_key(n)] == list(map(column_key, as_names(annotator)))
    }
    suspects = [name for name in single if roles[name] in ("label", "annotator")]
    if "label" not in roles.values() and len(single) <= 20:
        suspects += [n for n in single if roles[n] is None and column_key(n) not in NOBODY]
    has_ids = item or any(role_of(name) == "item" or column_key(name) in ITSELF for name in single)
    has_people = "annotator" in map(role_of, single)
    ready = frame if has_ids or has_people else _numbered(frame)

    series = nested.numbered(single)
    paired = {role_of(stem): set(columns) for stem, columns in series.items()}
    if (name := next((n for n in suspects if nested.holds_records(frame[n])), None)) is not None:
        keys_are = "annotator" if not has_people else "question" if has_ids else "item"
        table = nested.unpack_records(ready, name, keys_are)
        inner = [role_of(n) for n in table if n not in ready]
        if frame.attrs.get("keyed") and "item" in inner and "annotator" not in inner:
            table = table.rename(columns={"item": "annotator"})
        keyed = keys_are == "annotator" and isinstance(nested.parsed(frame[name].iloc[0]), dict)
        keyed = keyed and "annotator" in table and "label" in table
    elif format in ("auto", "long") and paired.get("label", 0) == paired.get("annotator", 1):
        same = {stem: cells for stem, cells in series.items() if set(cells) == paired["label"]}
        table, keyed = nested.unpack_numbered(ready, same), False
    else:
        who = next((n for n in single if roles[n] == "annotator" and annotator != ""), None)
        if who is None:
            return frame, False
        others = [n for n in single if roles[n] in ("label", "confidence")]
        ready = frame if has_ids else _numbered(frame)
        table, keyed = nested.unpack_lists(ready, who, others or single.drop(who)), False
        if table is ready:
            return frame, False
        table = table.rename(columns={who: "annotator"} if annotator is None else {})
    table.attrs = {**frame.attrs, "unpacked": True}
    return table, keyed


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if ROW in frame else frame.assign(**{ROW: np.arange(1, len(frame) + 1)})


def _label_column(frame: pd.DataFrame, taken: list[Any]) -> Any:
    """The column with a usual name, or else one of lists with a name such as `answers`."""
    if (found := find_column(frame.columns, "label", taken=taken)) is not None:
        return found
    names = [n for n in frame if n not in taken and role_of(n, loosely=True) == "label"]
    if len(names) != 1 or frame.attrs.get("unpacked"):
        return next(iter(names), None) if frame.attrs.get("unpacked") else None
    top = frame[names[0]].head(200).tolist()
    return names[0] if any(len(nested.as_list(cell, ",")) > 1 for cell in top) else None


def _has_one_row_each(frame: pd.DataFrame, name: Any) -> bool:
    return (
        name is not None
        and len(frame.columns) > 3
        and len(distinct_cells(frame[name])[1]) == len(frame)
    )


def _unusual_ids(frame: pd.DataFrame, taken: list[Any]) -> Any:
    """The only column that is called an id, or else the one that holds the item itself."""
    free = [name for name in frame.columns.drop_duplicates(keep=False) if name not in taken]
    ids = [name for name in free if names_an_id(name)]
    itself = [name for name in free if column_key(name) in ITSELF]
    return ids[0] if len(ids) == 1 else itself[0] if itself else ROW


def _cells(frame: pd.DataFrame, ids: Any, names: list[Any]) -> Columns:
    """Each filled cell of some columns as an answer, with its column's name for the annotator."""
    chosen = set(names)
    table = frame.loc[:, [name in chosen for name in frame.columns]]
    labels = end_to_end([column for _, column in table.items()])
    rows, columns = np.nonzero(filled(labels).reshape(table.shape[::-1]).T)
    people = coded(columns, table.columns.to_numpy(object))
    return Columns(frame[ids], people, labels.take(columns * len(frame) + rows), rows)


def _wide(frame: pd.DataFrame, format: str, ids: Any, item: Any, names: list[Any]) -> Shape:
    named, checked = (
        ids is not None and not frame.attrs.get("keyed"),
        format == "auto" and not names,
    )
    if ids is None and item is None:
        ids = "" if list(frame.columns[:1]) == [""] else _unusual_ids(frame, names)
    if ids is None or ids == ROW:
        ids, frame = ROW, _numbered(frame)
    others = [name for name in frame if name != ids and column_key(name) not in NOBODY]
    names = names or [name for name in others if format != "counts" or role_of(name) != "label"]
    if not names:
        raise no_column("label", frame.columns)
    single = frame.columns.drop_duplicates(keep=False)
    odd = []
    if checked or (ids == ROW and item is None and len(names) == len(others)):
        odd = ambiguity.odd_columns(frame, [name for name in names if name in single])
    if ids == ROW and item is None:
        unique = [n for n in odd if len(distinct_cells(frame[n])[1]) == len(frame)]
        if unique[:1] == [frame.columns[0]]:
            ids, frame = unique[0], frame.drop(columns=ROW)
            names, odd = ([name for name in part if name != ids] for part in (names, odd))
        elif unique:
            raise no_column("item", frame.columns.drop(ROW), next(iter(unique), None))
    cells = _cells(frame, ids, names)
    shape = Shape("wide", frame, {"label": cells}, ids, None, names)
    if len(names) == 1 and checked and (lists := _lists(shape, False)):
        return lists
    if checked or format == "counts":
        row = distinct_cells(cells.item)[0]
        numeric, numbers = counts.numeric_cells(cells)
        if format == "counts" or counts.are_counts(numeric, numbers, numeric.rows):
            return Shape(
                "counts", frame, {"label": counts.votes(numeric, numbers)}, ids, None, names
            )
        if odd:
            raise ambiguity.not_alike(odd, names)
        if len(row) > 4 * (row.max() + 1) / 3 and item is None:
            raise ValueError(
                f"Each column is read as one annotator's answers, but many rows have the same "
                f"{ids!r}. Name the right columns with `item=`, `annotator=` and `label=`, or "
                "pass `format='wide'` if the later rows replace the earlier ones."
            )
        ambiguity.check_orientation(cells, row[cells.rows], named)
    return shape


def _transposed(frame: pd.DataFrame, who: Any, format: str) -> Shape:
    names = [name for name in frame if name != who and column_key(name) not in NOBODY]
    if not names:
        raise no_column("label", frame.columns)
    # Beside the answers may be the person's age, or the time. No item has such labels.
    used = [set(mapped(cells, label_key)) - {""} for _, cells in frame[names].items()]
    users = Counter(key for keys in used for key in keys)
    odd = [
        n
        for n, keys in zip(frame[names], used, strict=True)
        if len(keys) > 1 and all(users[k] == 1 for k in keys)
    ]
    if 0 < len(odd) <= len(names) / 4:
        warnings.warn(
            f"Left out {listed(odd)}: no other column has those values, so they are not answers.",
            LabelWarning,
            stacklevel=5,
        )
        names = [name for name in names if name not in odd]
    cells = _cells(frame, who, names)
    if format == "auto" and len(distinct_cells(cells.label)[1]) > max(5, len(cells.label) / 2):
        raise no_column("item", frame.columns)
    return _swapped(cells, who)


def _swapped(cells: Columns, who: Any) -> Shape:
    people = cells.item.take(cells.row_of_each())
    swapped = Columns(cells.annotator, people, cells.label, None, cells.confidence)
    return Shape("transposed", pd.DataFrame(), {"label": swapped}, "item", who)


def _keyed(shape: Shape, format: str) -> Shape:
    """Mappings from names to labels are the rows of a wide table, and may be misread as it may."""
    cells = next(iter(shape.questions.values()))
    if format == "transposed":
        return _swapped(cells, shape.item)
    if format in ("auto", "counts"):
        row = distinct_cells(cells.item)[0] + 1
        numeric, numbers = counts.numeric_cells(cells)
        if format == "counts" or counts.are_counts(numeric, numbers, row[numeric.rows]):
            shape.format, shape.questions = "counts", {"label": counts.votes(numeric, numbers)}
        else:
            ambiguity.check_orientation(cells, row, not shape.table.attrs.get("keyed"))
    return shape


def _lists(shape: Shape, certain: bool) -> Shape | None:
    """An unnamed answer for each entry of a list. Unlike tags, these may repeat a class."""
    questions = {}
    for name, cells in shape.questions.items():
        codes, distinct = distinct_cells(cells.label)
        top = distinct[:2000].tolist()
        mark = find_separator(top, refuse=False)
        if certain and mark is None:
            mark = next((m for m in ",;| " if any(m in text_of(cell) for cell in top)), None)
        keys = [list(map(label_key, nested.as_list(cell, mark))) for cell in top]
        twice = np.array([len(set(each) - {""}) < len(list(filter(None, each))) for each in keys])
        several = np.array([len(each) > 1 for each in keys])
        if not certain and (not twice.any() or twice.sum() < several.sum() / 20):
            return None
        lists = [*(choices(cell, mark) for cell in distinct.tolist()), []]
        sizes = np.array(list(map(len, lists)))
        own = sizes[codes]
        at = np.repeat(sizes.cumsum()[codes] - own.cumsum(), own) + np.arange(own.sum())
        labels = coded(at, [part for parts in lists for part in parts])
        questions[name] = Columns(cells.item, None, labels, np.repeat(cells.row_of_each(), own))
    return Shape("lists", shape.table, questions, shape.item, None, shape.answers)


def _checked(
    shape: Shape, format: str, item: Any, annotator: Any, label: Any, question: Any
) -> Any:
    """Tests each guess about a long table. Gives the column that names the question, if any."""
    frame, ids, who, first = shape.table, shape.item, shape.annotator, next(iter(shape.questions))
    top = ambiguity.sample(frame, ids)
    if question is None:
        question = ambiguity.question_column(top, ids, who)
    taken = [*shape.answers, question]
    if who is None and annotator is None:
        ambiguity.check_nobody_is_named(top, ids, taken)
    if (
        format == "auto"
        and label is annotator is None
        and (who is None or role_of(first) != "label")
    ):
        ambiguity.check_not_wide(top, ids, first, list(top) if who is None else [who])
    if item is None and question is None:
        if who is not None and column_key(ids) == "id" and not ambiguity.repeats(top, ids):
            ambiguity.check_ids_are_items(frame, ids, who)
        ambiguity.check_items_are_not_groups(top, ids, who, taken)
    if label is None and question is None and not (format == "long" and who is None):
        ambiguity.check_one_label(top, ids, who, first)
    return question


def _by_question(shape: Shape, column: Any) -> Shape:
    codes, names = distinct_cells(shape.table[column])
    keys = np.array([*map(label_key, names), ""], object)
    spelt = dict(zip(keys, map(text_of, names), strict=False))
    if len(spelt) > 1000:
        raise ValueError(f"The column {column!r} has {len(spelt):,} questions. The limit is 1,000.")
    several = len(shape.questions) > 1
    shape.questions = {
        f"{label}: {spelt.get(key, '')}" if several else spelt.get(key) or label: cells.take(rows)
        for label, cells in shape.questions.items()
        for key in sorted(set(keys))
        if len(rows := np.flatnonzero((keys == key)[codes]))
    }
    shape.answers.append(column)
    return shape
