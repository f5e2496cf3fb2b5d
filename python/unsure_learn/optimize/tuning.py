"""The one tuner: a walk along a grid of penalties, judged by out-of-sample scores."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np
from scipy.linalg.blas import dsyrk, dtrmm
from scipy.linalg.lapack import dpotrf, dtrtri

from unsure_learn._typing import Floats, Ints
from unsure_learn.optimize.threads import SERIAL, Workers

Setting = TypeVar("Setting")


class Folds(Generic[Setting]):
    """Out-of-fold scores for any setting, from one model per fold that keeps its own warm start.

    `prepare(held)` gets the mask of a fold's rows. It returns a function that fits the other rows
    at a setting and gives the held rows' scores.
    """

    def __init__(
        self,
        folds: Ints,
        prepare: Callable[[np.ndarray], Callable[[Setting], Floats]],
        workers: Workers = SERIAL,
    ) -> None:
        self._masks = [folds == fold for fold in np.unique(folds)]
        self._models = [prepare(held) for held in self._masks]
        self._workers = workers

    def __call__(self, setting: Setting) -> Floats:
        parts = self._workers.map(lambda model: model(setting), self._models)
        scores = np.empty((len(self._masks[0]), *parts[0].shape[1:]))
        for held, part in zip(self._masks, parts, strict=True):
            scores[held] = part
        return scores


def climb(
    quality: Callable[[float], float], grid: Sequence[float], start: int = 0, slack: float = 0.0
) -> dict[float, float]:
    """The quality of each grid value visited, walking both ways from `grid[start]`.

    A walk ends once quality is more than `slack` below the best so far, which spares the slow
    fits at the far ends of the grid.
    """
    seen = {grid[start]: quality(grid[start])}
    for way in (grid[start + 1 :], grid[:start][::-1]):
        last = seen[grid[start]]
        for value in way:
            if last < max(seen.values()) - slack:
                break
            last = seen[value] = quality(value)
    return seen


def leave_one_out(
    X: Floats, z: Floats, slope: Floats, curvature: Floats, alpha: float, intercept: bool
) -> Floats:
    """Each row's score z as it would be without that row, by one Newton step from the full fit.

    `slope` and `curvature` are of the rows' losses. The shift that a model with only an intercept
    would show is taken out, since under a strong penalty it gives away the row's own answer.
    """
    mass = curvature.sum() or 1.0
    if intercept:
        X = X - curvature @ X / mass
    hessian = dsyrk(1.0, X.T * np.sqrt(curvature), lower=True)
    hessian.flat[:: len(hessian) + 1] += np.maximum(
        alpha, 1e-13 * len(hessian) * hessian.diagonal()
    )
    factor, _ = dpotrf(hessian, lower=True, overwrite_a=True, clean=False)
    inverse, _ = dtrtri(factor, lower=True, overwrite_c=True)
    whitened = dtrmm(1.0, inverse, X.T, lower=True)
    reach = np.einsum("ij,ij->j", whitened, whitened) + intercept / mass
    shift = reach / np.maximum(1 - reach * curvature, 1e-12)
    return z + slope * (shift - intercept / np.maximum(mass - curvature, 1e-12 * mass))
