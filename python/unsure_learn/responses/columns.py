"""Finds the items, annotators and labels in a long or a wide table."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unsure_learn.responses import ambiguity
from unsure_learn.responses.labels import MAX_CLASSES
from unsure_learn.responses.layout import ITSELF, NOBODY, column_key, find_column, no_column
from unsure_learn.responses.values import factorize, filled


class Columns(NamedTuple):
    """An item for each row of a table; an annotator (or None) and a label for each answer."""

    item: Any
    annotator: Any
    label: Any
    #: The row of each answer, unless each row is one answer.
    rows: Any = None
    #: The column that was read for each role, or for each person of a wide table.
    names: Mapping[Any, Any] = MappingProxyType({})
    confidence: Any = None


def answer_columns(
    frame: pd.DataFrame, item: Any, annotator: Any, label: Any, layout: str = "auto"
) -> Columns:
    """The answers in a table, from the named columns or those with the usual names."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    given = {"item": item, "annotator": annotator, "label": label}
    names = {r: find_column(frame.columns, r, n) for r, n in given.items() if n not in (None, "")}
    if layout == "wide":
        names.update(annotator=None, label=None)
    elif annotator == "":
        names["annotator"] = None
    for role in given:
        if role not in names:
            names[role] = find_column(frame.columns, role, taken=list(names.values()))
    item, annotator, label = (names[role] for role in given)
    wide = annotator is None and label is None and layout != "long"
    if item is None and wide and list(frame.columns[:1]) == [""]:  # as pandas writes an index
        item = ""
    if item is None and wide and frame.index.inferred_type == "string":
        item, frame = "item", frame.reset_index(names="item")
    if item is None:  # the text itself may be all that tells the items apart
        item = next((name for name in frame.columns if column_key(name) in ITSELF), None)
    if item is None:
        raise no_column("item", frame.columns)
    if wide:
        return _wide(frame, item, checked=layout != "wide")
    stated = find_column(frame.columns, "confidence", taken=(item, annotator, label))
    if label is None:
        others = [column for column in frame.columns if column not in (item, annotator, stated)]
        if len(others) != 1 or column_key(others[0]) in NOBODY:
            raise no_column("label", frame.columns)
        label = others[0]
        if layout == "auto" and annotator is not None and given["annotator"] is None:
            ambiguity.check_not_wide(frame, item, label, [annotator])
    if annotator is None and given["annotator"] is None:
        ambiguity.check_nobody_is_named(frame, item, label)
        if layout == "auto" and given["label"] is None:
            ambiguity.check_not_wide(frame, item, label, frame.columns)
    elif annotator is not None and given["item"] is None and column_key(item) == "id":
        ambiguity.check_ids_are_items(frame, item, annotator)
    people = None if annotator is None else frame[annotator]
    names = {"item": item, "annotator": annotator, "label": label, "confidence": stated}
    stated = None if stated is None else frame[stated]
    return Columns(frame[item], people, frame[label], None, names, stated)


def _wide(frame: pd.DataFrame, item: Any, checked: bool) -> Columns:
    people = frame.loc[:, [c != item and column_key(c) not in NOBODY for c in frame.columns]]
    if not people.shape[1]:
        raise no_column("label", frame.columns)
    parts = [factorize(column) for _, column in people.items()]
    same, distinct = factorize(np.concatenate([cells.astype(object) for _, cells in parts]))
    same[~filled(distinct)[same]] = -1
    used = np.split(same, np.cumsum([len(cells) for _, cells in parts[:-1]], dtype=np.intp))
    if checked and len(distinct) <= 10 * MAX_CLASSES:  # more are refused as labels
        ambiguity.check_answers_alike(people.columns, used, distinct, frame[item])
    codes = np.column_stack(
        [np.append(u, [-1])[own] for u, (own, _) in zip(used, parts, strict=True)]
    )
    rows, columns = np.nonzero(codes >= 0)
    person, names = factorize(people.columns.to_numpy())
    return Columns(
        frame[item],
        pd.Categorical.from_codes(person[columns], pd.Index(names, names.dtype), validate=False),
        pd.Categorical.from_codes(codes[rows, columns], pd.Index(distinct, object), validate=False),
        rows,
        {**{name: name for name in people.columns}, "item": item},
    )
