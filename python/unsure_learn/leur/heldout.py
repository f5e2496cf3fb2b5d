"""Scores of answers under fits that did not see their item, at any setting."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from unsure_core._kernels import is_kinked
from unsure_learn._typing import Array, Features, Floats
from unsure_learn.leur.models import PersonalModel, PooledModel
from unsure_learn.leur.tasks import Task
from unsure_learn.optimize import rowspace
from unsure_learn.optimize.binary import ROUGH, Solver
from unsure_learn.optimize.folds import assign_folds
from unsure_learn.optimize.matrix import as_matrix
from unsure_learn.optimize.problem import Setting
from unsure_learn.optimize.threads import SERIAL, Workers
from unsure_learn.optimize.tuning import Folds, leave_one_out

#: Approximate leave-one-out costs rows x rank² for each setting; past this, folds are cheaper.
SHORTCUT_WORK = 3e7

Scorer = Callable[[Setting], Floats]


def held_out(model: PooledModel | PersonalModel, task: Task, workers: Workers) -> Scorer:
    """Gives a score for each row of a pooled model, and for each answer otherwise."""
    n, d = task.X.shape
    smooth = not is_kinked(*model.losses[:2], gamma=1)
    if isinstance(model, PooledModel) and smooth and n * min(n, d) ** 2 <= SHORTCUT_WORK:
        return _shortcut(model, task)

    if isinstance(model, PooledModel) and rowspace.saves_time(task.X):
        task = task._replace(X=rowspace.rotate(task.X))
    counts = task.counts()
    n_folds = 10 if n < 200 else 5 if n < 3000 else 3
    folds = assign_folds(np.arange(n), counts.argmax(axis=0), n_folds)
    rows = np.arange(n) if isinstance(model, PooledModel) else task.row

    def prepare(held: Array) -> Scorer:
        keep = np.ones(n)
        keep[rows[held]] = 0
        if not (counts[:2] @ keep).all():
            # With a class wholly left out there is nothing to fit, and no setting is the better.
            return lambda setting: np.zeros((held.sum(), *model.score_shape))
        solver = model.solver(task, workers, keep)

        def scores(setting: Setting) -> Floats:
            solver.solve(setting, ROUGH)
            return solver.scores()[held]

        return scores

    return Folds(folds[rows], prepare, workers if as_matrix(task.X).size > 100_000 else SERIAL)


def _shortcut(model: PooledModel, task: Task) -> Scorer:
    X: Features = rowspace.rotate(task.X) if task.X.shape[1] > task.X.shape[0] else task.X
    X = np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, np.float64)
    solver = Solver(as_matrix(X), task.counts(), model.losses)

    def scores(setting: Setting) -> Floats:
        solver.solve(setting, ROUGH)
        z = solver.scores()
        slope, curvature = solver.objective.derivatives(z)
        return leave_one_out(X, z, slope, curvature, setting.alpha, model.losses.fit_intercept)

    return scores
