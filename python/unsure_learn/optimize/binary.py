"""Minimises LEUR's objective (Eq 5) for any pair of losses, each fit starting from the last."""

import warnings
from typing import NamedTuple, cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from unsure_core._dual import Dual
from unsure_core._matrix import Dense
from unsure_core._quantized import MAX_COLUMNS, Quantized
from unsure_core._solver import minimize
from unsure_learn._typing import Floats
from unsure_learn.optimize.kinks import minimize_with_kinks
from unsure_learn.optimize.matrix import as_matrix, quantize, rows_in_memory, worth_quantizing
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
#: A fixed vector of random signs, from which to estimate a trace.
SIGNS = np.random.default_rng(0).choice([-1.0, 1.0], MAX_COLUMNS + 1)


class Solver(Problem):
    """A `Problem` that picks the method which suits its shape and its losses."""

    _dual: Dual | None = None
    _dual_failed = False
    #: The same problem on a 16-bit copy of the rows, and the one on a sample of them.
    _quantized: "Solver | None" = None
    _sample: "Solver | None" = None
    #: Whether the last fit ended on the 16-bit copy.
    _rounded = False

    def solve(self, setting: Setting, tolerance: Tolerance = EXACT) -> Floats:
        """Fit, and return `x`. Raises FloatingPointError on NaN or infinity in the matrix."""
        objective, self._rounded = self.objective, False
        if setting.alpha < objective.convexity / 30:
            objective.ready = False  # a Hessian from a far stronger penalty would hide the gap
        objective.configure(setting.alpha, setting.gamma)
        tol = tolerance.kinked if objective.kinked else tolerance.smooth
        if not self._dual_failed and self._suits_dual(setting) and self._by_dual(tol):
            return self.x
        if self.dense and (every := self._thinning()):
            if not objective.ready:
                self._start_from_sample(setting, every)
        elif not objective.kinked and self._on_quantized(setting, tolerance):
            self._rounded = True
            return self.x
        if objective.kinked:
            converged = minimize_with_kinks(self, setting, tol)
        else:
            converged = self._descend(tol, tolerance is EXACT)
        if not converged and tolerance is EXACT:
            message = "The fit stopped short of the optimum; scale the features or raise alpha."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self.x

    def _finisher(self) -> "Solver":
        return self._quantized if self._quantized and self._rounded else self

    def scores(self) -> Floats:
        return Problem.scores(self._finisher())

    def _descend(self, tol: float, final: bool) -> bool:
        """Run the smooth solver, for longer where its estimate of the gap is less reliable."""
        matrix, objective, x = self.matrix, self.objective, self.x
        personal = not (self.dense or matrix.sparse)
        tall = self.dense and matrix.n_rows >= 3 * matrix.n_columns
        if final and not (tall or (matrix.sparse and matrix.size > 100_000)):
            tol /= 8  # with few rows to a column, the gap is harder to foresee
        tiny = matrix.size <= TINY and (final or personal)
        goal, steps = 1e-13 if tiny else tol, 10_000 if final else 300
        converged = minimize(objective, x, goal, steps)
        if tiny or (final and personal and matrix.size < 2e5):
            # A stale Hessian can hide one annotator's slow drift, and here a new one is cheap.
            objective.ready = False
            converged = minimize(objective, x, goal, steps)
        # A few steps on a sample's Hessian can have met only that sample's rows.
        outlier = (self._sample if self._sample and objective.evaluations < 5 else self).outlier()
        if outlier > 30:
            self._pass_outlier(max(tol / outlier, 1e-15), final)
        return converged

    def _pass_outlier(self, tol: float, final: bool) -> None:
        """Go on, since a far-out row's curvature hides the gap until its loss has all but gone."""
        objective = self.objective
        for _ in range(8 if final else 2):
            before = objective.evaluations
            # A new Hessian forgets that curvature, but a wide one is too dear for the tuner.
            objective.ready = objective.refresh_cost > 20 and not final
            minimize(objective, self.x, tol, 40 if final else 20)
            if objective.evaluations == before + 1:
                break

    def _suits_dual(self, setting: Setting) -> bool:
        """Whether to try coordinate descent, which steps on one row at a time."""
        matrix, kinked = self.matrix, self.objective.kinked
        if self.dense:
            return kinked and rows_in_memory(matrix.array) and self._reach(setting) < 5
        # With few columns a Hessian is cheap, and rows interact too much to step on them singly.
        if matrix.n_columns <= min(500, matrix.n_rows / 10):
            return False
        if kinked or not matrix.sparse or matrix.size <= TINY:
            return kinked
        # Rows of very unequal length slow the smooth solver, but not steps on single rows.
        return self._reach(setting) > 15 or self.outlier() > 10

    def _reach(self, setting: Setting) -> float:
        """How far the answers to a row can move its own score, on the mean."""
        return float(np.einsum("ki,i->", self.counts, self.norms)) / (
            self.matrix.n_rows * setting.alpha
        )

    def _by_dual(self, tol: float) -> bool:
        patient = self.objective.kinked and self.matrix.sparse
        self._dual = self._dual or Dual(self.objective)
        converged = self._dual.minimize(self.x, self.norms, 0.8 * tol, 1000 if patient else 100)
        self._dual_failed = not (converged or patient)
        return converged

    def _on_quantized(self, setting: Setting, tolerance: Tolerance) -> bool:
        """Fit a 16-bit copy of the rows where that pays; True if its optimum is near enough."""
        if not (type(self.matrix) is Dense and worth_quantizing(X := self.matrix.array)):
            return False
        (n, d), (negative, positive, unsure) = X.shape, self.counts.max(axis=1).tolist()
        curvature = max(negative, positive) / 4 + 2 * setting.gamma * unsure
        # Past this, rounding would hide the columns on a far smaller scale than the others.
        limit = 1e-4 * setting.alpha / (curvature * d)
        if not self._quantized:
            # A few rows foretell the noise. The other bounds keep products within float32's range.
            noise = quantize(X[:: 1 + n // 16]).noise
            if not (noise < limit and 1e-30 < noise < 1e10 and 1e-10 < curvature < 1e10):
                return False
            copy = quantize(X, self.workers)
            self._quantized = Solver(copy, self.counts, self.losses, self.workers)
            self._quantized.x, self.norms = self.x, copy.squared_norms()
        noise, objective = cast(Quantized, self._quantized.matrix).noise, self._quantized.objective
        if not noise < limit:
            return False
        w = self._quantized.solve(setting, tolerance)[:-1]
        # Rounding adds noise to the gradient, of which the inverse Hessian tells the cost, and to
        # the scores. The trace of that inverse is estimated from one vector of signs.
        signs = SIGNS[: d + 1]
        objective.precondition(probe := signs.copy())
        trace = min(objective.distrust * (signs @ probe), d / setting.alpha)
        gap = noise * curvature * (trace + n * (w @ w) / (2 * objective.value))
        return gap < 0.1 * tolerance.smooth

    def _thinning(self) -> int:
        """Start from the fit to one row in this many; 0 where that does not pay."""
        return THINNING * (self.matrix.n_rows >= max(20_000, 400 * self.matrix.n_columns))

    def _start_from_sample(self, setting: Setting, every: int) -> None:
        counts = self.counts[:, ::every] * every
        if counts[:2].any(axis=1).all():
            matrix = as_matrix(np.ascontiguousarray(self.matrix.array[::every]))
            sample = Solver(matrix, counts, self.losses, self.workers)
            self.x[:] = sample.solve(setting, START)
            self.smoothing = sample.smoothing
            if not self.objective.kinked:
                self._sample = sample._finisher()
                self.objective.borrow(self._sample.objective)
