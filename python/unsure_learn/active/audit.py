"""The classifier's accuracy by round, estimated with no test set."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.active.evidence import Evidence, Pool
from unsure_learn.active.strategies.strategy import Strategy
from unsure_learn.evaluation.intervals import wilson
from unsure_learn.optimize.multinomial import Linear
from unsure_learn.optimize.threads import Workers

#: With fewer gold items than this, the labellers' majority stands in for the truth.
MIN_GOLD = 10
_COLUMNS = ["answers", "accuracy", "low", "high", "items", "against"]


def accuracy_by_round(data: Evidence, strategy: Strategy) -> pd.DataFrame:
    """Cross-validated accuracy after some counts of answers, with a 95% Wilson interval."""
    against = "gold" if len(data.gold_rows) >= MIN_GOLD else "answers"
    rows, truth = data.gold_rows, data.gold[data.gold_rows]
    if against == "answers":
        rows, counts = data.votes
        sure = counts[:, :-1].any(axis=1)
        rows, truth = rows[sure][-5000:], counts[sure, :-1].argmax(axis=1)[-5000:]
    if len(rows) < MIN_GOLD:
        return pd.DataFrame(columns=_COLUMNS)
    table = []
    for size in _sizes(len(data.answers)):
        right = 0
        folds = 5 if size <= 2000 else 2
        for fold in range(folds):
            pool, hidden = _without_fold(data.pool, fold, folds, against == "gold")
            test = hidden[rows]
            if test.any():
                fit = _fit(data, pool, hidden, size, strategy)
                right += (fit.scores(data.X[rows[test]]).argmax(axis=1) == truth[test]).sum()
        table.append((size, right / len(rows), *wilson(right, len(rows)), len(rows), against))
    return pd.DataFrame(table, columns=_COLUMNS)


def _sizes(total: int) -> list[int]:
    """Counts that stay the same as a project grows, so that their fits can be kept."""
    ladder = [step * 10**power for power in range(1, 9) for step in (1, 2, 3, 5, 7)]
    last = total - total % 10 ** max(0, len(str(total)) - 2) if total > 1000 else total
    return sorted({0, last, *(size for size in ladder if total / 30 <= size < last)})


def _without_fold(pool: Pool, fold: int, folds: int, only_gold: bool) -> tuple[Pool, Array]:
    key = "accuracy", fold, folds, only_gold
    if key not in pool.cache:
        # Dealt class by class, so that no fold takes all the gold of one class.
        order = pool.shuffled[np.argsort(pool.gold[pool.shuffled], kind="stable")]
        hidden = np.zeros(len(order), dtype=bool)
        hidden[order[fold::folds]] = True
        hidden &= (pool.gold >= 0) == only_gold
        pool.cache[key] = replace(pool, gold=np.where(hidden, -1, pool.gold), cache={}), hidden
    return pool.cache[key]


def _fit(data: Evidence, pool: Pool, hidden: Array, size: int, strategy: Strategy) -> Linear:
    answers = data.answers[:size]
    answers = answers[~hidden[answers.item]]
    key = size, zlib.crc32(np.array([answers.item, answers.annotator, answers.code]).data)
    fits = pool.cache.setdefault("fits", {})
    if (fit := fits.pop(key, None)) is None:
        with Workers():
            model = strategy.fit(Evidence(pool, answers, size), None)
        fit = Linear(model.coef, model.intercept)
    fits[key] = fit
    for stale in list(fits)[:-16]:
        fits.pop(stale, None)
    return fit
