"""LEUR's objective on a Dask array: the usual kernels run on each block, and send back sums."""

from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import dask
import dask.array as da
import numpy as np
from scipy.linalg import cho_factor, cho_solve

from unsure_core._curvature import Curvature
from unsure_core._kernels import Binary, is_kinked
from unsure_core._solver import Objective
from unsure_learn._typing import Array, Features, Floats
from unsure_learn.optimize.binary import THINNING, Solver
from unsure_learn.optimize.matrix import as_matrix, check_features
from unsure_learn.optimize.problem import Losses, Problem
from unsure_learn.optimize.threads import Workers

#: The step lengths that one pass tries together, and the widest X whose Hessian the blocks sum.
STEPS = np.append(0, 2 ** np.arange(-14, 2.1, 0.5))
MAX_COLUMNS = 2000
#: The most values of X that are fetched to start from.
MAX_SAMPLE = 30_000_000


class _Block:
    """What a worker does with one block of rows."""

    def __init__(
        self, X: Array, counts: Floats, losses: Losses, weights: tuple[float, ...]
    ) -> None:
        self.X = check_features(X, finite=False)
        self.problem = Problem(as_matrix(self.X), np.ascontiguousarray(counts.T), losses)
        self.objective = self.problem.objective
        self.objective.configure(0, *weights)

    def scores(self, x: Floats) -> Floats:
        self.problem.x = x
        return self.problem.scores()

    def sums(self, x: Floats) -> Floats:
        gradient = np.empty_like(x)
        value = self.objective.evaluate(x, gradient)
        rounding = self.objective.rounding() if self.objective.kinked else 0.0
        return np.append(gradient, [value, rounding])

    def hessian(self, x: Floats) -> Floats:
        _, curvature = self.objective.derivatives(self.scores(x))
        total = np.zeros((len(x), len(x)))
        active = np.flatnonzero(curvature)
        for rows in np.array_split(active, 1 + len(active) // 4096):
            part = np.column_stack([self.X[rows], np.ones(len(rows))])
            part *= np.sqrt(curvature[rows, None])
            total += part.T @ part
        return total

    def slopes(self, x: Floats, direction: Floats) -> Floats:
        z, dz = self.scores(x), self.scores(direction)
        return np.array([self.objective.derivatives(z + t * dz)[0] @ dz for t in STEPS])


def _on_block(work: Callable[..., Floats], block: tuple[Any, ...], *arguments: Floats) -> Floats:
    with Workers():
        return work(_Block(*block), *arguments)


class Blocked(Objective):
    """Stands in for `Binary`. Each evaluation, Hessian and line search is one pass."""

    def __init__(self, X: Features, counts: Floats, losses: Losses) -> None:
        # Persisted, not scattered, so that a lost worker's share can be sent again.
        self._counts = da.from_array(counts.T, (X.chunks[0], 3)).persist()
        parts = zip(X.to_delayed().flat, self._counts.to_delayed().flat, X.chunks[0], strict=True)
        self._blocks = [(rows, weight) for rows, weight, size in parts if size]
        self._losses = losses
        self._solve: Callable[[Floats], None] = super().precondition
        self.refresh_cost = 2 if X.shape[1] <= MAX_COLUMNS else np.inf

    def borrow(self, sample: Binary) -> None:
        sample.borrow(sample)
        self._solve, self.distrust, self.ready = sample.precondition, sample.distrust, True

    def _sum(self, work: Callable[..., Floats], *arguments: Floats) -> Floats:
        arguments = tuple(argument.copy() for argument in arguments)
        tasks = [
            dask.delayed(_on_block)(work, (*block, self._losses, self._weights), *arguments)
            for block in self._blocks
        ]
        return np.sum(dask.compute(*tasks, optimize_graph=False), axis=0)

    def configure(self, alpha: float, gamma: float, smoothing: float = 0) -> None:
        self.convexity, self._weights = alpha, (gamma, smoothing)
        self.kinked = is_kinked(*self._losses[:2], gamma)

    def evaluate(self, x: Floats, gradient: Floats) -> float:
        sums = self._sum(_Block.sums, x)
        gradient[:] = sums[:-2]
        gradient[:-1] += self.convexity * x[:-1]
        self.value = float(sums[-2] + self.convexity / 2 * x[:-1] @ x[:-1])
        self._rounding = float(sums[-1])
        return self.value

    def rounding(self) -> float:
        return self._rounding

    def precondition(self, vector: Floats) -> None:
        self._solve(vector)

    def refresh(self, x: Floats) -> None:
        if self.refresh_cost == np.inf:
            return
        hessian = self._sum(_Block.hessian, x)
        if not self._losses.fit_intercept:
            hessian[-1] = hessian[:, -1] = 0
        ridge = np.append(np.full(len(x) - 1, self.convexity), 0 if hessian[-1, -1] else 1)
        factor = cho_factor(hessian + np.diag(ridge + 1e-12 * hessian.diagonal()))

        def solve(vector: Floats) -> None:
            vector[:] = cho_solve(factor, vector)

        self._solve, self.distrust = solve, 6 if self.kinked else 2
        if self.kinked:
            self.refresh_cost = 0.2

    def step_length(self, x: Floats, direction: Floats) -> float:
        if not self.kinked:
            return 1
        w, p = x[:-1], direction[:-1]
        slopes = self._sum(_Block.slopes, x, direction) + self.convexity * (w @ p + STEPS * (p @ p))
        return float(np.interp(0, slopes, STEPS)) or 1


class BlockedSolver(Solver):
    """`Solver` for a checked Dask array. On a tall one it takes the very same steps."""

    def __init__(self, X: Features, counts: Floats, losses: Losses, workers: Workers) -> None:
        n, d = X.shape
        matrix: Any = SimpleNamespace(array=X, n_rows=n, n_columns=d, size=n * d, sparse=False)
        super().__init__(matrix, counts, losses, workers)

    def _objective(self, curvature: type[Curvature]) -> Any:
        return Blocked(self.matrix.array, self.counts, self.losses)

    @cached_property
    def norms(self) -> Floats:
        X = self.matrix.array
        return da.einsum("ij,ij->i", X, X, dtype=np.float64).compute()

    def _thinning(self) -> int:
        # Passes are dear, so a sample always pays; but it has to fit in memory.
        return THINNING * (1 + self.matrix.size // (THINNING * MAX_SAMPLE))
