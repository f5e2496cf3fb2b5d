"""Minimises LEUR's objective (Eq 5) for any pair of losses, each fit starting from the last."""

import warnings
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from unsure_core._dual import Dual
from unsure_core._solver import minimize
from unsure_learn._typing import Floats
from unsure_learn.optimize.kinks import minimize_with_kinks
from unsure_learn.optimize.matrix import as_matrix
from unsure_learn.optimize.problem import Problem, Setting


class Tolerance(NamedTuple):
    """Relative gaps to the optimum, for smooth losses and for those with kinks."""

    smooth: float
    kinked: float


#: Of a final fit, of the tuner's fits, and of a sample from which a fit starts.
EXACT, ROUGH, START = Tolerance(1e-6, 1e-4), Tolerance(1e-4, 2e-2), Tolerance(1e-3, 5e-2)
#: A smooth problem of so few values is solved as far as rounding allows, at next to no cost.
TINY = 2000
#: A prime, so that a sample of one row in so many misses patterns in their order.
THINNING = 17


class Solver(Problem):
    """A `Problem` that picks the method which suits its shape and its losses."""

    _dual: Dual | None = None
    _dual_failed = False

    @cached_property
    def outlier(self) -> float:
        """How many times longer the longest row is than a typical one."""
        norms = self.norms
        some = np.sort(norms[:: 1 + len(norms) // 64])
        return float(np.sqrt(norms.max() / (some[len(some) // 2] or some[-1] or np.inf)))

    def _thinning(self) -> int:
        """Start from the fit to one row in this many; 0 where that does not pay."""
        return THINNING * (self.matrix.n_rows >= max(20_000, 400 * self.matrix.n_columns))

    def solve(self, setting: Setting, tolerance: Tolerance = EXACT) -> Floats:
        """Fit, and return `x`. Raises FloatingPointError on NaN or infinity in the matrix."""
        objective = self.objective
        if setting.alpha < objective.convexity / 30:
            objective.ready = False  # a Hessian from a far stronger penalty would hide the gap
        objective.configure(setting.alpha, setting.gamma)
        tol = tolerance.kinked if objective.kinked else tolerance.smooth
        if not self._dual_failed and self._by_dual(setting, tol):
            return self.x
        if self.dense and not objective.ready:
            self._start_from_sample(setting)
        if objective.kinked:
            converged = minimize_with_kinks(self, setting, tol)
        else:
            converged = self._descend(tol, tolerance is EXACT)
        if not converged and tolerance is EXACT:
            message = "The fit stopped short of the optimum; scale the features or raise alpha."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self.x

    def _descend(self, tol: float, final: bool) -> bool:
        matrix, personal = self.matrix, not (self.dense or self.matrix.sparse)
        if final and not (self.dense and matrix.n_rows >= 3 * matrix.n_columns):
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
        # With few columns a Hessian is cheap, and rows interact too much to step on them singly.
        if self.dense or matrix.n_columns <= min(500, matrix.n_rows / 10):
            return False
        if not kinked:
            if not matrix.sparse or matrix.size <= TINY:
                return False
            some = matrix.array.data[:: 1 + matrix.size // 10_000]
            if np.mean(some**2) * matrix.size / matrix.n_rows < 0.5 * setting.alpha:
                return False
        patient = kinked and matrix.sparse
        self._dual = self._dual or Dual(self.objective)
        converged = self._dual.minimize(self.x, 0.8 * tol, 1000 if patient else 100)
        self._dual_failed = not (converged or patient)
        return converged

    def _start_from_sample(self, setting: Setting) -> None:
        if not (every := self._thinning()):
            return
        counts = self.counts[:, ::every] * every
        if counts[:2].any(axis=1).all():
            matrix = as_matrix(np.ascontiguousarray(self.matrix.array[::every]))
            sample = Solver(matrix, counts, self.losses, self.workers)
            self.x[:] = sample.solve(setting, START)
            self.smoothing = sample.smoothing
            if not self.objective.kinked:
                self.objective.borrow(sample.objective)
