"""Answers as they were written: an item, an annotator and a label for each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.responses.values import distinct_cells


class Columns(NamedTuple):
    """An item for each row of a table; an annotator (or None) and a label for each answer."""

    item: Any
    annotator: Any
    label: Any
    #: The row of each answer, unless each row is one answer.
    rows: Any = None
    confidence: Any = None

    def row_of_each(self) -> Array:
        return np.arange(len(self.label)) if self.rows is None else self.rows

    def take(self, answers: Array) -> "Columns":
        """The answers at some positions, which may recur. Every item stays."""
        annotator, label, confidence = (
            None if cells is None else cells.take(answers)
            for cells in (self.annotator, self.label, self.confidence)
        )
        return Columns(self.item, annotator, label, self.row_of_each()[answers], confidence)


def coded(codes: Array, values: Any) -> Any:
    """The column `values[codes]`, with a gap for -1, and with no object for each cell."""
    if not isinstance(values, np.ndarray):
        values = np.fromiter(values, object, len(values))
    same, distinct = distinct_cells(values)
    codes = np.append(same, np.int32(-1)).take(codes)
    if any(isinstance(value, list | dict | np.ndarray) for value in distinct):
        return np.append(distinct, np.array([None]))[codes]
    return pd.Categorical.from_codes(codes, pd.Index(distinct, object), validate=False)


def end_to_end(columns: Sequence[Any]) -> Any:
    """Several columns as one."""
    parts = [distinct_cells(column) for column in columns]
    starts = np.cumsum([0, *(len(values) for _, values in parts)])
    codes = [
        np.append(np.arange(len(v)) + at, -1).take(own)
        for (own, v), at in zip(parts, starts, strict=False)
    ]
    return coded(np.concatenate(codes), np.concatenate([v.astype(object) for _, v in parts]))
