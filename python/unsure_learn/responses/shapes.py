"""Tells the shape of a table of answers, and finds its items, annotators and labels."""

from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.responses import ambiguity, nested
from unsure_learn.responses.columns import Columns
from unsure_learn.responses.labels import label_key
from unsure_learn.responses.layout import (
    ITSELF,
    NOBODY,
    column_key,
    find_column,
    is_bookkeeping,
    no_column,
    role_of,
    with_joined,
)
from unsure_learn.responses.tables import ROW, Shape, unusual_ids, with_row_numbers
from unsure_learn.responses.values import as_names, distinct_cells, listed, text_of
from unsure_learn.responses.wide import read_keyed, read_lists, read_transposed, read_wide

SHAPES = ("long", "wide", "transposed", "counts", "lists")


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
        return read_wide(frame, format, ids, item, labels if format == "counts" else people)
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
        return read_transposed(frame, first if who is None else who, format)
    if who is None and not labels and format == "auto":
        return read_wide(frame, format, ids, item, [])

    if ids is None:
        ids = unusual_ids(frame, [who, *labels]) if item is None else ROW
        frame = with_row_numbers(frame) if ids == ROW else frame
    stated = find_column(frame.columns, "confidence", taken=[ids, who, *labels])
    if not labels:
        labels = [n for n in frame if n not in (ids, who, stated) and column_key(n) not in NOBODY]
        if len(labels) != 1:
            likely = ambiguity.likely_labels(ambiguity.sample(frame, ids), ids, labels)
            raise no_column("label", frame.columns.drop(ROW, errors="ignore"), likely)
    named, sure = (None if name is None else frame[name] for name in (who, stated))
    cells = {name: Columns(frame[ids], named, frame[name], None, sure) for name in labels}
    shape = Shape("long", frame, cells, ids, who, [who, *labels, stated])
    if who is None and (lists := read_lists(shape, format == "lists")):
        return lists
    if ids == ROW and item is None and not frame.attrs.get("unpacked"):
        likely = ambiguity.likely_items(frame, who, [ROW, *shape.answers])
        hint = " If each row is another item, pass `item=''` to number them." * (likely is None)
        raise ValueError(f"{no_column('item', frame.columns.drop(ROW), likely)}{hint}")
    if keyed:
        return read_keyed(shape, format)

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
    ready = frame if has_ids or has_people else with_row_numbers(frame)

    series = nested.numbered(single)
    paired = {role_of(stem): set(columns) for stem, columns in series.items()}
    if (name := next((n for n in suspects if nested.holds_records(frame[n])), None)) is not None:
        keys_are = "annotator" if not has_people else "question" if has_ids else "item"
        table = nested.unpack_records(ready, name, keys_are)
        if ROW in table:  # an id inside a record is then the answer's own
            table = table.drop(columns=[n for n in table if column_key(n) == "id"])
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
        ready = frame if has_ids else with_row_numbers(frame)
        table, keyed = nested.unpack_lists(ready, who, others or single.drop(who)), False
        if table is ready:
            return frame, False
        table = table.rename(columns={who: "annotator"} if annotator is None else {})
    table.attrs = {**frame.attrs, "unpacked": True}
    return table, keyed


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
