"""Answers that were given elsewhere, brought into a session's journal once each."""

from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.active.inputs import check_annotator
from unsure_learn.active.storage.journal import Journal
from unsure_learn.responses import Responses, as_responses, find_ids
from unsure_learn.responses.values import is_frame


def enrol_all(journal: Journal, annotators: Any) -> list[int]:
    """The codes of annotators, who may be new. A name is one person in any letter case."""
    names = [check_annotator(name) for name in annotators]
    known = find_ids(np.array(names, object), np.array(journal.ledger.annotators, object))
    return [int(c) if c >= 0 else journal.enrol(n) for n, c in zip(names, known, strict=True)]


def import_answers(journal: Journal, y: Any) -> int:
    """Write the answers that the journal does not have yet, and count them."""
    n_items = len(journal.ledger.pool.gold)
    if is_frame(y) and "item" in y.columns:
        y = Responses.from_frame(y, items=np.arange(n_items))
    y = as_responses(y).compact()
    rows = _rows(y, n_items)
    codes = np.array([*map(journal.classes.code, y.classes.tolist()), len(journal.classes)])
    people = np.array(enrol_all(journal, y.annotators), np.intp)
    table = np.array([rows, people[y.annotator], codes[y.code]])
    new = ~_numbered(table).isin(_numbered(journal.every_answer()))
    confidence = np.full(len(new), np.nan) if y.confidence is None else y.confidence
    journal.write_answers(table[:, new], confidence[new])
    return int(new.sum())


def _rows(y: Responses, n_items: int) -> Array:
    """The row of X of each answer: its place in `y` if that has every row, or else its item id."""
    if len(y) == n_items:
        return y.row
    if ((rows := find_ids(y.items, np.arange(n_items))) < 0).any():
        raise ValueError(
            f"y has {len(y):,} items and X has {n_items:,} rows, and y's ids are not row numbers. "
            "Line them up by passing the id of each row of X as `items=` when you read y."
        )
    return rows[y.row]


def _numbered(table: Array) -> pd.Index:
    """A key for each answer. Equal ones are numbered, as those that name nobody may repeat."""
    frame = pd.DataFrame(table.T.astype(np.int64))
    frame[3] = frame.groupby([0, 1, 2]).cumcount()
    return pd.Index(pd.util.hash_pandas_object(frame, index=False))
