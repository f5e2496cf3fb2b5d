"""Tables whose rows hold several answers each: wide, transposed, counts and lists."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.responses import ambiguity, counts, nested
from unsure_learn.responses.columns import Columns, coded, end_to_end
from unsure_learn.responses.labels import LabelWarning, label_key
from unsure_learn.responses.layout import (
    NOBODY,
    column_key,
    no_column,
    role_of,
)
from unsure_learn.responses.tables import ROW, Shape, unusual_ids, with_row_numbers
from unsure_learn.responses.tags import choices, find_separator
from unsure_learn.responses.values import distinct_cells, filled, listed, mapped, text_of

_CHECKED_ROWS = 10_000


def _cells(frame: pd.DataFrame, ids: Any, names: list[Any]) -> Columns:
    """Each filled cell of some columns as an answer, with its column's name for the annotator."""
    chosen = set(names)
    table = frame.loc[:, [name in chosen for name in frame.columns]]
    if table.shape[1] > len(table):
        labels = coded(*distinct_cells(table.to_numpy(object).ravel("F")))
    else:
        labels = end_to_end([column for _, column in table.items()])
    rows, columns = np.nonzero(filled(labels).reshape(table.shape[::-1]).T)
    people = coded(columns, table.columns.to_numpy(object))
    return Columns(frame[ids], people, labels.take(columns * len(frame) + rows), rows)


def read_wide(frame: pd.DataFrame, format: str, ids: Any, item: Any, names: list[Any]) -> Shape:
    """A column for each annotator, or for each class's votes. `names` may pick the columns.

    `ids` is the item column if one was found, and `item` is what the caller said of it.
    """
    named, checked = (
        ids is not None and not frame.attrs.get("keyed"),
        format == "auto" and not names,
    )
    if ids is None and item is None:
        ids = "" if list(frame.columns[:1]) == [""] else unusual_ids(frame, names)
    if ids is None or ids == ROW:
        ids, frame = ROW, with_row_numbers(frame)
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
    if len(names) == 1 and checked and (lists := read_lists(shape, False)):
        return lists
    if checked or format == "counts":
        numeric, numbers = counts.numeric_cells(cells)
        if format == "counts" or counts.are_counts(numeric, numbers, numeric.rows):
            return Shape(
                "counts", frame, {"label": counts.votes(numeric, numbers)}, ids, None, names
            )
        if odd:
            raise ambiguity.not_alike(odd, names)
        row = distinct_cells(cells.item.head(_CHECKED_ROWS))[0]
        if len(row) > 4 * (row.max() + 1) / 3 and item is None:
            raise ValueError(
                f"Each column is read as one annotator's answers, but many rows have the same "
                f"{ids!r}. Name the right columns with `item=`, `annotator=` and `label=`, or "
                "pass `format='wide'` if the later rows replace the earlier ones."
            )
        top = cells.take(np.flatnonzero(cells.rows < len(row)))
        ambiguity.check_orientation(top, row[top.rows], named)
    return shape


def read_transposed(frame: pd.DataFrame, who: Any, format: str) -> Shape:
    """A row for each annotator, who is named in the column `who`, and a column for each item."""
    names = [name for name in frame if name != who and column_key(name) not in NOBODY]
    if not names:
        raise no_column("label", frame.columns)
    cells = _cells(frame, who, names)
    (column, titles), (label, labels) = distinct_cells(cells.annotator), distinct_cells(cells.label)
    if format == "auto" and len(labels) > max(5, len(label) / 2):
        raise no_column("item", frame.columns)
    # Beside the answers may be the person's age, or the time. No item has such labels.
    used = pd.DataFrame(
        {"column": column, "label": mapped(labels, label_key)[label]}
    ).drop_duplicates()
    shared = used["label"].duplicated(keep=False).groupby(used["column"]).agg(["any", "size"])
    odd = shared.index[~shared["any"] & (shared["size"] > 1)]
    if 0 < len(odd) <= len(names) / 4:
        fate = "were left out. Pass `format='transposed'` to keep them"
        if format == "auto":
            cells = cells.take(np.flatnonzero(~np.isin(column, odd)))
        else:
            fate = "are read as items. Remove them if they are not"
        warnings.warn(
            f"The columns {listed(titles[odd])} have values that no other has, and {fate}.",
            LabelWarning,
            stacklevel=5,
        )
    return _swapped(cells, who)


def _swapped(cells: Columns, who: Any) -> Shape:
    people = cells.item.take(cells.row_of_each())
    swapped = Columns(cells.annotator, people, cells.label, None, cells.confidence)
    return Shape("transposed", pd.DataFrame(), {"label": swapped}, "item", who)


def read_keyed(shape: Shape, format: str) -> Shape:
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


def read_lists(shape: Shape, certain: bool) -> Shape | None:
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
