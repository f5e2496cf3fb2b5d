"""From answers to labels and a classifier: what `CrowdClassifier` and a session share."""

from typing import Any, NamedTuple

import numpy as np

from unsure_core._em import posterior
from unsure_core._softmax import softmax
from unsure_learn._typing import Array, Floats, Ints, Progress
from unsure_learn.crowd.annotators import Expectation
from unsure_learn.crowd.consensus import Consensus, fit_people
from unsure_learn.crowd.inputs import known_rows, take
from unsure_learn.crowd.machines import Machines
from unsure_learn.learners import Classifier, ItemFeatures, Learner, Settings
from unsure_learn.optimize.folds import bounded_sample
from unsure_learn.responses import Responses

DISTIL = 1


class Inference(NamedTuple):
    """What the answers imply.

    `proba` holds the class probabilities of `rows`: those with an answer or a gold label, in
    ascending order. It is NaN for an item with only unsure answers and nothing else to go by.
    `people` is what people and gold alone imply, and None if only machines have answered.
    With machines, `prior` is `proba` without people's answers to the item itself.
    """

    rows: Ints
    proba: Floats
    classifier: Classifier | None
    people: Consensus | None
    prior: Floats | None = None

    def proba_of_all(self, n_rows: int, features: ItemFeatures | None, workers: Any) -> Floats:
        """The class probabilities of every row. The classifier supplies the unanswered ones."""
        if features is None or self.classifier is None or len(self.rows) == n_rows:
            proba = np.full((n_rows, self.proba.shape[1]), np.nan)
        else:
            proba = softmax(features.scores(self.classifier, workers))
        proba[self.rows] = self.proba
        return proba


def infer(
    features: ItemFeatures | None,
    y: Responses,
    gold: Ints,
    by_machine: Array | None = None,
    settings: Settings = Settings(),  # noqa: B008
    progress: Progress = lambda stage, share: None,
) -> Inference:
    """Labels and a classifier, from answers in two or more classes and each row's gold code or -1.

    `by_machine` marks the answers that machines gave. The result depends on the arguments alone.
    """
    if by_machine is None or not by_machine.any():
        people = fit_people(features, y, gold, Expectation(), settings, progress)
        order = np.argsort(people.rows)
        return Inference(people.rows[order], people.proba[order], people.classifier, people)

    known = known_rows(y, gold)
    rows, machines = np.flatnonzero(known), Machines(take(y.select(by_machine), known))
    people, asked = None, np.empty(0, np.intp)
    likelihood = np.ones_like(machines.vote)
    if (gold >= 0).any() or (y.code[~by_machine] < len(y.classes)).any():
        expected = machines.expectation()
        people = fit_people(features, y.select(~by_machine), gold, expected, settings, progress)
        asked = rows.searchsorted(people.rows)
        likelihood[asked] = people.annotators.independent

    prior = softmax(machines.vote)
    proba = posterior(prior, 0, likelihood)[0]
    scores, learner = [], None
    if features is not None:
        part = np.union1d(asked, bounded_sample(proba.argmax(axis=1)))
        weights = np.where(np.isin(part, asked), 2.0, 1.0)
        learner = Learner(features, rows[part], proba[part, 0], y.classes, settings)
        part, weights = part[learner.order], weights[learner.order]
        learner.start(proba[part], weights)
    if people is not None:
        if features is not None:
            assert people.classifier
            scores.append(features.scores(people.classifier, settings.workers)[rows])
            scores[0][asked] = people.held_out
            if DISTIL and len(part) == len(rows):
                learner.fit(proba[part], proba[part] / proba.mean(axis=0), False)
                scores.append(np.empty_like(proba))
                scores[1][part] = learner.held_out
        sure = ~people.annotators.blank
        prior = softmax(
            machines.corrected(scores, asked[sure], likelihood[asked[sure]], proba[asked[sure]])
        )
        likelihood[asked] = people.annotators.likelihood()
        proba = posterior(prior, 0, likelihood)[0]
        proba[asked[~machines.answered[asked]]] = people.proba[~machines.answered[asked]]
    else:
        proba[~machines.answered] = np.nan
    classifier = None
    if learner is not None:
        targets = np.nan_to_num(proba[part], nan=1 / len(y.classes))
        learner.fit(targets, targets / targets.mean(axis=0))
        learner.prune()
        learner.cool(targets, slice(None), 1.0)
        classifier = learner.classifier()
    return Inference(rows, proba, classifier, people, prior)
