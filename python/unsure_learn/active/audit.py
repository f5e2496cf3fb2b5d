"""The classifier's accuracy, scored on items that had no part in choosing or training.

Leaving an item out of a fit is not enough. If its label has steered the questions, the answers to
those questions carry it back in: with useless features, such an estimate reads 80% for a true 50%.
So some items are held out of everything that chooses questions, from the start.
"""

import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from unsure_learn._typing import Array, Floats, Ints
from unsure_learn.active.evidence import IMPORTED, Answers, Evidence, ItemPool
from unsure_learn.active.model import Model
from unsure_learn.active.turn import MAX_ANSWERS, Turn
from unsure_learn.evaluation.intervals import wilson

#: Less gold than this is all left to the strategy. Of more, the audit takes every third item.
PLENTY_OF_GOLD = 30
_COLUMNS = ["answers", "accuracy", "low", "high", "items", "against"]


def sample_size(n: int) -> int:
    """How many of `n` items are held out at random, and how many of `n` questions go to those."""
    return max(0, int(2 * np.sqrt(n)) - 6)


def gold_to_hold_out(data: Evidence, gold: dict[int, int]) -> Ints:
    """A third of each class of new `gold`, among the rows of which nothing is known yet."""
    rows = data.shuffled[np.isin(data.shuffled, list(gold))]
    rows = rows[_untouched(data)[rows]]
    if len(rows) < PLENTY_OF_GOLD:
        return rows[:0]
    codes = np.array([gold[row] for row in rows.tolist()])
    order = np.argsort(codes, kind="stable")
    # A class's only item is left to the strategy.
    return rows[order[np.bincount(codes)[codes[order]] > 1]][2::3]


def rows_to_hold_out(data: Evidence) -> Ints:
    """The random rows that the audit's sample lacks, in a new, grown or migrated project."""
    missing = sample_size(int(np.sum(data.gold < 0))) - np.sum(data.gold[data.pool.held_out] < 0)
    if missing <= 0:
        return np.empty(0, np.intp)
    return data.rng().permutation(np.flatnonzero(_untouched(data)))[:missing]


def _untouched(data: Evidence) -> Array:
    untouched = (data.gold < 0) & ~data.pool.is_held_out
    untouched[data.answers.item] = False
    return untouched


def audit_question(turn: Turn, unseen: Callable[[Turn, Ints], Ints], idle: bool) -> int | None:
    """A held-out row if one is due, or if the strategy is `idle` and one still has no label."""
    data = turn.data
    asked = data.answers.item[data.answers.kind != IMPORTED]
    rows = data.pool.held_out[data.gold[data.pool.held_out] < 0]
    done = np.count_nonzero(data.pool.is_held_out[asked]) + np.count_nonzero(turn.busy[rows])
    if idle:
        rows = rows[turn.sure[rows] == 0]
    elif done >= sample_size(len(asked)):
        return None
    rows = unseen(turn, rows)
    answers = turn.sure[rows] + turn.unsure[rows]
    return int(rows[answers.argmin()]) if (answers < MAX_ANSWERS).any() else None


class Audit:
    """Scores fits on the held-out rows, and keeps their predictions while the pool is the same."""

    def __init__(self) -> None:
        self._pool: ItemPool | None = None
        self._predictions: dict[int, Ints] = {}

    def curve(
        self, data: Evidence, fit: Callable[[Evidence], Model], careful: Answers, proba: Floats
    ) -> pd.DataFrame:
        """The accuracy of `fit` after some counts of answers.

        `careful` holds the answers that may serve as labels, and `proba` what is believed of each
        row, which says how often those labels are right.
        """
        places, labels = _references(data, careful)
        table = []
        if len(places):
            rows = data.pool.held_out[places]
            gold = data.gold[rows] >= 0
            against = "gold" if gold.all() else "gold and answers" if gold.any() else "answers"
            reliability = np.where(gold, 1, proba[rows, labels]).mean()
            for size, predicted in self._predict(data, fit).items():
                right = np.count_nonzero(predicted[places] == labels)
                low, high = map(float, wilson(right, len(rows)))
                high = max(high, _without_mistakes(high, reliability, data.n_classes))
                table.append((size, right / len(rows), low, high, len(rows), against))
        return pd.DataFrame(table, columns=_COLUMNS)

    def _predict(self, data: Evidence, fit: Callable[[Evidence], Model]) -> dict[int, Ints]:
        known, kept = self._predictions if self._pool is data.pool else {}, {}
        predictions, X = {}, data.X[data.pool.held_out]
        for size in _sizes(len(data.answers)):
            answers = data.answers[:size]
            key = zlib.crc32(np.array([answers.item, answers.annotator, answers.code]).data)
            if (predicted := known.get(key)) is None:
                model = fit(replace(data, answers=answers, cache={}).blinded)
                predicted = model.predict_proba(X).argmax(axis=1)
            predictions[size] = kept[key] = predicted
        self._pool, self._predictions = data.pool, kept
        return predictions


def _references(data: Evidence, careful: Answers) -> tuple[Ints, Ints]:
    """The places among the held-out rows that can be scored, and their gold label or vote.

    Past the first row that was never asked, the answered ones may have been picked for being hard.
    """
    rows, gold = data.pool.held_out, data.gold[data.pool.held_out]
    careful = careful[data.pool.is_held_out[careful.item] & (careful.code < data.n_classes)]
    votes = np.zeros((len(rows), data.n_classes))
    # The earlier answer wins a tie.
    weights = 1 - 1e-9 * np.arange(len(careful))
    np.add.at(votes, (pd.Index(rows).get_indexer(careful.item), careful.code), weights)
    answered = np.isin(rows, data.answers.item)
    asked = np.isin(rows, data.answers.item[data.answers.kind != IMPORTED])
    random = np.logical_and.accumulate((gold >= 0) | answered) | asked | ~answered
    places = np.flatnonzero(random & ((gold >= 0) | votes.any(axis=1)))
    return places, np.where(gold >= 0, gold, votes.argmax(axis=1))[places]


def _without_mistakes(agreement: float, reliability: float, n_classes: int) -> float:
    """The accuracy that gives this agreement with labels of which that share is right."""
    slip = (1 - reliability) / (n_classes - 1)
    return min(1.0, (agreement - slip) / max(reliability - slip, 1e-9))


def _sizes(total: int) -> list[int]:
    """Counts that stay the same as a project grows, so that their fits can be kept."""
    ladder = [step * 10**power for power in range(1, 9) for step in (1, 2, 3, 5, 7)]
    last = total - total % 10 ** max(0, len(str(total)) - 2) if total > 1000 else total
    return sorted({0, last, *(size for size in ladder if total / 30 <= size < last)})
