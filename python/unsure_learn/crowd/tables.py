"""What a fit has learned about annotators and their answers, as frames."""

import numpy as np
import pandas as pd

from unsure_core._em import AnswerTable
from unsure_learn._typing import Array, Floats, Ints
from unsure_learn.crowd.annotators import STRENGTH
from unsure_learn.crowd.consensus import Consensus
from unsure_learn.evaluation.intervals import wilson
from unsure_learn.responses import Responses

#: Skill below this is as good as none.
NO_SKILL = 0.05


def people_tables(
    found: Consensus | None, y: Responses
) -> tuple[Array, Floats, pd.DataFrame, pd.DataFrame]:
    """The people among the annotators of `y`, their confusions, their report and their issues."""
    k = len(y.classes)
    present = np.bincount(y.annotator, minlength=len(y.annotators)) > 0
    if found is None:  # nobody gave a sure answer
        proba, careless = np.full((len(y), k), 1 / k), np.zeros(len(present))
        sure, judged = np.full((len(present), k, k), 1 / k), (np.empty(0), np.empty(0, np.intp))
    else:
        y, proba, annotators = found.y, found.posterior, found.annotators
        careless, judged = annotators.careless(proba), annotators.judge(proba)
        sure = annotators.confusions_with(careless)
    if not present.all():
        person = (present.cumsum(dtype=np.int32) - 1)[y.annotator]
        y = Responses(y.row, person, y.code, y.items, y.annotators[present], y.classes)
        sure, careless = sure[present], careless[present]
    confusions = confusion_tables(y, proba, sure)
    report = annotator_table(y, proba, confusions, careless)
    return y.annotators, confusions, report, issue_table(y, proba, *judged)


def annotator_table(
    y: Responses, proba: Floats, confusions: Floats, careless: Floats
) -> pd.DataFrame:
    """One row for each annotator, worst first; its index is the place in `y.annotators`.

    Those with no skill who are more likely `careless` than not come first, and the rest by skill.
    `proba` is each item's posterior over the classes.
    """
    n_people, n_classes = len(y.annotators), len(y.classes)
    sure = y.code < n_classes
    person, right = y.annotator[sure], proba[y.row[sure], y.code[sure]]
    answers = np.bincount(y.annotator, minlength=n_people)
    n_sure, n_right, blur = (
        np.bincount(person, values, n_people) for values in (None, right, right * (1 - right))
    )
    accuracy = n_right / np.where(n_sure, n_sure, np.nan)

    # An answer that nothing confirms or refutes says little of its author. By Louis's identity,
    # the variance left in "was it right" is information lost. Wilson's interval takes the rest.
    smoothed = (n_right + 0.5) / (n_sure + 1)
    size = np.maximum(n_sure - blur / (smoothed * (1 - smoothed)), 1e-9)
    low, high = wilson(accuracy.clip(0, 1) * size, size)

    # Youden's J, averaged over the classes. Unlike accuracy, it is 0 for every way of ignoring the
    # item, also for always giving the commonest class.
    shares = proba.mean(axis=0)
    given = confusions[..., :n_classes]
    gain = np.einsum("jkk->jk", given) - shares @ given
    skill = gain @ shares / max(1 - shares @ shares, 1e-12)
    table = {
        "annotator": y.annotators,
        "answers": answers,
        "unsure_rate": 1 - n_sure / answers,
        "accuracy": accuracy,
        "accuracy_low": np.minimum(low, accuracy),
        "accuracy_high": np.maximum(high, accuracy),
        "skill": skill,
        "careless": careless,
    }
    return pd.DataFrame(table).iloc[np.lexsort((skill, -(careless * (skill < NO_SKILL)).clip(0.5)))]


def issue_table(y: Responses, proba: Floats, support: Floats, suggested: Ints) -> pd.DataFrame:
    """Every sure answer, the most doubtful first.

    `support` is the probability of each answer's label without that answer. The odds against it are
    multiplied by how much more often than the crowd its author is wrong on other items.
    """
    sure = np.flatnonzero(y.code < len(y.classes))
    person, right = y.annotator[sure], proba[y.row[sure], y.code[sure]]
    usual = (right.sum() + 1) / (len(right) + 2)
    hits = np.bincount(person, right)[person] - right + STRENGTH * usual
    misses = np.bincount(person, 1 - right)[person] - (1 - right) + STRENGTH * (1 - usual)
    against = (1 - support).clip(0) * misses / hits * usual / (1 - usual)
    doubt = against / (against + support)
    ranks = np.argsort(-doubt, kind="stable")
    order = sure[ranks]
    table = {
        "item": y.items[y.row[order]],
        "annotator": y.annotators[y.annotator[order]],
        "label": y.classes[y.code[order]],
        "suggested": y.classes[suggested[ranks]],
        "score": doubt[ranks],
    }
    return pd.DataFrame(table)


def confusion_tables(y: Responses, proba: Floats, sure: Floats) -> Floats:
    """Annotators x classes x answers, with unsure last, from those among the `sure` answers."""
    n_people, n_classes = sure.shape[:2]
    unsure = y.code == n_classes
    table = np.zeros((n_people, n_classes, n_classes + 1))
    table[..., :-1] = sure
    if unsure.any():
        answers = AnswerTable(y.row, y.annotator, unsure.astype(np.int32), len(y), n_people, 2)
        counts = answers.counts(proba, np.ones(len(y)))
        overall = counts[:, 1].sum(axis=1) / counts.sum(axis=(1, 2)).clip(1)
        rates = (counts[:, 1] + STRENGTH * overall[:, None]) / (counts.sum(axis=1) + STRENGTH)
        table *= 1 - rates[..., None]
        table[..., -1] = rates
    return table
