"""The base of every strategy."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from unsure_learn._typing import Floats, Ints
from unsure_learn.active.evidence import Evidence
from unsure_learn.active.model import Model, Targets, sure_votes, train, with_gold
from unsure_learn.active.turn import Turn


def check_setting(
    name: str, value: Any, low: float, high: float = 1e9, whole: bool = False
) -> None:
    if not (isinstance(value, Integral if whole else Real) and low <= float(value) <= high):
        kind = "whole number" if whole else "number"
        raise ValueError(f"{name} must be a {kind} from {low:g} to {high:g}, not {value!r}.")


@dataclass(frozen=True, kw_only=True)
class Strategy:
    """Decides what to ask and what to learn from the answers. Override any of the methods.

    A strategy holds settings only. Each method must be a function of its arguments alone: that is
    what lets a session resume, undo, and refit in the background.

    `penalty` is the logistic regression's L2 penalty, for features scaled to a total variance of 1.

    >>> from unsure_learn import Session
    >>> class Largest(Strategy):
    ...     def score(self, model):
    ...         return model.data.X[:, 0]
    >>> Session([[0.0], [9.0], [1.0]], ["a", "b"], strategy=Largest()).ask("ann").item
    1
    """

    penalty: float = 0.05

    def __post_init__(self) -> None:
        check_setting("penalty", self.penalty, 1e-9)

    def targets(self, data: Evidence, previous: Model | None) -> Targets:
        """What to train on: the gold, and each answered item's shares of the sure votes."""
        rows, counts = sure_votes(data)
        return with_gold(data, rows, counts / counts.sum(axis=1, keepdims=True))

    def fit(self, data: Evidence, previous: Model | None) -> Model:
        """One refit. `previous` is None at the start, and after items or gold were added."""
        return train(data, self.targets(data, previous), previous, penalty=self.penalty)

    def score(self, model: Model) -> Floats:
        """A priority for every row, highest first; called once per refit. Ties fall at random."""
        return np.zeros(model.data.n_items)

    def choose(self, turn: Turn) -> int | None:
        """The row to ask next, or None if nothing is left for this labeller."""
        return turn.best()

    def eligible(self, turn: Turn, rows: Ints) -> Ints:
        """Those of `rows` that this labeller may be asked, for the overlap or for the audit."""
        return turn.unseen(rows)

    def least_interval(self, data: Evidence) -> int:
        """The fewest answers between refits, unless the session's `refit_every` says otherwise."""
        return 1

    def restore(self, model: Model) -> Model:
        """Complete a model that was read from a checkpoint, which keeps only arrays."""
        return model

    def infer(self, model: Model) -> tuple[Ints, Floats]:
        """The answered rows that are not gold, and a distribution over each one's true class.

        The classifier's prediction counts for less than one vote, so it only settles ties.
        """
        rows, counts = model.data.votes
        votes = counts[:, :-1] + model.predict_proba(model.data.X[rows]) / 2
        return rows, votes / votes.sum(axis=1, keepdims=True)
