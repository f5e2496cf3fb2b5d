"""The guard against columns that would show labellers, or the classifier, the gold."""

from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.responses import label_key


def leaking_columns(table: pd.DataFrame, gold: dict[int, Any]) -> list[str]:
    """The columns, whatever they are called, that tell which items are gold or what they are."""
    rows, truth = list(gold), list(map(label_key, gold.values()))
    others = np.setdiff1d(np.arange(len(table)), rows)
    # A few 0s and 1s can match by chance.
    telling = len(set(truth)) > 1 and (len(rows) >= 20 or isinstance(gold[rows[0]], str))

    def tells(column: pd.Series) -> bool:
        cells = list(map(label_key, column.iloc[rows]))
        if telling and cells == truth:
            return True
        if not rows or len(others) < 2:
            return False
        # Filled in only on gold; or one value on every other item, which gold never has.
        usual = label_key(column.iloc[others[0]])
        marks_gold = usual not in cells if usual else any(cells)
        return marks_gold and all(label_key(cell) == usual for cell in column.iloc[others])

    return [str(name) for name, column in table.items() if tells(column)]
