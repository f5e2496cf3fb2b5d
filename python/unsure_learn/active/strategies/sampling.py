"""Random and uncertainty sampling."""

from dataclasses import dataclass

import numpy as np

from unsure_learn._typing import Floats
from unsure_learn.active.model import Model
from unsure_learn.active.strategies.strategy import Strategy

MEASURES = ("entropy", "margin", "least_confident")


def uncertainty(proba: Floats, measure: str) -> Floats:
    """How unsure the classifier is of each row; higher is less sure."""
    if measure == "entropy":
        return -np.einsum("ik,ik->i", proba, np.log(proba + 1e-300))
    if measure == "margin":
        top = np.partition(proba, -2, axis=1)
        return 1 - (top[:, -1] - top[:, -2])
    return 1 - proba.max(axis=1)


@dataclass(frozen=True, kw_only=True)
class Random(Strategy):
    """Asks the unlabelled items in a random order.

    >>> from unsure_learn import Session
    >>> X, gold = [[0.0], [0.5], [1.0]], {0: "a", 2: "b"}
    >>> Session(X, ["a", "b"], gold, strategy=Random()).ask("ann").item
    1
    """


@dataclass(frozen=True, kw_only=True)
class Uncertainty(Strategy):
    """Asks the unlabelled item that the classifier is least sure of.

    `measure` is "entropy", "margin" or "least_confident".

    >>> from unsure_learn import Session
    >>> X, gold = [[0.0], [0.5], [1.0]], {0: "a", 2: "b"}
    >>> Session(X, ["a", "b"], gold, strategy=Uncertainty(measure="margin")).ask("ann").item
    1
    """

    measure: str = "entropy"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.measure not in MEASURES:
            raise ValueError(f"measure must be one of {MEASURES}, not {self.measure!r}.")

    def score(self, model: Model) -> Floats:
        return uncertainty(model.proba, self.measure)
