"""A session's inferred labels as a frame."""

from itertools import pairwise

import numpy as np
import pandas as pd

from unsure_learn.active.inputs import Classes
from unsure_learn.active.model import Model
from unsure_learn.active.strategies.strategy import Strategy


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
    said = classes.labels_of(answers.code).tolist()
    bounds = [*first.tolist(), len(said)]
    return pd.DataFrame(
        {
            "item": items.astype(np.int64),
            "label": classes.labels_of(code),
            "confidence": confidence,
            "answers": pd.Series([tuple(said[a:b]) for a, b in pairwise(bounds)], dtype=object),
            "overruled": np.bincount(index[against], minlength=len(items)) > 0,
            "gold": gold,
        }
    )
