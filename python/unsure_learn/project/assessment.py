"""How good a project's labels are, whom to look at, and what more answers would bring."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from unsure_learn._typing import Floats
from unsure_learn.active import Session
from unsure_learn.crowd import CrowdClassifier
from unsure_learn.crowd.verdicts import judge_annotators
from unsure_learn.project.quality import SETTLED, usual_batch
from unsure_learn.responses import class_codes

#: The review list is this long at most.
REVIEW = 200


@dataclass(frozen=True)
class Assessment:
    """What `Project.assess` finds.

    Attributes
    ----------
    annotators : the frame of `judge_annotators`, which is empty until two classes have answers
    review : frame of row, label and confidence, for the answered items least settled first
    n_answered, n_unsettled : the answered items that are not gold, and those still in doubt
    expected_changes : how many labels the next `next_answers` answers should change

    >>> from unsure_learn.project import Project
    >>> with Project.create("inn", ["A lovely stay", "A dreadful stay"], ["good", "bad"]) as p:
    ...     p.assess().n_answered
    0
    """

    annotators: pd.DataFrame
    review: pd.DataFrame
    n_answered: int
    n_unsettled: int
    expected_changes: float
    next_answers: int


def _crowd(session: Session) -> CrowdClassifier | None:
    try:
        return session.crowd()
    except ValueError:
        session.X  # noqa: B018 (damaged features are a fault, where too few answers are none)
        return None


def label_probabilities(session: Session) -> Floats:
    """For every item, the probability of each of `classes_`, given its answers if it has any."""
    classes, gold = session.classes_, session.gold()
    if crowd := _crowd(session):
        proba = np.zeros((len(crowd.labels_), len(classes)))
        proba[:, class_codes(crowd.classes_, classes)] = crowd.labels_proba_
    else:
        # With at most one class named so far, an answer is all that there is to go by.
        votes = session.responses().counts()[:, :-1] + 1 / len(classes)
        proba = votes / votes.sum(axis=1, keepdims=True)
    if gold:
        truth = class_codes(np.array([label for label, _ in gold.values()]), classes)
        proba[list(gold)] = np.eye(len(classes))[truth]
    return proba


def assess(session: Session) -> Assessment:
    crowd, proba, data = _crowd(session), label_probabilities(session), session.evidence()
    rows = np.unique(data.answers.item)
    rows = rows[data.gold[rows] < 0]
    confidence = proba[rows].max(axis=1)
    least = confidence.argsort(kind="stable")[:REVIEW]
    review = {
        "row": rows[least],
        "label": session.classes_[proba[rows[least]].argmax(axis=1)],
        "confidence": confidence[least],
    }
    size = usual_batch(data.n_items)
    return Assessment(
        judge_annotators(crowd) if crowd else pd.DataFrame(columns=["annotator", "verdict"]),
        pd.DataFrame(review),
        len(rows),
        int((confidence < SETTLED).sum()),
        session.expected_changes(size),
        size,
    )
