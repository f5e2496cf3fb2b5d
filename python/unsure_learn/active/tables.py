"""A session's answers and labels as frames."""

from itertools import pairwise

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.active.evidence import KINDS, Answers
from unsure_learn.active.inputs import Classes
from unsure_learn.active.model import Model
from unsure_learn.active.queries import Annotator
from unsure_learn.active.strategies.strategy import Strategy
from unsure_learn.responses import UNSURE


def annotator_ids(annotators: list[Annotator]) -> Array:
    numbers = all(isinstance(annotator, int) for annotator in annotators)
    return np.array(annotators, dtype=None if numbers else object)


def _labels(classes: Classes, codes: Array) -> Array:
    if (codes == len(classes)).any():
        return np.array([*classes.labels, UNSURE], dtype=object)[codes]
    return np.array(classes.labels)[codes]


def history_frame(answers: Answers, annotators: list[Annotator], classes: Classes) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "item": answers.item.astype(np.int64),
            "annotator": annotator_ids(annotators)[answers.annotator],
            "kind": np.array(KINDS)[answers.kind],
            "label": _labels(classes, answers.code),
        }
    )


def labels_frame(strategy: Strategy, model: Model, classes: Classes) -> pd.DataFrame:
    data = model.data
    answers = data.latest
    items, first, index = np.unique(answers.item, return_index=True, return_inverse=True)
    code, confidence = data.gold[items], np.ones(len(items))
    gold = code >= 0
    if not gold.all():
        rows, proba = strategy.infer(model)
        where = np.searchsorted(items, rows)
        code[where], confidence[where] = proba.argmax(axis=1), proba.max(axis=1)
    against = (answers.code != code[index]) & (answers.code != len(classes))
    said = _labels(classes, answers.code).tolist()
    bounds = [*first.tolist(), len(said)]
    return pd.DataFrame(
        {
            "item": items.astype(np.int64),
            "label": _labels(classes, code),
            "confidence": confidence,
            "answers": pd.Series([tuple(said[a:b]) for a, b in pairwise(bounds)], dtype=object),
            "overruled": np.bincount(index[against], minlength=len(items)) > 0,
            "gold": gold,
        }
    )
