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
    """Without what `next` and `evaluate` say of each item of a batch, which is not its content."""
    keys = {column_key(name): name for name in frame.columns.drop_duplicates(keep=False)}
    if "kind" not in keys or not {"answeredby", "suggested"} & keys.keys():
        return frame
    kinds = set(mapped(frame[keys["kind"]], text_of)) - {""}
    if not kinds <= {"new", "relabel", "audit", "check"}:
        return frame
    ours = ("kind", "answeredby", *(("suggested", "confidence") if "check" in kinds else ()))
    return frame.drop(columns=[keys[key] for key in ours if key in keys])
