"""A table of answers once its shape is known, and ids for one that has no item column."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.responses.columns import Columns
from unsure_learn.responses.layout import (
    ITSELF,
    column_key,
    names_an_id,
)
from unsure_learn.responses.values import text_of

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


def with_row_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if ROW in frame else frame.assign(**{ROW: np.arange(1, len(frame) + 1)})


def unusual_ids(frame: pd.DataFrame, taken: list[Any]) -> Any:
    """The only column that is called an id, or else the one that holds the item itself."""
    free = [name for name in frame.columns.drop_duplicates(keep=False) if name not in taken]
    ids = [name for name in free if names_an_id(name)]
    itself = [name for name in free if column_key(name) in ITSELF]
    return ids[0] if len(ids) == 1 else itself[0] if itself else ROW
