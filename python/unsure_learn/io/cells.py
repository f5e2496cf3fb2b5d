"""The cells of a table that was read, by column or by row."""

from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.responses.values import distinct_cells, texts_of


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
