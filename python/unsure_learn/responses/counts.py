"""Tables of vote counts, with a column for each class."""

from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array, Floats
from unsure_learn.responses.columns import Columns
from unsure_learn.responses.labels import label_key
from unsure_learn.responses.values import distinct_cells, factorize, listed

MAX_ANSWERS = 50_000_000
_NOTHING = ("", "-", "na", "n/a", "nan", "null")


def numeric_cells(cells: Columns) -> tuple[Columns, Floats]:
    """Of a table read as wide, the cells in columns of numbers, with NaN for a stray text."""
    codes, distinct = distinct_cells(cells.label)
    keys = ["0" if key in _NOTHING else key for key in map(label_key, [*distinct, ""])]
    numbers = np.array(pd.to_numeric(pd.Series(keys, dtype=object), errors="coerce"), np.float64)
    numbers[np.isinf(numbers) | (numbers < 0)] = np.nan
    if np.isnan(numbers[:-1]).all():
        return cells.take(np.arange(0)), np.zeros(0)
    column = factorize(cells.annotator)[0] + 1
    fits = np.bincount(column, np.isnan(numbers)[codes]) <= np.bincount(column) / 8
    kept = np.flatnonzero(fits[column])
    return cells.take(kept), numbers[codes[kept]]


def are_counts(cells: Columns, numbers: Floats, row: Array) -> bool:
    """Whether numbers are certainly counts of votes. Refuses those that may be counts or ratings.

    Annotators' ratings of an item rise and fall together, but a vote for one class is a vote
    that the others lack.
    """
    column, names = factorize(cells.annotator)
    if len(names) < 2 or column.min() < 0:
        return False
    numbers = np.nan_to_num(numbers)
    totals = np.bincount(row, numbers)[np.bincount(row) > 0]
    n, middle = len(totals), np.median(totals)
    spread = (np.bincount(column, numbers**2) / n - (np.bincount(column, numbers) / n) ** 2).sum()
    if n < 3 or spread < 1e-9 or not middle:
        return False
    even = np.mean(np.abs(totals - middle) <= 0.02 * middle) >= 0.9
    if (numbers % 1).any():
        if even and round(middle) in (1, 100):
            raise ValueError(
                f"The columns {listed(names)} hold shares, which do not say how many people "
                "answered. Give the counts of votes, or pass `format='wide'` if they are ratings."
            )
        return False
    full = len(numbers) == n * len(names)
    zeros = np.mean(numbers == 0)
    kinds = len(np.unique(numbers))
    if even and n >= 8 and (zeros and (middle > 1 or len(names) > 2) if full else kinds > 2):
        return True
    # Three standard errors below independent columns, by Wilson and Hilferty's approximation.
    step = 2 / (9 * (n - 1))
    opposed = totals.var() / spread < min(0.8, (1 - step - 3 * step**0.5) ** 3)
    lopsided = numbers.max() > 10 and (zeros > 0.25 or (zeros > 0 and totals.var() < 1.3 * spread))
    lopsided |= numbers.max() > 2 and zeros > 0.3 and totals.var() < 0.75 * spread
    if (even and (not full or zeros or n >= 8) and kinds > 2 - full) or (
        full and (opposed or lopsided)
    ):
        raise ValueError(
            f"The columns {listed(names)} look like counts of votes for classes. If they are, pass "
            "`format='counts'`. If each is one annotator's answers, pass `format='wide'`."
        )
    return False


def votes(cells: Columns, numbers: Floats) -> Columns:
    """An unnamed answer for each vote."""
    if not len(numbers):
        raise ValueError("No column holds counts of votes.")
    if (odd := np.flatnonzero(numbers % 1 != 0)).size:
        first = cells.take(odd[:1])
        raise ValueError(
            f"The count of votes for {listed(first.annotator)} of item "
            f"{listed(first.item.take(first.rows))} is {listed(first.label)}, not a whole number."
        )
    if numbers.sum() > MAX_ANSWERS:
        raise ValueError(
            f"The counts add up to {numbers.sum():,.0f} answers, past the limit of {MAX_ANSWERS:,}."
        )
    each: Any = cells.take(np.repeat(np.arange(len(numbers)), numbers.astype(np.intp)))
    return Columns(each.item, None, each.annotator, each.rows)
