"""The few rows that are loaded and compared, out of a pool of any size."""

import numpy as np
from scipy import sparse

from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.active.rule.duplicates import row_keys
from unsure_learn.optimize.matrix import take_rows

#: The most values of X that are loaded at a time.
MAX_LOADED = 10_000_000


class Shortlist:
    """The `size` most valuable of the rows that were offered, best first, and no two equal."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.rows, self.value, self._keys = (
            np.empty(0, np.intp),
            np.empty(0),
            np.empty(0, np.uint64),
        )
        self.X: Features = None

    def offer(self, X: Features, value: Floats, first_row: int = 0) -> None:
        """Consider rows that are numbered from `first_row`, loading only those that may get in."""
        rows, step = np.flatnonzero(value > self._floor()), self.size
        while len(rows):
            best = np.argpartition(-value[rows], min(step, len(rows)) - 1)[:step]
            best, rows = np.sort(rows[best]), np.delete(rows, best)
            self.add(take_rows(X, best), value[best], first_row + best)
            rows = rows[value[rows] > self._floor()]
            step = max(self.size, min(4 * step, MAX_LOADED * X.shape[0] // max(X.size, 1)))

    def add(self, X: Features, value: Floats, rows: Ints) -> None:
        """Consider rows that are in memory."""
        value, keys = np.append(self.value, value), np.append(self._keys, row_keys(X))
        order = np.argsort(-value, kind="stable")
        kept = order[np.sort(np.unique(keys[order], return_index=True)[1])][: self.size]
        self.rows, self.value, self._keys = (
            np.append(self.rows, rows)[kept],
            value[kept],
            keys[kept],
        )
        self.X = (X if self.X is None else stack([self.X, X]))[kept]

    def _floor(self) -> float:
        return self.value[-1] if len(self.value) == self.size else 0


def stack(parts: list[Features]) -> Features:
    """The rows of all the parts, stored like the first."""
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)
