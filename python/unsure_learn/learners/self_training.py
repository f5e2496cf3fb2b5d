"""The member that learns from unanswered rows."""

import numpy as np
from scipy.linalg import solve

from unsure_core._softmax import softmax
from unsure_learn._typing import Features, Floats
from unsure_learn.learners.graph import NeighbourGraph
from unsure_learn.learners.member import Fitted
from unsure_learn.learners.ridge import to_log_odds
from unsure_learn.optimize.folds import assign_folds

#: The first guess's ridge penalty, and the factor that turns its fits into logits.
PENALTY, SHARPNESS = 0.4, 10.0
#: The discriminant's ridge, over the root of the number of components.
RIDGE = 0.017
#: Its rounds, and the share of the first guess in each round's logits.
ROUNDS, GUESS = 3, 0.3


class SelfTraining:
    """Spreads the labels along the pool's clusters, and fits a linear model to the guesses.

    A ridge regression on the graph's coordinates gives each row of its sample a first guess. EM
    for classes that are Gaussian in the principal components then refines it. All of this is done
    again for each fold, since a label comes back to its own row through its neighbours.
    """

    def __init__(self, graph: NeighbourGraph, X: Features, weights: Floats) -> None:
        self._graph, self._weights = graph, weights
        self._components, places = graph.locate(X)
        self._known = np.hstack([self._components, places])
        self._pool = np.hstack([graph.components, graph.places])

    def fit(self, targets: Floats, tie: float = 0.0) -> Fitted:
        folds = assign_folds(np.arange(len(targets)), targets.argmax(axis=1))
        held_out = np.empty_like(targets)
        for fold in np.unique(folds):
            held = folds == fold
            coef, intercept = self._train(targets, self._weights * ~held)
            held_out[held] = self._components[held] @ coef + intercept
        return Fitted(held_out, lambda: self._graph.linear(*self._train(targets, self._weights)))

    def _train(self, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
        weighted, n_classes = targets * weights[:, None], targets.shape[1]
        gram = (self._known.T * weights) @ self._known
        gram.flat[:: len(gram) + 1] += PENALTY
        sums = self._known.T @ (weighted - weights[:, None] / n_classes)
        logits = guess = self._pool @ (SHARPNESS * solve(gram, sums, assume_a="pos"))

        pool, variances = self._graph.components, self._graph.variances
        size = len(pool) + weights.sum()
        inverse = 1 / (size * (variances + RIDGE / len(variances) ** 0.5))
        leverage = np.minimum(pool**2 @ inverse, 0.9)[:, None]
        for _ in range(ROUNDS):
            proba = softmax(logits)
            shares = (proba.sum(axis=0) + weighted.sum(axis=0)) / size + 1e-9
            centred = proba - shares
            sums = pool.T @ centred + self._components.T @ (weighted - np.outer(weights, shares))
            coef = inverse[:, None] * sums
            # Each row is left out of its own fit, so that no guess confirms itself.
            fit = (pool @ coef - leverage * centred) / (1 - leverage)
            turn = to_log_odds(shares, fit.T @ fit / len(fit), 0.05)
            own = fit @ turn
            # Half the log prior: with all of it, a class that is short of labels dwindles.
            intercept = np.log(shares) / 2 - np.einsum("ik,ik->k", proba, own) / (
                2 * proba.sum(axis=0) + 1e-9
            )
            logits = (1 - GUESS) * (own + intercept) + GUESS * guess
        return coef @ turn, intercept
