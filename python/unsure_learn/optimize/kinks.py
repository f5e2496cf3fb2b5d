"""The smooth solver on hinge and absolute losses."""

import numpy as np

from unsure_core._solver import minimize
from unsure_learn.optimize.matrix import as_matrix
from unsure_learn.optimize.problem import Problem, Setting


def minimize_with_kinks(problem: Problem, setting: Setting, tol: float) -> bool:
    """Minimise with the kinks rounded off less and less.

    The rounded loss lies below the true one, so their difference plus the rounded problem's
    own gap bounds the true gap.
    """
    objective, x = problem.objective, problem.x
    width, goal = min(1.0, 5 * problem.smoothing), 0.1
    for _ in range(100):
        objective.configure(setting.alpha, setting.gamma, width)
        before, fresh = objective.evaluations, not objective.ready
        if not minimize(objective, x, goal):
            break
        rounding = objective.rounding() / (objective.value or 1)
        if rounding <= 0.7 * tol and goal <= 0.3 * tol:
            # A Hessian that still holds rows which have left their kinks hides the gap.
            settled = fresh and objective.evaluations == before + 1
            if settled or objective.distrust > 100 or tol > 1e-3:
                problem.smoothing = width
                return True
            objective.ready, goal = False, tol * (1e-4 if problem.matrix.size < 1e5 else 0.1)
            continue
        if rounding <= 0.7 * tol or rounding < goal:
            goal = max(0.3 * tol, 0.2 * rounding)
            continue
        if _finish_near_kinks(problem, setting, tol, width):
            return True
        # Few steps mean that the same rows are staying on their kinks.
        shrink = max(0.04 if objective.evaluations - before <= 2 else 0.2, 0.6 * tol / rounding)
        goal = min(0.1, max(0.3 * tol, 0.2 * rounding * shrink))
        if objective.distrust < 100:
            _follow_path(problem, setting, width, shrink)
        width *= shrink
    return False


def _finish_near_kinks(problem: Problem, setting: Setting, tol: float, width: float) -> bool:
    """Go on with just the rows near a hinge, once they are few; False if they are not.

    Rows that stay on a straight part of their loss act as their mean does. If some do not stay,
    the mean's loss is the lower, so the gap between the two objectives tells.
    """
    matrix, (negative, positive, unsure) = problem.matrix, problem.counts
    dense = problem.dense and isinstance(matrix.array, np.ndarray)
    least = 8 * matrix.n_columns
    if not (dense and problem.losses.loss == "hinge" and matrix.n_rows > max(1000, 2.5 * least)):
        return False
    near, reach = (unsure > 0) & (setting.gamma > 0), 3 * width
    for attempt in range(3):
        z = problem.scores()
        distance = np.where(negative > 0, np.abs(z + 1), np.inf)
        np.minimum(distance, np.abs(z - 1), out=distance, where=positive > 0)
        reach = max(reach, np.partition(distance, least)[least])
        near |= distance <= reach
        rows = np.flatnonzero(near)
        # Of a large matrix, a quarter at most is copied.
        if len(rows) > (0.25 if matrix.size > 4e6 else 0.4 + 0.2 * attempt) * len(z):
            return False
        far = problem.counts[:2] * [(z > -1) & ~near, (z < 1) & ~near]
        masses = far.sum(axis=1)
        counts = np.hstack([problem.counts[:, rows], np.eye(3, 2) * masses])
        X = matrix.array[np.append(rows, [0, 0])]
        X[-2:] = [matrix.moments(w)[0] / (mass or 1) for w, mass in zip(far, masses, strict=True)]
        part = Problem(as_matrix(X), np.ascontiguousarray(counts), problem.losses, problem.workers)
        part.x[:], part.smoothing = problem.x, width / 25
        if not minimize_with_kinks(part, setting, 0.9 * tol):
            return False
        gradient, values = np.empty_like(problem.x), []
        for each in part, problem:
            each.objective.configure(setting.alpha, setting.gamma)
            values.append(each.objective.evaluate(part.x, gradient))
        if values[1] <= values[0] * (1 + 0.1 * tol):
            problem.x[:] = part.x
            return True
        reach *= 2
        del X, part, each
    return False


def _follow_path(problem: Problem, setting: Setting, width: float, shrink: float) -> None:
    """Step along the tangent of the path of minima, which keeps rows on their kinks."""
    objective, x = problem.objective, problem.x
    here, nearby = np.empty((2, len(x)))
    for gradient, factor in (here, 1), (nearby, 1 - 1e-7):
        objective.configure(setting.alpha, setting.gamma, width * factor)
        objective.evaluate(x, gradient)
    tangent = (here - nearby) * ((1 - shrink) / 1e-7)
    objective.precondition(tangent)
    objective.configure(setting.alpha, setting.gamma, width * shrink)
    objective.evaluate(x, here)
    if here @ tangent < 0:
        x += objective.step_length(x, tangent) * tangent
