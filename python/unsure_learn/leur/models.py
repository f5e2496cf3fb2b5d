"""The models of one pair of classes: one for all annotators, or one for each."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from unsure_core._kernels import tally
from unsure_core._personal import Arrow, Personal
from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.leur.tasks import Task
from unsure_learn.optimize import rowspace
from unsure_learn.optimize.binary import EXACT, Solver, Tolerance
from unsure_learn.optimize.matrix import as_matrix, is_blocked, linear_scores
from unsure_learn.optimize.problem import Losses, Setting
from unsure_learn.optimize.threads import SERIAL, Workers


class PairFit(NamedTuple):
    """θ = (w, b) that predicts, and what each of `annotators` adds to the shared model."""

    theta: Floats
    annotators: Ints | None = None
    personal: Any = None


class PooledModel:
    """LEUR (Eq 5). `keep`, here and below, multiplies the weights of the answers to each row."""

    score_shape = ()

    def __init__(self, losses: Losses) -> None:
        self.losses = losses

    def solver(self, task: Task, workers: Workers = SERIAL, keep: Floats | None = None) -> Solver:
        counts = task.counts() if keep is None else task.counts() * keep
        if is_blocked(task.X):
            from unsure_learn.optimize.blocked import BlockedSolver

            return BlockedSolver(task.X, counts, self.losses, workers)
        return Solver(as_matrix(task.X), counts, self.losses, workers)

    def fit(
        self, task: Task, setting: Setting, workers: Workers, tolerance: Tolerance = EXACT
    ) -> PairFit:
        if not rowspace.saves_time(task.X):
            return PairFit(self.solver(task, workers).solve(setting, tolerance))
        rotated = rowspace.rotate(task.X)
        x = self.solver(task._replace(X=rotated), workers).solve(setting, tolerance)
        return PairFit(rowspace.restore(task.X, rotated, x))


class PersonalModel:
    """LEUR-PC (Eq 10, 11), where annotator j has η_j = η · shares[j]; or LEUR-naive (Eq 7)."""

    def __init__(self, losses: Losses, n_annotators: int, shares: Floats | None) -> None:
        self.losses, self.n_annotators, self.shares = losses, n_annotators, shares
        self.score_shape = (1 if shares is None else 2,)

    def solver(
        self, task: Task, workers: Workers = SERIAL, keep: Floats | None = None
    ) -> "PersonalSolver":
        return PersonalSolver(self, task, workers, keep)

    def fit(self, task: Task, setting: Setting, workers: Workers) -> PairFit:
        solver = self.solver(task, workers)
        solver.solve(setting)
        return solver.result()


class PersonalSolver:
    """Annotator j's model is θ_0 + s_j v_j, with s_j² = α/η_j; see `unsure_core._personal`."""

    def __init__(
        self, model: PersonalModel, task: Task, workers: Workers, keep: Floats | None
    ) -> None:
        self.model, self.task, self.shared = model, task, model.shares is not None
        self._order = np.argsort(
            task.annotator.astype(np.min_scalar_type(model.n_annotators)), kind="stable"
        )
        X, rows, annotator, code, weight, *_ = task.pick(self._order)
        sizes = np.bincount(annotator)
        self.annotators = np.flatnonzero(sizes)
        owner = np.arange(len(self.annotators), dtype=np.int32).repeat(sizes[self.annotators])
        counts = tally(np.arange(len(rows), dtype=np.int32), code, weight, len(rows))
        if keep is not None:
            counts *= keep[rows]

        self.scales = np.ones(len(self.annotators))
        self._offset = X.shape[1] if self.shared else 0
        constant = model.losses.fit_intercept
        losses = model.losses._replace(fit_intercept=constant and self.shared)
        self._expanded: _ExpandedRows | None = None
        if sparse.issparse(X) and len(self.scales) * X.shape[1] > np.diff(X.indptr)[rows].sum():
            self._expanded = _ExpandedRows(X[rows], owner, self.shared, constant)
            self._solver = Solver(as_matrix(self._expanded.X), counts, losses, workers)
        else:
            matrix = Personal(as_matrix(X), rows, owner, self.scales, self.shared, constant)
            self._solver = Solver(matrix, counts, losses, workers, Arrow)

    def solve(self, setting: Setting, tolerance: Tolerance = EXACT) -> None:
        if self.model.shares is not None:
            etas = setting.eta * self.model.shares[self.annotators]
            self.scales[:] = np.sqrt(setting.alpha / etas)
            if self._expanded:
                self._expanded.rescale(self.scales)
            self._solver.norms = self._solver.matrix.squared_norms()
        self._solver.solve(setting, tolerance)

    def result(self) -> PairFit:
        x, width = self._solver.x, self.task.X.shape[1] + 1
        own = x[self._offset : -1]
        if self._expanded:
            owner, column = np.divmod(self._expanded.cells, width)
            shape = len(self.scales), width
            personal = sparse.csr_array((own * self.scales[owner], (owner, column)), shape)
        else:
            personal = own.reshape(-1, width) * self.scales[:, None]
        if self.shared:
            return PairFit(np.append(x[: self._offset], x[-1]), self.annotators, personal)
        return PairFit(personal.sum(axis=0) / self.model.n_annotators, self.annotators, personal)

    def scores(self) -> Floats:
        """For each answer, the score that predicts and, in LEUR-PC, its annotator's score."""
        x = self._solver.x
        theta = np.append(x[: self._offset], x[-1]) if self.shared else self.result().theta
        scores = linear_scores(self.task.X, theta[None, :-1], theta[-1:])[self.task.row]
        if self.shared:
            scores = scores.repeat(2, axis=1)
            scores[self._order, 1] = self._solver.scores()
        return scores


class _ExpandedRows:
    """The expanded rows written out, with a column only for the features an annotator has seen.

    For wide sparse X, where a full model for each annotator would be larger than the data.
    """

    def __init__(self, X: Features, owner: Ints, shared: bool, constant: bool) -> None:
        ones = sparse.csr_array(np.full((len(owner), 1), float(constant)))
        own = sparse.hstack([X, ones], format="csr", dtype=np.float64)
        cells = owner.astype(np.int64).repeat(np.diff(own.indptr)) * own.shape[1] + own.indices
        #: For each personal column, its annotator times the width of a model plus its feature.
        columns, self.cells = pd.factorize(cells)
        self._owner = self.cells // own.shape[1]
        own = sparse.csr_array((own.data, columns, own.indptr), (len(owner), len(self.cells)))
        self.X = sparse.hstack([X, own], format="csr") if shared else own
        self._values = self.X.data.copy()

    def rescale(self, scales: Floats) -> None:
        factors = np.ones(self.X.shape[1])
        factors[len(factors) - len(self.cells) :] = scales[self._owner]
        np.multiply(self._values, factors[self.X.indices], out=self.X.data)
