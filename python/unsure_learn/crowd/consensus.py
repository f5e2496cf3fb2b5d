"""EM between people's answers and the learner."""

from typing import NamedTuple

import numpy as np

from unsure_core._em import posterior
from unsure_core._softmax import softmax
from unsure_learn._typing import Floats, Ints, Progress
from unsure_learn.crowd.annotators import Expectation, PooledAnnotators
from unsure_learn.crowd.em import run_em
from unsure_learn.crowd.inputs import known_rows, take
from unsure_learn.crowd.unsure import UnsureAnswers
from unsure_learn.learners import Classifier, ItemFeatures, Learner, Settings
from unsure_learn.responses import Responses

#: Rounds of EM without features, and with them.
ROUNDS, LEARNER_ROUNDS = 8, 5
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
    guess, blank = run_em(annotators, max_iter=ROUNDS)[0], annotators.blank
    if learner is None:
        return Consensus(rows, y, annotators, np.where(blank[:, None], np.nan, guess), guess)

    # Answers to one item err together, so it counts as two items at most.
    answers = np.bincount(y.row, minlength=len(y))
    learner.start(guess, np.where(gold >= 0, 2, 2 * answers / (answers + 1)))
    _alternate(annotators, learner, y, guess, progress)
    prior = softmax(learner.held_out)
    proba = posterior(prior, 0, annotators.likelihood())[0]
    independent = posterior(prior, 0, annotators.independent)[0]
    # Nothing shows that the features hold for items that nobody could label.
    trust = IDLY_UNSURE ** answers[blank, None]
    proba[blank] = trust * proba[blank] + (1 - trust) / len(y.classes)

    # The blend blames its own errors on the annotators, the more so with few answers.
    per_class = (annotators.votes.sum() + 2 * np.sum(gold >= 0)) / len(y.classes)
    part = COOLING + (FIRST_COOLING - COOLING) / (1 + per_class / COOLING_ANSWERS)
    learner.cool(guess, ~blank, part)
    held_out = learner.held_out
    return Consensus(rows, y, annotators, proba, independent, held_out, learner.classifier())


def _alternate(
    annotators: PooledAnnotators, learner: Learner, y: Responses, guess: Floats, progress: Progress
) -> None:
    unsure = UnsureAnswers(y) if (y.code == len(y.classes)).any() else None
    rounds = iter(range(1, LEARNER_ROUNDS + 1))

    def learn(targets: Floats, likelihood: Floats) -> Floats:
        done, evidence = next(rounds), annotators.independent
        progress("Fitting", done / (LEARNER_ROUNDS + 2))
        if unsure:
            targets = unsure.update(softmax(learner.held_out), learner.tie or 1.0, likelihood)
            evidence = unsure.likelihood(evidence)
        learner.fit(targets, evidence, thorough=done == LEARNER_ROUNDS - 1 or (done == LEARNER_ROUNDS and learner.led_by_slow_member and len(y)<5000))
        prior = softmax(learner.held_out)
        annotators.check_by(prior)
        return prior

    run_em(annotators, learn, guess, max_iter=LEARNER_ROUNDS, tol=0, steps=3)
    learner.prune()
    if unsure:
        learner.recalibrate(annotators.independent)
