"""EM between people's answers and the learner."""

from functools import partial
from typing import NamedTuple

import numpy as np

from unsure_core._em import movement, posterior
from unsure_core._softmax import softmax
from unsure_learn._typing import Floats, Ints, Progress
from unsure_learn.crowd.annotators import Expectation, PooledAnnotators
from unsure_learn.crowd.em import run_em
from unsure_learn.crowd.inputs import known_rows, take
from unsure_learn.crowd.unsure import UnsureAnswers
from unsure_learn.learners import Classifier, ItemFeatures, Learner, Settings
from unsure_learn.responses import Responses

#: The most rounds of EM without features, and again before the learner's slow members join. More
#: gain nothing, and let the classes' shares drift where the answers hardly fix them.
ROUNDS = 4
#: A gold label counts as this many items with one answer.
GOLD_WEIGHT = 2.0
#: EM stops once the mean item's posterior moves by less than this.
TOLERANCE = 0.002
#: The part of the way that the classifier is cooled, with many answers and with none, and the
#: answers to a class at which it is halfway between the two.
COOLING, FIRST_COOLING, COOLING_ANSWERS = 0.15, 0.75, 50
#: The chance that an unsure answer says nothing against what the features suggest.
IDLY_UNSURE = 0.2


class Consensus(NamedTuple):
    """What people and gold imply of the `rows` that they labelled, whose answers are `y`.

    `proba` holds the class probabilities. `posterior` is the same if mistakes are independent,
    which is what annotators are judged by. `held_out` has the logits of the features alone.
    """

    rows: Ints
    y: Responses
    annotators: PooledAnnotators
    proba: Floats
    posterior: Floats
    held_out: Floats | None = None
    classifier: Classifier | None = None


def fit_people(
    features: ItemFeatures | None,
    y: Responses,
    gold: Ints,
    expected: Expectation,
    settings: Settings,
    progress: Progress,
) -> Consensus:
    """The consensus of the answers `y` and of each row's `gold` code, which is -1 for none."""
    known = known_rows(y, gold)
    rows, y, gold = np.flatnonzero(known), take(y, known), gold[known]
    # Every sum follows an order of the items that the order of the rows does not change.
    marks = np.sin(1.0 + y.annotator * (len(y.classes) + 1.0) + y.code)
    marks = np.bincount(y.row, marks, len(y)) + np.pi * gold
    learner = None if features is None else Learner(features, rows, marks, y.classes, settings)
    order = np.argsort(marks, kind="stable") if learner is None else learner.order
    rows, y, gold = rows[order], y[order], gold[order]
    annotators = PooledAnnotators(y, gold, expected)
    guess, blank = run_em(annotators, max_iter=ROUNDS, tol=TOLERANCE)[0], annotators.blank
    if learner is None:
        return Consensus(rows, y, annotators, np.where(blank[:, None], np.nan, guess), guess)

    # Answers to one item err together, so it counts as two items at most.
    answers = np.bincount(y.row, minlength=len(y))
    learner.start(guess, np.where(gold >= 0, GOLD_WEIGHT, 2 * answers / (answers + 1)))
    _alternate(annotators, learner, y, gold, guess, progress)
    independent = posterior(_boosted(learner.held_out, annotators), 0, annotators.latest)[0]
    proba = independent ** (1 / annotators.inflation())
    proba /= proba.sum(axis=1, keepdims=True)
    # Nothing shows that the features hold for items that nobody could label.
    trust = IDLY_UNSURE ** answers[blank, None]
    proba[blank] = trust * proba[blank] + (1 - trust) / len(y.classes)

    # The blend blames its own errors on the annotators, the more so with few answers.
    per_class = (annotators.votes.sum() + 2 * np.sum(gold >= 0)) / len(y.classes)
    part = COOLING + (FIRST_COOLING - COOLING) / (1 + per_class / COOLING_ANSWERS)
    learner.cool(guess, ~blank, part)
    held_out = learner.held_out
    return Consensus(rows, y, annotators, proba, independent, held_out, learner.classifier())


def _boosted(logits: Floats, annotators: PooledAnnotators) -> Floats:
    """The prior, with what the features add inflated as much as the answers' likelihood is.

    Deflating the answers would strike the same balance, but round after round it would make
    everyone look like a guesser.
    """
    usual = np.log(annotators.shares)
    return softmax((logits - usual) * annotators.inflation() + usual)


def _alternate(
    annotators: PooledAnnotators,
    learner: Learner,
    y: Responses,
    gold: Ints,
    guess: Floats,
    progress: Progress,
) -> None:
    unsure = UnsureAnswers(y, gold) if (y.code == len(y.classes)).any() else None

    def learn(targets: Floats, likelihood: Floats, thorough: bool) -> Floats:
        if unsure:
            targets = unsure.update(softmax(learner.held_out), learner.tie or 1.0, likelihood)
            likelihood = unsure.likelihood(likelihood)
        learner.fit(targets, likelihood, thorough)
        annotators.check_by(softmax(learner.held_out))
        return _boosted(learner.held_out, annotators)

    def alternate(start: Floats, rounds: int, thorough: bool) -> Floats:
        step = partial(learn, thorough=thorough)
        return run_em(annotators, step, start, max_iter=rounds, tol=TOLERANCE, steps=3)[0]

    progress("Fitting", 0.3)
    proba = alternate(guess, ROUNDS, False)
    progress("Fitting", 0.6)
    before, proba = proba, alternate(proba, 1, True)
    if movement(before, proba) > 5 * TOLERANCE:
        # The quick members have shaped the labels so far, and a better one must undo their errors.
        alternate(proba, *((2, True) if learner.led_by_logistic else (1, False)))
    learner.prune()
    if unsure:
        learner.recalibrate(annotators.latest)
