"""Two baselines that ask for second opinions but do not teach."""

from dataclasses import dataclass

import numpy as np

from unsure_core._softmax import softmax
from unsure_learn._typing import Floats, Ints
from unsure_learn.active.evidence import Evidence
from unsure_learn.active.model import Model, Targets, sure_votes, with_gold
from unsure_learn.active.strategies.lookahead import Lookahead
from unsure_learn.active.strategies.sampling import uncertainty
from unsure_learn.active.strategies.strategy import Strategy, check_setting
from unsure_learn.active.turn import MAX_ANSWERS, Turn


@dataclass(frozen=True, kw_only=True)
class _MajorityVote(Strategy):
    def targets(self, data: Evidence, previous: Model | None) -> Targets:
        rows, counts = sure_votes(data)
        winners = counts == counts.max(axis=1, keepdims=True)
        return with_gold(data, rows, winners / winners.sum(axis=1, keepdims=True))

    def _open_votes(self, turn: Turn) -> tuple[Ints, Floats]:
        """The labelled rows on which this labeller may vote, and their votes so far."""
        rows, counts = sure_votes(turn.model.data)
        allowed = np.isin(rows, turn.unseen(rows)) & (turn.sure[rows] == counts.sum(axis=1))
        return rows[allowed], counts[allowed]


@dataclass(frozen=True, kw_only=True)
class AbsoluteMajority(_MajorityVote):
    """An approximation of Zhao, Sukthankar and Sukthankar's relabelling.

    New items go by smallest margin. An item whose votes are not all for the classifier's prediction
    goes to someone else, the most inconsistent first, until two agree or three have answered.

    >>> from unsure_learn import Session
    >>> X, gold = [[0.0], [0.5], [1.0]], {0: "a", 2: "b"}
    >>> Session(X, ["a", "b"], gold, strategy=AbsoluteMajority()).ask("ann").item
    1
    """

    def score(self, model: Model) -> Floats:
        return uncertainty(model.proba, "margin")

    def choose(self, turn: Turn) -> int | None:
        rows, counts = self._open_votes(turn)
        proba = turn.model.proba[rows]
        inconsistency = (counts * (proba.max(axis=1, keepdims=True) - proba)).sum(axis=1)
        settled = (counts.max(axis=1) > 1) | (turn.sure[rows] + turn.unsure[rows] >= MAX_ANSWERS)
        inconsistency[settled] = 0
        return int(rows[inconsistency.argmax()]) if inconsistency.any() else turn.best()


@dataclass(frozen=True, kw_only=True)
class Impact(_MajorityVote):
    """Lin, Mausam and Weld's impact sampling, with pseudo-lookahead.

    Of the most uncertain new item and the most uncertain labelled one, it asks the one whose next
    vote is expected to change more of the pool's predictions.

    `accuracy` is the accuracy assumed of every labeller.

    >>> from unsure_learn import Session
    >>> X, gold = [[0.0], [0.5], [1.0]], {0: "a", 2: "b"}
    >>> Session(X, ["a", "b"], gold, strategy=Impact(accuracy=0.9)).ask("ann").item
    1
    """

    accuracy: float = 0.75

    def __post_init__(self) -> None:
        super().__post_init__()
        check_setting("accuracy", self.accuracy, 0.01, 0.99)

    def score(self, model: Model) -> Floats:
        return uncertainty(model.proba, "entropy")

    def choose(self, turn: Turn) -> int | None:
        model, new = turn.model, turn.best()
        rows, counts = self._open_votes(turn)
        if new is None or not len(rows):
            return new
        slip = (1 - self.accuracy) / (turn.data.n_classes - 1)
        belief = softmax(np.log(model.proba[rows] + 1e-300) + counts * np.log(self.accuracy / slip))
        old = uncertainty(belief, "entropy").argmax()
        ahead = Lookahead(
            model, self.targets(model.data, None), np.array([new, rows[old]]), gap=1e-2
        )

        def impact(row: int, proba: Floats, votes: Floats) -> float:
            chance = proba * self.accuracy + (1 - proba) * slip
            needed = votes.max() - votes + 1
            if np.count_nonzero(needed == 1) == 1:
                chance[votes.argmax()] = 0  # another vote for the winner changes nothing
            return sum(
                chance[y] * ahead.changes(row, int(y)) / needed[y] for y in np.flatnonzero(chance)
            )

        fresh = impact(new, model.proba[new], np.zeros(turn.data.n_classes))
        return int(rows[old]) if impact(rows[old], belief[old], counts[old]) > fresh else new
