"""LEUR's objective (Eq 5) on one matrix, with the coefficients reached so far."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from unsure_core._curvature import Curvature
from unsure_core._kernels import Binary
from unsure_core._matrix import Matrix
from unsure_learn._typing import Floats
from unsure_learn.optimize.threads import SERIAL, Workers, chunks


class Losses(NamedTuple):
    """What stays fixed while the penalties are tuned."""

    loss: str = "log"
    unsure_loss: str = "log"
    fit_intercept: bool = True


class Setting(NamedTuple):
    """The weights of the penalty, the unsure loss and, in LEUR-PC, the pull to the shared model."""

    alpha: float
    gamma: float
    eta: float = 1.0


class Problem:
    """One model for all answers. `counts` is 3 x rows: negative, positive and unsure weights."""

    def __init__(
        self,
        matrix: Matrix,
        counts: Floats,
        losses: Losses,
        workers: Workers = SERIAL,
        curvature: type[Curvature] = Curvature,
    ) -> None:
        self.matrix, self.counts, self.losses, self.workers = matrix, counts, losses, workers
        self.objective = self._objective(curvature)
        #: The weights, then the intercept.
        self.x = np.zeros(matrix.n_columns + 1)
        #: The width to which the last fit rounded its kinks.
        self.smoothing = 1.0
        #: Whether the matrix is simply dense rows, which can be sampled.
        self.dense = curvature is Curvature and not matrix.sparse

    def _objective(self, curvature: type[Curvature]) -> Binary:
        matrix, run = self.matrix, self.workers.map
        hessian = curvature(matrix, self.losses.fit_intercept, run)
        spans = chunks(matrix.n_rows, matrix.size, matrix.n_columns)
        return Binary(matrix, self.counts, *self.losses[:2], hessian, spans, run)

    @cached_property
    def norms(self) -> Floats:
        """Each row's squared length."""
        return self.matrix.squared_norms()

    def outlier(self) -> float:
        """How many times longer the longest row is than a typical one."""
        norms = self.norms
        some = sorted(norms[:: 1 + len(norms) // 16].tolist())
        return (norms.item(norms.argmax()) / (some[len(some) // 2] or some[-1] or np.inf)) ** 0.5

    def scores(self) -> Floats:
        """The score of each row at `x`."""
        scores = np.empty((self.matrix.n_rows, 1))
        self.matrix.scores(self.x[:-1, None], scores, 0, len(scores))
        return scores[:, 0] + self.x[-1]
