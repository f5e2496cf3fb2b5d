"""Two ways to predict each item's class from all the other items, while labels are few."""

import numpy as np

from unsure_core._incremental import invert
from unsure_core._softmax import softmax
from unsure_learn._typing import Floats
from unsure_learn.learners.ridge import to_log_odds

#: The share of the kernel that is an untrusted labeller's own bias.
BIAS = 0.7
#: The discriminant's ridge, over the root of the number of components.
RIDGE = 0.017
#: Its rounds, and the share of the first guess in each round's logits.
ROUNDS, GUESS = 3, 0.3
#: An unanswered item is trained on its guessed label, with the logits multiplied by this.
BOLDNESS = 1.5


class Process:
    """Gaussian-process regression on soft labels, which allows for each labeller's bias.

    A label is the truth, plus a smooth bias that only its author has, plus noise. So many similar
    mistakes by one person count for less than they seem to, and gold counts in full.
    """

    def __init__(self, points: Floats, doubts: Floats, noise: Floats) -> None:
        """`doubts` is points x labellers: how much of each one's bias is in the point's label."""
        self._points, self._kernel = points, points @ points.T
        covariance = self._kernel * (1 + BIAS * doubts @ doubts.T)
        covariance.flat[:: len(points) + 1] += noise
        self._inverse = invert(covariance)
        self._own = np.einsum("ij,ij->i", self._kernel, self._inverse) / self._inverse.diagonal()

    def held_out(self, labels: Floats) -> Floats:
        """Each point's prediction from all the other points, exactly."""
        dual = self._dual(labels)
        return self._kernel @ dual - self._own[:, None] * dual

    def predict(self, labels: Floats, points: Floats) -> Floats:
        return points @ (self._points.T @ self._dual(labels))

    def _dual(self, labels: Floats) -> Floats:
        return self._inverse @ (labels - 1 / labels.shape[1])


def self_train(points: Floats, variances: Floats, labels: Floats, guess: Floats) -> Floats:
    """Logits for all `points`, of which the first have `labels`, starting from the logits `guess`.

    This is EM for classes that are Gaussian in the principal components. Each round is a ridge
    regression that leaves the point itself out, so that no guess confirms itself.
    """
    points, n = points[:, : len(variances)], len(points)
    inverse = 1 / (n * (variances + RIDGE / len(variances) ** 0.5))
    leverage = np.minimum(points**2 @ inverse, 0.9)[:, None]
    logits = guess
    for _ in range(ROUNDS):
        proba = softmax(BOLDNESS * logits)
        proba[: len(labels)] = labels
        shares = proba.mean(axis=0) + 1e-9
        centred = proba - shares
        fit = points @ (inverse[:, None] * (points.T @ centred))
        fit = (fit - leverage * centred) / (1 - leverage)
        own = fit @ to_log_odds(shares, fit.T @ fit / n, 0.05)
        # Half the log prior: with all of it, a class that is short of labels dwindles.
        own += np.log(shares) / 2 - np.einsum("ik,ik->k", proba, own) / (2 * n * shares)
        logits = (1 - GUESS) * own + GUESS * guess
    return logits
