"""The cells of a table that was read, by column or by row."""

from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.responses.layout import column_key
from unsure_learn.responses.values import distinct_cells, mapped, text_of, texts_of


def text_codes(column: Any) -> tuple[Array, Array]:
    """Codes (-1 for a gap) into the distinct texts of a column."""
    codes, distinct = distinct_cells(column)
    same, texts = pd.factorize(np.append("", texts_of(distinct)))
    return same[codes + 1] - 1, texts[1:]


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows of a table, each without the fields that it lacks."""
    names = list(frame.columns)
    return [
        {name: cell for name, cell, there in zip(names, row, present, strict=True) if there}
        for row, present in zip(
            frame.to_numpy(object).tolist(), frame.notna().to_numpy().tolist(), strict=True
        )
    ]


def without_batch_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Without what `unsure-learn next` says of each item of a batch, which no answer rests on."""
    if "answeredby" not in map(column_key, frame.columns):
        return frame
    kind = [
        name for name in frame.columns.drop_duplicates(keep=False) if column_key(name) == "kind"
    ]
    if not kind or not set(mapped(frame[kind[0]], text_of)) <= {"new", "relabel", "audit", ""}:
        return frame
    return frame.loc[:, [column_key(name) not in ("kind", "answeredby") for name in frame.columns]]
