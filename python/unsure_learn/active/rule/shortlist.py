"""The few rows that are loaded and compared, out of a pool of any size."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from unsure_learn._typing import Array, Features, Floats, Ints
from unsure_learn.active.rule.duplicates import row_keys
from unsure_learn.optimize.matrix import check_features

#: The most values of X that are loaded at a time.
MAX_LOADED = 10_000_000


class Shortlist(NamedTuple):
    """Rows of a pool, best first, with the ids of those that were streamed."""

    rows: Ints
    ids: Array
    value: Floats
    keys: Array
    X: Features

    @classmethod
    def empty(cls) -> "Shortlist":
        return cls(np.empty(0, np.intp), np.empty(0, object), np.empty(0), np.empty(0, "u8"), None)

    def take(self, places: Ints) -> "Shortlist":
        return Shortlist._make(part[places] for part in self)

    def with_best(
        self, size: int, X: Features, value: Floats, first_row: int = 0, ids: Array | None = None
    ) -> "Shortlist":
        """The `size` best of these rows and those of X, no two equal, and none of value 0.

        The rows of X are numbered from `first_row`. Only those that may get in are loaded.
        """
        best, rows, step = self, np.arange(len(value)), size
        while len(rows := rows[value[rows] > (best.value[-1] if len(best.rows) == size else 0)]):
            top = np.argpartition(-value[rows], min(step, len(rows)) - 1)[:step]
            top, rows = np.sort(rows[top]), np.delete(rows, top)
            loaded = check_features(X[top])
            names = np.full(len(top), None) if ids is None else ids[top]
            best = best._merged(
                Shortlist(first_row + top, names, value[top], row_keys(loaded), loaded)
            )
            best = best.take(np.arange(min(size, len(best.rows))))
            step = max(size, min(4 * step, MAX_LOADED * len(top) // max(loaded.size, 1)))
        return best

    def _merged(self, other: "Shortlist") -> "Shortlist":
        X = other.X if self.X is None else stack([self.X, other.X])
        rows, ids, value, keys = map(np.append, self[:-1], other[:-1])
        order = np.argsort(-value, kind="stable")
        distinct = order[np.sort(np.unique(keys[order], return_index=True)[1])]
        return Shortlist(rows, ids, value, keys, X).take(distinct)


def stack(parts: list[Features]) -> Features:
    """The rows of all the parts, stored like the first."""
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)
