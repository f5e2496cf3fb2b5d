"""The features of all the items, answered or not."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing

from unsure_learn._typing import Array, Features, Floats, Ints
from unsure_learn.learners.classifier import Classifier, count_rows
from unsure_learn.learners.graph import NeighbourGraph
from unsure_learn.learners.scaler import find_bends
from unsure_learn.optimize.folds import row_groups
from unsure_learn.optimize.matrix import check_features, is_blocked
from unsure_learn.optimize.threads import Workers

#: The shape of the pool is learnt from this many rows, drawn from at most this many.
SAMPLE, CANDIDATES = 1500, 20_000


class ItemFeatures:
    """X as checked numbers and as the user gave it, with what can be computed from X alone.

    `matrix` may be a memory map or a Dask array, of which only the rows in use are loaded. It is
    None if X is not numbers, which only a user's estimator can read. Keep the object for as long
    as X stays the same: that is what warms the start of later fits.
    """

    def __init__(self, matrix: Features | None, given: Any = None) -> None:
        indexable = hasattr(given, "__getitem__")
        self.matrix = matrix
        self.given: Any = given if indexable else matrix
        self.n_rows = count_rows(self.given)
        self._graphs: dict[bool, NeighbourGraph] = {}

    def numbers(self, rows: Ints) -> Features:
        """Some rows of the matrix, in ascending order, in memory."""
        assert self.matrix is not None
        return check_features(self.matrix if len(rows) == self.n_rows else self.matrix[rows])

    def raw(self, rows: Ints) -> Any:
        """Some rows as the user gave them."""
        if is_blocked(self.given):
            return self.given[rows].compute()
        return _safe_indexing(self.matrix if sparse.issparse(self.given) else self.given, rows)

    def groups(self, rows: Ints, numbers: Features | None, ties: Array) -> Ints:
        """`row_groups` of these rows, whose `numbers` are given if they have any."""
        if numbers is None:
            texts = pd.DataFrame(self.raw(rows)).astype(str)
            hashes = pd.util.hash_pandas_object(texts, index=False)
            numbers = pd.factorize(hashes, sort=True)[0][:, None].astype(np.float64)
        return row_groups(numbers, ties)

    def scores(self, classifier: Classifier, workers: Workers) -> Floats:
        """A classifier's logits for every row. A Dask array is read block by block."""
        scores: Any = classifier.scores(self.matrix, self.given, workers)
        return scores.compute() if is_blocked(scores) else scores

    @cached_property
    def sample(self) -> Features:
        """A fixed random sample. Up to `CANDIDATES` rows, their order does not change it."""
        rng = np.random.default_rng(0)
        size = min(self.n_rows, CANDIDATES)
        X = self.numbers(np.sort(rng.choice(self.n_rows, size, replace=False)))
        return X[np.argsort(row_groups(X))[rng.permutation(size)[:SAMPLE]]]

    @cached_property
    def bends(self) -> Floats | None:
        """`find_bends` of the sample."""
        return find_bends(self.sample, np.arange(self.sample.shape[0]))

    def graph(self, bent: bool) -> NeighbourGraph:
        """The neighbour graph of the sample, with or without its `bends`."""
        if bent not in self._graphs:
            self._graphs[bent] = NeighbourGraph(self.sample, self.bends if bent else None)
        return self._graphs[bent]
