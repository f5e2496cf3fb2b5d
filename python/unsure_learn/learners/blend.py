"""Weights for held-out scores, chosen to make the answers most likely."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from unsure_core._em import posterior
from unsure_core._softmax import softmax
from unsure_learn._typing import Floats

#: Student's t prior on the members' shares of the total weight: its precision and its degrees of
#: freedom. It keeps the shares equal unless one member is clearly the best.
ALIKE, FREEDOM = 100.0, 6.0
#: The precision of the prior on log ν.
TIE = 0.25
#: The prior of the total weight, which is about the logits' spread: its scale and its tail's power.
TOTAL, TAIL = 4.0, 2.0
#: The expected shares of the classes weigh this many items in a blend's intercepts.
BALANCE = 3.0
#: The precision with which `recalibrate` holds the intercepts.
ANCHOR = 10.0
#: Weights are fitted on about this many items.
SAMPLE = 10_000


class Blend(NamedTuple):
    """Logits Σ_m weights_m · scores_m + intercept, with Davidson's tie weight.

    `loss` is what the fit minimised, in nats.
    """

    weights: Floats
    intercept: Floats
    tie: float = 0.0
    loss: float = 0.0

    def __call__(self, scores: Floats) -> Floats:
        return np.tensordot(self.weights, scores, 1) + self.intercept


def _maximise(
    scores: Floats,
    likelihood: Floats,
    start: Floats,
    usual: Floats,
    intercept_prior: Callable[[Floats], tuple[float, Floats]],
) -> Blend:
    """Maximise Σ_i log Σ_s P(state s | blended scores of i) likelihood_is, with the priors."""
    step = -(-len(likelihood) // SAMPLE)
    scores, likelihood = scores[:, ::step], np.ascontiguousarray(likelihood[::step])
    n_members, n_items, n_classes = scores.shape
    ties = likelihood.shape[1] > n_classes
    flat = (scores - (scores @ np.full(n_classes, 1 / n_classes))[..., None]).reshape(n_members, -1)
    sizes = np.sqrt(np.einsum("mi,mi->m", flat, flat) / flat.shape[1])
    sizes[sizes < 1e-8] = np.inf
    flat /= sizes[:, None]
    ones, no_answers = np.ones(n_items), np.ones_like(likelihood)

    def loss(x: Floats) -> tuple[float, Floats]:
        weights, intercept, tie = x[:n_members], x[n_members:-1], np.exp(x[-1])
        proba = softmax((weights @ flat).reshape(n_items, n_classes) + intercept)
        states, targets, evidence = posterior(proba, tie, likelihood)
        tie_slope = TIE * x[-1]
        if ties:
            before, proba, _ = posterior(proba, tie, no_answers)
            tie_slope += ones @ (before[:, -1] - states[:, -1])
        residuals, total = proba - targets, weights.sum()
        apart = (weights - total * usual) / (total + 0.5)
        value, intercept_slope = intercept_prior(intercept)
        unlike = 1 + ALIKE * apart @ apart / FREEDOM
        value += (FREEDOM * np.log(unlike) + TIE * x[-1] ** 2) / 2
        value += TAIL * np.log1p((total / TOTAL) ** 2) - np.log(evidence).sum()
        weights_slope = (
            flat @ residuals.ravel()
            + ALIKE / unlike * (apart - apart @ (apart + usual)) / (total + 0.5)
            + 2 * TAIL * total / (TOTAL**2 + total**2)
        )
        gradient = np.concatenate([weights_slope, ones @ residuals + intercept_slope, [tie_slope]])
        return value / n_items, gradient / n_items

    best = minimize(
        loss,
        np.r_[usual, start, 0],
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, 100)] * n_members + [(-50, 50)] * n_classes + [(-10, 10)],
        options={"ftol": 1e-6, "gtol": 1e-4},
    )
    weights, intercept, tie = best.x[:n_members], best.x[n_members:-1], float(np.exp(best.x[-1]))
    return Blend(weights / sizes, intercept, tie * ties, best.fun * n_items)


def fit_blend(scores: Floats, likelihood: Floats, expected: Floats, usual: Floats) -> Blend:
    """The best blend of held-out `scores`, members x items x classes, given the answers.

    `likelihood` is items x states, `expected` is a guess at the classes' shares, and `usual`
    one at the members' shares of the total weight.
    """

    def prior(intercept: Floats) -> tuple[float, Floats]:
        shares = softmax(intercept[None])[0]
        return -BALANCE * float(expected @ np.log(shares)), BALANCE * (shares - expected)

    return _maximise(scores, likelihood, np.log(expected), usual, prior)


def recalibrate(scores: Floats, likelihood: Floats) -> Blend:
    """A temperature for one member's scores, and a shift where the answers clearly ask for one."""
    return _maximise(
        scores[None],
        likelihood,
        np.zeros(scores.shape[1]),
        np.ones(1),
        lambda shift: (ANCHOR * float(shift @ shift) / 2, ANCHOR * shift),
    )


def sharpness(scores: Floats, targets: Floats) -> float:
    """The factor on the scores, at most 1, under which they best predict the targets."""
    step = -(-len(scores) // SAMPLE)
    scores, targets = scores[::step], targets[::step]

    def loss(factor: float) -> float:
        return -float(np.vdot(targets, np.log(softmax(factor * scores) + 1e-300)))

    return minimize_scalar(loss, bounds=(0.05, 1), options={"xatol": 0.005}).x
