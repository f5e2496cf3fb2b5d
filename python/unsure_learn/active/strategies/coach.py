"""Coach, the default strategy: it teaches, weighs each answer, and seeks second opinions."""

from dataclasses import dataclass

import numpy as np

from unsure_learn._typing import Floats, Ints
from unsure_learn.active.evidence import GOLD, RELABEL, Evidence
from unsure_learn.active.model import Model, train
from unsure_learn.active.strategies.judgement import Judgement
from unsure_learn.active.strategies.priority import priority
from unsure_learn.active.strategies.strategy import Strategy, check_setting
from unsure_learn.active.turn import MAX_ANSWERS, Turn


@dataclass(frozen=True, kw_only=True)
class Coach(Strategy):
    """Asks what tells most, teaches where a labeller errs, and passes doubtful items on.

    The classifier learns from each item's inferred class and not from the raw answers; see
    `Judgement`, and docs/active-learning.md.
    """

    penalty: float = 0.1
    #: After n answers, a labeller who misses the share e of gold has had `teaching` · e · √n of it.
    teaching: float = 2.0
    #: An item goes to someone else if its inferred label is at least this likely to be wrong ...
    doubt: float = 0.3
    #: ... and if less than this share of that person's answers were second opinions.
    second_opinions: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_setting("teaching", self.teaching, 0)
        check_setting("doubt", self.doubt, 0, 1)
        check_setting("second_opinions", self.second_opinions, 0, 1)

    def fit(self, data: Evidence, previous: Model | None) -> Model:
        if not len(data.gold_rows) + len(data.answers):
            model = super().fit(data, previous)
            model.state = {"belief": np.empty((0, data.n_classes))}
            return model
        if previous is None and len(data.answers):
            # A judgement starts from the last one's trust and classifier.
            previous = self._refit(data, None)
        return self._refit(data, previous)

    def _refit(self, data: Evidence, previous: Model | None) -> Model:
        judgement = Judgement(data, previous)
        model = train(data, judgement.targets(), previous, penalty=self.penalty)
        model.state = {
            "belief": judgement.belief[data.gold[judgement.rows] < 0],
            "trust": judgement.trust,
            "mistakes": judgement.mistakes,
        }
        return model

    def infer(self, model: Model) -> tuple[Ints, Floats]:
        return model.data.votes[0], model.state["belief"]

    def score(self, model: Model) -> Floats:
        self._doubtful(model)  # now, and not while a labeller waits
        return priority(model)

    def choose(self, turn: Turn) -> int | None:
        new, mine = turn.best(), turn.mine
        rows, answers, unsure = self._doubtful(turn.model)
        allowed = turn.sure[rows] + turn.unsure[rows] == answers
        if new is not None and np.sum(mine.kind == RELABEL) >= self.second_opinions * len(mine):
            allowed &= unsure
        rows = turn.unseen(rows[allowed])
        work = int(rows[0]) if len(rows) else new
        lesson = None if work is None else self._lesson(turn)
        return work if lesson is None else lesson

    def _lesson(self, turn: Turn) -> int | None:
        """A gold item if one is due, of the class that this labeller most needs to be shown."""
        data, shown = turn.data, turn.mine[turn.mine.kind == GOLD]
        taught = data.gold[shown.item]
        errors = (np.sum(shown.code != taught) + 1) / (len(shown) + 3)
        if len(shown) >= self.teaching * errors * np.sqrt(len(turn.mine)):
            return None
        rows = turn.rng.permutation(turn.unseen(data.gold_rows))
        mistakes = turn.model.state.get("mistakes", ())
        need = mistakes[turn.annotator] if turn.annotator < len(mistakes) else 1
        need = need / np.sqrt(1 + np.bincount(taught, minlength=data.n_classes))
        return int(rows[need[data.gold[rows]].argmax()]) if len(rows) else None

    def _doubtful(self, model: Model) -> tuple[Ints, Ints, Ints]:
        """The rows worth another answer, best first; how many they have; and if it was unsure."""
        if "doubtful" not in model.cache:
            rows, counts = model.data.votes
            answers, unsure = counts.sum(axis=1), counts[:, -1]
            doubt = 1 - model.state["belief"].max(axis=1)
            settled = (answers >= MAX_ANSWERS) | (counts[:, :-1].max(axis=1) > 1)
            doubt[settled | (unsure == answers)] = 0
            # What one person cannot label goes to another, for as long as that mostly works.
            passed_on = (unsure > 0) & (answers > 1)
            if np.sum(passed_on & (unsure == 1)) + 2 > np.sum(unsure > 1):
                doubt[(unsure == 1) & (answers == 1)] = 2
            order = np.flatnonzero(doubt > self.doubt)
            order = order[np.argsort(-doubt[order], kind="stable")]
            model.cache["doubtful"] = rows[order], answers[order], doubt[order] == 2
        return model.cache["doubtful"]
