"""From answers to labels and a classifier: what `CrowdClassifier` and a session share."""

from typing import NamedTuple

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
from unsure_learn.optimize.threads import Workers
from unsure_learn.responses import Responses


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

    def proba_of_all(self, n_rows: int, features: ItemFeatures | None, workers: Workers) -> Floats:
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
    return _with_machines(features, y, gold, by_machine, settings, progress)


def _with_machines(
    features: ItemFeatures | None,
    y: Responses,
    gold: Ints,
    by_machine: Array,
    settings: Settings,
    progress: Progress,
) -> Inference:
    """People are fitted alone, so that no machine bears on their records. Machines give a prior."""
    known = known_rows(y.select(~by_machine | (y.code < len(y.classes))), gold)
    rows, machines = np.flatnonzero(known), Machines(take(y.select(by_machine), known))
    people, asked, likelihood = None, np.empty(0, np.intp), np.ones_like(machines.vote)
    if (gold >= 0).any() or (y.code[~by_machine] < len(y.classes)).any():
        expected = machines.expectation()
        people = fit_people(features, y.select(~by_machine), gold, expected, settings, progress)
        asked = rows.searchsorted(people.rows)
        likelihood[asked] = people.annotators.latest
    prior = softmax(machines.vote)
    proba = posterior(prior, 0, likelihood)[0]
    student = None if features is None else _Student(features, rows, asked, proba, y, settings)

    unknown = ~machines.answered
    if people is None:
        proba[unknown] = np.nan
    else:
        scores = [] if student is None else student.scores(people, proba)
        sure = ~people.annotators.blank
        evidence = people.annotators.latest[sure]
        prior = softmax(machines.corrected(scores, asked[sure], evidence, proba[asked[sure]]))
        proba = posterior(prior, 0, likelihood)[0]
        proba[asked[unknown[asked]]] = people.proba[unknown[asked]]
    return Inference(rows, proba, student.classifier(proba) if student else None, people, prior)


class _Student:
    """The learner, trained on the machines' labels as well as people's, so as to predict alone."""

    def __init__(
        self,
        features: ItemFeatures,
        rows: Ints,
        asked: Ints,
        proba: Floats,
        y: Responses,
        settings: Settings,
    ) -> None:
        self._features, self._rows, self._asked, self._settings = features, rows, asked, settings
        part = np.union1d(asked, bounded_sample(proba.argmax(axis=1)))
        self._learner = Learner(features, rows[part], proba[part, 0], y.classes, settings)
        self._part = part[self._learner.order]
        self._learner.start(proba[self._part], np.where(np.isin(self._part, asked), 2.0, 1.0))

    def _fit(self, proba: Floats, thorough: bool) -> Floats:
        targets = np.nan_to_num(proba[self._part], nan=1 / proba.shape[1])
        self._learner.fit(targets, targets / (targets.mean(axis=0) + 1e-12), thorough)
        return targets

    def scores(self, people: Consensus, proba: Floats) -> list[Floats]:
        """Held-out logits for every item: learnt from people alone, and from all of `proba`."""
        assert people.classifier
        alone = self._features.scores(people.classifier, self._settings.workers)[self._rows]
        alone[self._asked] = people.held_out
        self._fit(proba, thorough=False)
        together = np.empty_like(alone)
        if len(self._part) < len(alone):
            classifier = self._learner.classifier()
            together = self._features.scores(classifier, self._settings.workers)[self._rows]
        together[self._part] = self._learner.held_out
        return [alone, together]

    def classifier(self, proba: Floats) -> Classifier:
        targets = self._fit(proba, thorough=True)
        self._learner.prune()
        self._learner.cool(targets, slice(None), 1.0)
        return self._learner.classifier()
