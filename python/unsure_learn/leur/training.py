"""From answers to a fit for each pair of classes: divide them, tune, and fit."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from unsure_learn._typing import Progress
from unsure_learn.leur.models import PairFit, PersonalModel, PooledModel
from unsure_learn.leur.search import Requested, Tuned, penalty_units, tune
from unsure_learn.leur.tasks import Pairs, Task
from unsure_learn.optimize.binary import ROUGH
from unsure_learn.optimize.folds import bounded_sample
from unsure_learn.optimize.matrix import by_blocks, check_finite, is_blocked, take_rows
from unsure_learn.optimize.pairs import pair_margins
from unsure_learn.optimize.problem import Losses, Setting
from unsure_learn.optimize.threads import Workers

#: The most pairs of classes that the tuner looks at.
TUNED_PAIRS = 15
#: The most values that are copied out of an X that may be larger than memory.
MAX_COPY = 1_000_000


def train(
    model: PooledModel | PersonalModel,
    task: Task,
    n_classes: int,
    requested: Requested,
    workers: Workers,
    progress: Progress,
) -> tuple[Tuned, list[PairFit]]:
    """Raises FloatingPointError where the objective overflows."""
    # A plain fit meets every value anyway, and so needs no pass of its own to find a NaN.
    plain = n_classes == 2 and None not in requested and isinstance(model, PooledModel)
    if not plain or len(task.row) < task.X.shape[0] or is_blocked(task.X):
        check_finite(task.X)

    tasks: Any = (
        [task] if n_classes == 2 else _pairs(task, n_classes, model.losses, requested, workers)
    )
    if None in requested:
        some = tasks if n_classes == 2 else [tasks[pair] for pair in tasks.closest(TUNED_PAIRS)]
        # How many settings will be tried is not known beforehand; some 30 is usual.
        tried = count(1)
        tuned = tune(
            model, some, requested, workers, lambda: progress("Tuning", 1 - 0.93 ** next(tried))
        )
        progress("Tuning", 1)
    else:
        tuned = Tuned(Setting._make(requested), 1.0)

    done = count(1)

    def fit(task: Task) -> PairFit:
        result = model.fit(task, tuned.setting, workers)
        progress("Fitting", next(done) / len(tasks))
        return result

    progress("Fitting", 0)
    return tuned, _each(tasks, fit, workers)


def _each(tasks: Any, fit: Callable[[Task], PairFit], workers: Workers) -> list[PairFit]:
    """Rows without an answer count for nothing, so they are left out where a copy pays."""

    def one(i: int) -> PairFit:
        task = tasks[i]
        n, d = task.X.shape
        small = len(task.row) * d <= MAX_COPY
        outside = isinstance(task.X, np.memmap) or is_blocked(task.X)
        fewer = (
            task.leads is not None or 3 * len(task.row) < n or (is_blocked(task.X) and n < 20_000)
        )
        if fewer and (small or not outside):
            task = task.answered()
        return fit(task)

    return workers.map(one, range(len(tasks)))


def _pairs(task: Task, k: int, losses: Losses, requested: Requested, workers: Workers) -> Pairs:
    """Divide the answers, after a first fit on the sure ones if anything depends on it."""
    pairs = Pairs(task, k)
    unsure = requested.gamma != 0 and (task.code == k).any()
    if not (unsure or (None in requested and len(pairs) > TUNED_PAIRS)):
        return pairs
    alpha = requested.alpha
    if alpha is None:
        weights = np.bincount(task.row, task.weight).astype(np.float64)
        rows = np.flatnonzero(weights)
        rows = rows[bounded_sample(np.zeros_like(rows), 2000)]
        some = task._replace(X=take_rows(task.X, rows))
        alpha = 0.1 * penalty_units([some], [weights[rows]])[-1]
    model = PooledModel(losses._replace(loss="log"))
    fits = _each(pairs, lambda pair: model.fit(pair, Setting(alpha, 0), workers, ROUGH), workers)
    thetas = np.array([fit.theta for fit in fits])
    coef, intercept = thetas[:, :-1], thetas[:, -1]
    if is_blocked(task.X):
        margins = by_blocks(lambda X: pair_margins(X, coef, intercept, k), task.X).compute()
    else:
        margins = pair_margins(task.X, coef, intercept, k, workers=workers)
    return Pairs(task, k, margins)
