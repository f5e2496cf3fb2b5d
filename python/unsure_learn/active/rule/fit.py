"""`CrowdClassifier`'s fit, extended to the start of a project, when classes have no answer yet."""

from typing import NamedTuple

import numpy as np

from unsure_core._softmax import softmax
from unsure_learn._typing import Array, Floats, Ints
from unsure_learn.active.rule.screening import KEPT, screen
from unsure_learn.active.rule.value import Knowledge, mean_accuracy
from unsure_learn.crowd.inference import infer
from unsure_learn.crowd.inputs import compact
from unsure_learn.learners import Classifier, ItemFeatures, Settings
from unsure_learn.optimize.predictor import Predictor
from unsure_learn.responses import Responses


class PoolFit(NamedTuple):
    """What the answers say of the pool, and the classifier, which is None without features."""

    knowledge: Knowledge
    classifier: Classifier | None
    #: Whether two classes have been named, so that there was something to learn.
    learnt: bool
    #: The rows that `knowledge` covers, which are all of them unless the pool was screened.
    rows: Ints
    #: How many wrong labels are expected in the whole pool.
    doubt: float


def fit_pool(
    features: ItemFeatures | None,
    y: Responses,
    gold: Ints,
    by_machine: Array,
    settings: Settings,
    screen_for: tuple[int, np.random.Generator] | None = None,
) -> PoolFit:
    """`infer`, with a probability for each of `y.classes` and for each row.

    `screen_for` is the size of a batch and a generator, and lets a huge pool be screened.
    """
    n_classes, sure = len(y.classes), y.code < len(y.classes)
    counts = np.bincount(np.r_[y.code[sure], gold[gold >= 0]], minlength=n_classes)
    named, classifier, rows, weights = counts > 0, None, np.arange(len(y)), np.ones(len(y))
    if learnt := bool(named.sum() > 1):
        found = infer(features, *compact(y, gold), by_machine, settings)
        kept = max(KEPT, 10 * screen_for[0]) if screen_for else len(y)
        if screen_for and features and found.classifier and len(y) - len(found.rows) > 8 * kept:
            free = np.delete(rows, found.rows)
            free, stands_for = screen(features, found.classifier, free, kept, screen_for[1])
            weights[free] = stands_for
            scores = found.classifier.scores(features.numbers(free), workers=settings.workers)
            order = np.argsort(rows := np.r_[found.rows, free])
            rows, part = rows[order], np.vstack([found.proba, softmax(scores)])[order]
        else:
            part = found.proba_of_all(len(y), features, settings.workers)
        proba = np.zeros((len(rows), n_classes))
        proba[:, named] = np.nan_to_num(part, nan=1 / named.sum())
        if found.classifier:
            predictor = _with_unnamed(found.classifier.predictor, counts)
            classifier = found.classifier._replace(classes=y.classes, predictor=predictor)
    else:
        proba = y.counts()[:, :-1] + softmax(np.log1p(counts)[None]) / 2
        proba /= proba.sum(axis=1, keepdims=True)
        if features is not None and features.matrix is not None:
            coef = np.zeros((n_classes, features.matrix.shape[1]))
            classifier = Classifier(y.classes, linear_predictor(coef, np.log1p(counts)))
    place, said = rows.searchsorted(y.row), sure & ~by_machine
    accuracy = mean_accuracy(proba[place[said], y.code[said]].sum(), said.sum(), n_classes)
    answers = np.bincount(place[~by_machine], minlength=len(rows))
    unsure = np.bincount(place[~by_machine & ~sure], minlength=len(rows))
    known = Knowledge(proba, answers, accuracy, unsure)
    return PoolFit(known, classifier, learnt, rows, float(known.doubt() @ weights[rows]))


def linear_predictor(coef: Floats, intercept: Floats) -> Predictor:
    """A `Predictor` with no kernel."""
    return Predictor(coef, intercept, coef[:0], np.zeros(coef.shape[1]), coef[:, :0], coef[:0, :0])


def _with_unnamed(predictor: Predictor, counts: Ints) -> Predictor:
    """A class that nobody has named gets the mean logit, less the log of the number of answers."""
    named = counts > 0

    def widen(part: Floats) -> Floats:
        whole = np.repeat(part.mean(axis=0, keepdims=True), len(named), axis=0)
        whole[named] = part
        return whole

    intercept = widen(predictor.intercept) - ~named * np.log(len(named) * counts.sum())
    coef, dual = widen(predictor.coef), widen(predictor.dual)
    return predictor._replace(coef=coef, intercept=intercept, dual=dual)
