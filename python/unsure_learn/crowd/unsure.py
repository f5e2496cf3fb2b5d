"""What unsure answers say of an item: that it may lie between two classes."""

import numpy as np

from unsure_core._em import posterior
from unsure_learn._typing import Floats, Ints
from unsure_learn.responses import Responses

#: The first guess at how often a tied item is answered unsure, and its weight in answers.
TIED_RATE, TIED_WEIGHT = 0.9, 8.0


class UnsureAnswers:
    """Besides being in a class, an item may be tied between two, as in Davidson's model (1970).

    An answer is unsure for either of two causes: its author's habit, or the item's state. Both
    rates are fitted, so that unsure answers pull the boundary only as far as the data bear out.
    """

    def __init__(self, y: Responses, gold: Ints) -> None:
        unsure, counts = y.select(y.code == len(y.classes)), y.counts()
        self._row, self._person = unsure.row, unsure.annotator
        self._votes, self._n_sure = counts[:, :-1], counts[:, :-1].sum(axis=1, keepdims=True)
        self._may_tie = gold < 0
        self._by_item = counts.sum(axis=1)
        self._by_person = np.bincount(y.annotator, minlength=len(y.annotators))
        self._usual = len(unsure.row) / len(y.row) / 4
        self._habit = np.full(len(y.annotators), self._usual)
        self._rates = np.append(np.full(len(y.classes), self._usual), TIED_RATE)

    def _chances(self) -> Floats:
        """Of each unsure answer, in each state."""
        return 1 - np.outer(1 - self._habit[self._person], 1 - self._rates)

    def likelihood(self, sure: Floats) -> Floats:
        """That of all the answers in each class and in a tie, from that of the `sure` ones.

        That must be relative to the mean item, like which a tied one is answered.
        """
        logs = self._n_sure * np.log1p(-self._rates)
        np.add.at(logs, self._row, np.log(self._chances()))
        logs -= logs.max(axis=1, keepdims=True)
        return np.exp(logs.clip(-200)) * np.c_[sure, self._may_tie]

    def update(self, prior: Floats, tie: float, sure: Floats) -> Floats:
        """A step of EM under this prior. Returns the soft labels to train on.

        A tied item leans as its sure answers do, and the prior's lean counts as one more.
        """
        for _ in range(3):
            states, targets, _ = posterior(prior, tie, self.likelihood(sure))
            causes = states[self._row] / self._chances()
            habitual = self._habit * np.bincount(self._person, causes.sum(axis=1), len(self._habit))
            self._habit = (habitual + self._usual) / (self._by_person + 1)
            expected = np.append(np.full(len(self._rates) - 1, self._usual), TIED_RATE)
            caused = self._rates * causes.sum(axis=0) + TIED_WEIGHT * expected
            self._rates = caused / (self._by_item @ states + TIED_WEIGHT)
        clear, tied = states[:, :-1], states[:, -1:]
        return clear + (targets - clear + tied * self._votes) / (self._n_sure + 1)
