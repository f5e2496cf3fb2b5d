"""`next_batch`: the items most worth an answer, for people who label in another tool."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from unsure_learn._typing import Features
from unsure_learn.active.rule.value import Knowledge
from unsure_learn.crowd import CrowdClassifier
from unsure_learn.optimize.folds import row_groups
from unsure_learn.optimize.matrix import check_features
from unsure_learn.responses import as_responses, class_codes


def next_batch(
    X: Features,
    y: Any,
    size: int,
    gold: Any = None,
    machines: Any = (),
    find: Any = None,
    random_state: Any = None,
    *,
    more: Iterable[tuple[Any, Features]] = (),
) -> pd.DataFrame:
    """The `size` items most worth an answer, best first: a frame of item, row and kind."""
    X, rng = check_features(X), np.random.default_rng(random_state)
    n_rows = X.shape[0]
    items, answers, proba, accuracy = np.arange(n_rows), np.zeros(n_rows, int), None, 0.8
    model = None
    if y is not None:
        y = as_responses(y)
        items, answers = y.items, np.bincount(y.row, minlength=n_rows)
        model = CrowdClassifier().fit(X, y, gold)
    for ids, block in more:
        items, answers = np.append(items, ids), np.append(answers, np.zeros(len(ids), int))
        X = sparse.vstack([X, block], "csr") if sparse.issparse(X) else np.vstack([X, block])
    value = np.ones(len(items))
    if model is not None:
        proba = model.predict_proba(X)
        proba[pd.Index(items).get_indexer(model.consensus_["item"])] = model.consensus_proba_
        value = Knowledge(proba, answers, accuracy).value()
        if find is not None:
            value = proba[:, class_codes(np.array([find]), model.classes_)[0]] * (answers == 0)
    order = np.lexsort((rng.random(len(value)), -value))
    order = order[value[order] > 0]
    rows = order[np.sort(np.unique(row_groups(X)[order], return_index=True)[1])][:size]
    kind = np.where(answers[rows] > 0, "relabel", "new")
    batch = pd.DataFrame({"item": items[rows], "row": rows, "kind": kind})
    changes = np.nan if proba is None else Knowledge(proba, answers, accuracy).change()[rows].sum()
    batch.attrs["expected_changes"] = float(changes)
    return batch


def expected_changes(model: CrowdClassifier, size: int) -> float:
    """How many of a fitted model's labels the best `size` further answers should change."""
    proba = np.nan_to_num(model.consensus_proba_, nan=1 / len(model.classes_))
    known = Knowledge(proba, np.ones(len(proba), int), 0.8)
    return float(known.change()[np.argsort(-known.value())[:size]].sum())
