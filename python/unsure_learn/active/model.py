"""The classifier of a session: L2 multinomial logistic regression on soft targets."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from unsure_core._incremental import Regression
from unsure_learn._typing import Array, Features, Floats, Ints
from unsure_learn.active.evidence import Evidence
from unsure_learn.active.rule.fit import linear_predictor
from unsure_learn.optimize.matrix import as_matrix, check_features
from unsure_learn.optimize.multinomial import INTERCEPT_PENALTY, Linear, Multinomial
from unsure_learn.optimize.predictor import Predictor

#: Up to this many rows, a fit is over before a good preconditioner could be built.
FEW_ROWS = 2000


class Targets(NamedTuple):
    """Rows of X to train on, a distribution over the classes for each, and their weights.

    >>> Targets(rows=np.array([3]), proba=np.array([[0.8, 0.2]]), weights=np.ones(1)).rows.tolist()
    [3]
    """

    rows: Ints
    proba: Floats
    weights: Floats


@dataclass(eq=False)
class Model:
    """One refit. The coefficients, `alpha` and `state` are what a checkpoint keeps.

    >>> from unsure_learn import Session
    >>> model = Session([[0.0], [1.0]], ["a", "b"], {0: "a", 1: "b"}, strategy="random").model()
    >>> model.proba.argmax(axis=1).tolist()
    [0, 1]
    """

    data: Evidence
    coef: Floats
    intercept: Floats
    alpha: float
    #: A strategy's own fitted arrays.
    state: dict[str, Array] = field(default_factory=dict)
    #: For whatever can be recomputed from the fields above.
    cache: dict[Any, Any] = field(default_factory=dict)

    @property
    def predictor(self) -> Predictor:
        """The classifier as the arrays that a model file holds."""
        return linear_predictor(self.coef, self.intercept)

    def predict_proba(self, X: Features) -> Floats:
        if not X.shape[0]:
            return np.empty((0, len(self.coef)))
        return Linear(self.coef, self.intercept).proba(X)

    @cached_property
    def proba(self) -> Floats:
        """Class probabilities of the whole pool."""
        return self.predict_proba(self.data.X)

    def theta(self) -> Floats:
        """A column for each class, in the units of `data.space`, with the intercepts last."""
        space = self.data.space
        return np.vstack([(self.coef / space.factor).T, self.intercept + self.coef @ space.centre])


def penalties(penalty: float, n_columns: int) -> Floats:
    """The penalty of each row of `Model.theta`."""
    return np.append(np.full(n_columns, penalty), INTERCEPT_PENALTY)


def sure_votes(data: Evidence) -> tuple[Ints, Floats]:
    """The rows that have a sure answer and are not gold, and their counts of each class."""
    rows, counts = data.votes
    sure = counts[:, :-1].any(axis=1)
    return rows[sure], counts[sure, :-1]


def with_gold(data: Evidence, rows: Ints, proba: Floats) -> Targets:
    """The gold items and then these rows, all of weight 1."""
    rows = np.concatenate([data.gold_rows, rows])
    gold = data.gold[data.gold_rows, None] == np.arange(data.n_classes)
    return Targets(rows, np.vstack([gold, proba]), np.ones(len(rows)))


def train(data: Evidence, targets: Targets, start: Model | None, *, penalty: float) -> Model:
    """Minimise Σ weight · cross-entropy + `penalty`/2 ‖coef‖², in the units of `data.space`.

    `start` is an earlier model to start from, or None.

    >>> from unsure_learn import Session
    >>> data = Session([[0.0], [1.0]], ["a", "b"]).evidence()
    >>> targets = Targets(np.arange(2), np.eye(2), np.ones(2))
    >>> train(data, targets, None, penalty=0.1).proba.argmax(axis=1).tolist()
    [0, 1]
    """
    space, mass = data.space, targets.proba * targets.weights[:, None]
    blank = np.zeros((data.n_classes, data.X.shape[1]))
    prior = Model(data, blank, np.log1p(mass.sum(axis=0)), penalty)
    if np.count_nonzero(prior.intercept) < 2:
        return prior
    if len(mass) > FEW_ROWS:
        solver = Multinomial(check_features(data.X[targets.rows], finite=False))
        first = Linear(start.coef, start.intercept) if start else None
        fit = solver.fit(mass, penalty / space.factor**2, start=first, tol=1e-4)
        return Model(data, fit.coef, fit.intercept, penalty)
    regression = Regression(
        as_matrix(space[targets.rows]), mass, penalties(penalty, blank.shape[1])
    )
    theta = regression.fit((start or prior).theta(), 1e-5)
    coef = np.ascontiguousarray(theta[:-1].T * space.factor)
    return Model(data, coef, theta[-1] - coef @ space.centre, penalty)
