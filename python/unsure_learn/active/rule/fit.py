"""`CrowdClassifier`'s fit, extended to the start of a project, when classes have no answer yet."""

from typing import NamedTuple

import numpy as np

from unsure_core._softmax import softmax
from unsure_learn._typing import Array, Floats, Ints
from unsure_learn.active.rule.value import Knowledge, mean_accuracy
from unsure_learn.crowd.inference import infer
from unsure_learn.crowd.inputs import compact
from unsure_learn.learners import Classifier, ItemFeatures, Settings
from unsure_learn.optimize.predictor import Predictor
from unsure_learn.responses import Responses


class PoolFit(NamedTuple):
    """What the answers say of every row, and the classifier, which is None without features."""

    knowledge: Knowledge
    classifier: Classifier | None
    #: Whether two classes have been named, so that there was something to learn.
    learnt: bool


def fit_pool(
    features: ItemFeatures | None, y: Responses, gold: Ints, by_machine: Array, settings: Settings
) -> PoolFit:
    """`infer`, with a probability for each of `y.classes` and for each row."""
    n_classes, sure = len(y.classes), y.code < len(y.classes)
    counts = np.bincount(np.r_[y.code[sure], gold[gold >= 0]], minlength=n_classes)
    named, classifier = counts > 0, None
    if learnt := bool(named.sum() > 1):
        found = infer(features, *compact(y, gold), by_machine, settings)
        proba = np.zeros((len(y), n_classes))
        proba[:, named] = found.proba_of_all(len(y), features, settings.workers)
        proba[np.isnan(proba).any(axis=1)] = named / named.sum()
        if found.classifier:
            predictor = _with_unnamed(found.classifier.predictor, counts)
            classifier = found.classifier._replace(classes=y.classes, predictor=predictor)
    else:
        proba = y.counts()[:, :-1] + softmax(np.log1p(counts)[None]) / 2
        proba /= proba.sum(axis=1, keepdims=True)
        if features is not None and features.matrix is not None:
            coef = np.zeros((n_classes, features.matrix.shape[1]))
            classifier = Classifier(y.classes, linear_predictor(coef, np.log1p(counts)))
    people = y.select(~by_machine)
    answers, said = np.bincount(people.row, minlength=len(y)), sure & ~by_machine
    accuracy = mean_accuracy(proba[y.row[said], y.code[said]].sum(), said.sum(), n_classes)
    return PoolFit(Knowledge(proba, answers, accuracy), classifier, learnt)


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
