"""Minimises LEUR's objective (Eq 5) for any pair of losses, each fit starting from the last."""

import warnings
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from unsure_core._curvature import Curvature
from unsure_core._dual import Dual
from unsure_core._kernels import Binary
from unsure_core._matrix import Matrix
from unsure_core._solver import minimize
from unsure_learn._typing import Floats
from unsure_learn.optimize.kinks import sharpen
from unsure_learn.optimize.matrix import as_matrix
from unsure_learn.optimize.threads import SERIAL, Workers, chunks

#: Relative gaps to the optimum, by whether a loss has kinks: of a final fit, and of the tuner's.
EXACT = {False: 1e-6, True: 1e-4}
ROUGH = {False: 1e-4, True: 2e-2}
#: A smooth problem of so few values is solved as far as rounding allows, at next to no cost.
TINY = 2000
#: A prime, so that a sample of one row in so many misses patterns in their order.
THINNING = 17


class Losses(NamedTuple):
    """What stays fixed while the penalties are tuned."""

    loss: str = "log"
    unsure_loss: str = "log"
    fit_intercept: bool = True

    def kinked(self, gamma: float) -> bool:
        return self.loss == "hinge" or (self.unsure_loss == "absolute" and gamma > 0)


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
        self.plain = curvature is Curvature and not matrix.sparse
        self._dual: Dual | None = None
        # With few columns a Hessian is cheap, and rows interact too much to step on them singly.
        narrow = matrix.n_columns <= min(500, matrix.n_rows / 10)
        self._try_dual = not (self.plain or narrow)

    def _objective(self, curvature: type[Curvature]) -> Binary:
        matrix, run = self.matrix, self.workers.map
        hessian = curvature(matrix, self.losses.fit_intercept, run)
        spans = chunks(matrix.n_rows, matrix.size, matrix.n_columns)
        return Binary(matrix, self.counts, *self.losses[:2], hessian, spans, run)

    @cached_property
    def norms(self) -> Floats:
        """Each row's squared length."""
        return self.matrix.squared_norms()

    @cached_property
    def outlier(self) -> float:
        """How many times longer the longest row is than a typical one."""
        norms = self.norms
        some = np.sort(norms[:: 1 + len(norms) // 64])
        return float(np.sqrt(norms.max() / (some[len(some) // 2] or some[-1] or np.inf)))

    def _thinning(self) -> int:
        """Start from the fit to one row in this many; 0 where that does not pay."""
        return THINNING * (self.matrix.n_rows >= max(20_000, 400 * self.matrix.n_columns))

    def solve(self, setting: Setting, goals: dict[bool, float] = EXACT) -> Floats:
        """Fit, and return `x`. Raises FloatingPointError on NaN or infinity in the matrix."""
        objective = self.objective
        if setting.alpha < objective.convexity / 30:
            objective.ready = False  # a Hessian from a far stronger penalty would hide the gap
        objective.configure(setting.alpha, setting.gamma)
        tol = goals[objective.kinked]
        if self._try_dual and self._by_dual(setting, tol):
            return self.x
        if self.plain and not objective.ready:
            self._start_from_sample(setting)
        if objective.kinked:
            converged = sharpen(self, setting, tol)
        else:
            converged = self._descend(tol, goals is EXACT)
        if not converged and goals is EXACT:
            message = "The fit stopped short of the optimum; scale the features or raise alpha."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self.x

    def _descend(self, tol: float, final: bool) -> bool:
        matrix, personal = self.matrix, not (self.plain or self.matrix.sparse)
        if final and not (self.plain and matrix.n_rows >= 3 * matrix.n_columns):
            tol /= 8  # with few rows to a column, the gap is harder to foresee
        tiny = matrix.size <= TINY and (final or personal)
        steps = 10_000 if final else 300
        converged = minimize(self.objective, self.x, 1e-13 if tiny else tol, steps)
        if tiny or (final and personal and matrix.size < 2e5):
            # A stale Hessian can hide one annotator's slow drift, and here a new one is cheap.
            self.objective.ready = False
            converged = minimize(self.objective, self.x, 1e-13 if tiny else tol, steps)
        # The curvature of a far-out row hides the gap until that row's loss has all but gone.
        for _ in range((8 if final else 2) * (self.outlier > 30)):
            before, self.objective.ready = self.objective.evaluations, False
            minimize(self.objective, self.x, max(tol / self.outlier, 1e-15), 40)
            if self.objective.evaluations == before + 1:
                break
        return converged

    def _by_dual(self, setting: Setting, tol: float) -> bool:
        """Try coordinate descent: at kinks, and on sparse rows unless the penalty is strong."""
        matrix, kinked = self.matrix, self.objective.kinked
        if not kinked:
            if not matrix.sparse or matrix.size <= TINY:
                return False
            some = matrix.array.data[:: 1 + matrix.size // 10_000]
            if np.mean(some**2) * matrix.size / matrix.n_rows < 0.5 * setting.alpha:
                return False
        patient = kinked and matrix.sparse
        self._dual = self._dual or Dual(self.objective)
        converged = self._dual.minimize(self.x, 0.8 * tol, 1000 if patient else 100)
        self._try_dual = converged or patient
        return converged

    def scores(self) -> Floats:
        """The score of each row at `x`."""
        scores = np.empty((self.matrix.n_rows, 1))
        self.matrix.scores(self.x[:-1, None], scores, 0, len(scores))
        return scores[:, 0] + self.x[-1]

    def _start_from_sample(self, setting: Setting) -> None:
        if not (every := self._thinning()):
            return
        counts = self.counts[:, ::every] * every
        if counts[:2].any(axis=1).all():
            matrix = as_matrix(np.ascontiguousarray(self.matrix.array[::every]))
            sample = Problem(matrix, counts, self.losses, self.workers)
            self.x[:] = sample.solve(setting, {False: 1e-3, True: 5e-2})
            self.smoothing = sample.smoothing
            if not self.objective.kinked:
                self.objective.borrow(sample.objective)
