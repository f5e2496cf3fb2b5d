"""Coach's view of the answers: each item's true class, and how far to trust each labeller."""

import numpy as np

from unsure_core._em import posterior
from unsure_core._softmax import softmax
from unsure_learn._typing import Floats
from unsure_learn.active.evidence import Evidence
from unsure_learn.active.model import Model, Targets
from unsure_learn.active.strategies.embedding import Embedding, embedding_of
from unsure_learn.active.strategies.propagation import BOLDNESS, Process, self_train
from unsure_learn.crowd.annotators import Expectation, PooledAnnotators
from unsure_learn.crowd.em import run_em
from unsure_learn.responses import Responses

#: A newcomer's trust, and how many answers that is worth. 0 is guessing and 1 is always right.
TRUST, TRUST_WEIGHT = 0.7, 4
#: Up to this many labelled items, a Gaussian process predicts each one from the others.
FEW = 1500
#: Its noise for a fully trusted answer; gold has half as much.
NOISE = 0.25
#: The factors tried for turning its predictions into logits.
SHARPNESS = np.geomspace(3, 40, 8)
#: Training targets take the prediction to this power, or the classifier would only confirm itself.
TEMPER = 0.7
#: Taken from the logit of a class that nobody has named, or guesses would fill it.
ABSENT = 2
#: Rounds of EM. More would start to explain a rare class away as the labellers' mistake.
EM_ROUNDS = 4


class Judgement:
    """EM between the crowd's annotator model and a prediction of each item from the others.

    With few labels that prediction is a `Process`. With many it is the `previous` classifier.
    """

    def __init__(self, data: Evidence, previous: Model | None) -> None:
        answers, n_classes = data.latest, data.n_classes
        #: The gold and the answered rows.
        self.rows = np.union1d(data.gold_rows, answers.item)
        self._gold, people = data.gold[self.rows], max(data.n_annotators, 1)
        index = self.rows.searchsorted(answers.item).astype(np.int32)
        self._y = y = Responses(
            index, answers.annotator, answers.code, len(self.rows), people, np.arange(n_classes)
        )
        self._sure = y.code < n_classes
        named = np.r_[y.code[self._sure], self._gold[self._gold >= 0].repeat(3)]
        #: How often each class was named. A gold item counts as three answers.
        self._named = np.bincount(named, minlength=n_classes)
        self.trust = np.full(people, TRUST)
        if previous and "trust" in previous.state:
            known = previous.state["trust"][:people]
            self.trust[: len(known)] = known

        self._process, self._scores = None, np.zeros((len(self.rows), n_classes))
        if len(self.rows) <= FEW:
            doubts = np.zeros((len(self.rows), people))
            doubts[y.row, y.annotator] = self._gold[y.row] < 0
            doubts *= np.sqrt(1 - self.trust) / np.maximum(doubts.sum(axis=1, keepdims=True), 1)
            noise = NOISE * np.where(self._gold < 0, self._weights() ** -2, 0.5)
            self._process = Process(embedding_of(data)[self.rows], doubts, noise)
        elif previous:
            self._scores = np.log(previous.proba[self.rows] + 1e-9)
        self._sharpness, self._tie = 1.0, 0.0

        annotators = PooledAnnotators(y, self._gold, Expectation())
        self._labels, self._annotators = annotators.vote(1e-3), annotators
        #: For each of `rows`, the probabilities of its true class.
        self.belief = run_em(annotators, self._predict, self._labels, max_iter=EM_ROUNDS, tol=0)[0]
        self._guessed = Targets(self.rows[:0], self._labels[:0], np.empty(0))
        if self._process:
            self._guessed = self._guess(embedding_of(data), self._process, annotators.likelihood())
        self.trust = self._trust()
        #: For each labeller and class, how many items they should mistake for or from it.
        self.mistakes = self._mistakes(annotators.confusions()[:, :n_classes, :n_classes])

    def _weights(self) -> Floats:
        """1 for gold; else the chance that at least one of the item's answers is to be trusted."""
        trust = self.trust[self._y.annotator] * np.where(self._sure, 1, 0.3)
        weights = -np.expm1(np.bincount(self._y.row, np.log1p(-trust), len(self.rows)))
        return np.where(self._gold >= 0, 1, weights)

    def _predict(self, belief: Floats, likelihood: Floats) -> Floats:
        n_classes = self._labels.shape[1]
        if self._process:
            self._scores = self._process.held_out(self._labels)
        if self._process:
            tried = softmax(np.multiply.outer(SHARPNESS, self._scores).reshape(-1, n_classes))
            evidence = posterior(tried, self._tie, np.tile(likelihood, (len(SHARPNESS), 1)))[2]
            fit = np.log(evidence + 1e-3).reshape(len(SHARPNESS), -1).sum(axis=1)
            self._sharpness = SHARPNESS[np.argmax(fit - np.log(SHARPNESS / 10) ** 2)]
        logits = self._sharpness * self._scores
        self._labels = self._believe(TEMPER * logits, likelihood)
        self._annotators.check_by(self._prior(logits))
        return self._prior(logits)

    def _believe(self, logits: Floats, likelihood: Floats) -> Floats:
        return posterior(self._prior(logits), self._tie, likelihood)[1]

    def _prior(self, logits: Floats) -> Floats:
        """Other items cannot rule out a class of which few were seen: it would never be learnt."""
        floor = (self._named > 0) / (len(self._named) * np.maximum(self._named, 1) ** 2)
        return (softmax(logits) + floor) / (1 + floor.sum())

    def _guess(self, embedding: Embedding, process: Process, likelihood: Floats) -> Targets:
        """Label the unanswered anchors, and judge the answers once more by what they add."""
        free, n = np.setdiff1d(embedding.anchors, self.rows, assume_unique=True), len(self.rows)
        points = embedding[np.r_[self.rows, free]]
        unanswered = process.predict(self._labels, points[n:])
        first = self._sharpness * np.vstack([self._scores, unanswered])
        first[:, self._named == 0] -= ABSENT
        logits = self_train(points, embedding.variances, self._labels, first)
        self.belief = self._believe(logits[:n], likelihood)
        self._labels = self._believe(TEMPER * logits[:n], likelihood)
        return Targets(free, softmax(BOLDNESS * logits[n:]), np.full(len(free), 1 - n / FEW))

    def _trust(self) -> Floats:
        y, chance, people = self._y, 1 / self.belief.shape[1], len(self.trust)
        who, right = y.annotator[self._sure], self.belief[y.row[self._sure], y.code[self._sure]]
        trust = np.bincount(who, (right - chance) / (1 - chance), people) + TRUST * TRUST_WEIGHT
        return np.clip(trust / (np.bincount(who, minlength=people) + TRUST_WEIGHT), 0.02, 0.98)

    def _mistakes(self, confusions: Floats) -> Floats:
        wrong = confusions * (1 - np.eye(confusions.shape[1])) * self.belief.sum(axis=0)[:, None]
        return wrong.sum(axis=1) + wrong.sum(axis=2)

    def targets(self) -> Targets:
        """The soft labels, weighted by trust, and while they are few the anchors' guessed ones."""
        rows, labels, weights = self._guessed
        return Targets(
            np.r_[self.rows, rows], np.r_[self._labels, labels], np.r_[self._weights(), weights]
        )
