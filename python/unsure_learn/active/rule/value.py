"""What one more answer is expected to tell about an item, and to change."""

from typing import NamedTuple

import numpy as np

from unsure_learn._typing import Floats, Ints


class Knowledge(NamedTuple):
    """What is known of some items, and of the people who would answer."""

    #: Each item's class probabilities, given everything so far.
    proba: Floats
    #: How many people have answered each item.
    answers: Ints
    #: The chance that a person's answer is right. Mistakes are taken to fall evenly on the classes.
    accuracy: float
    #: How many of each item's answers were unsure.
    unsure: Ints

    def _sure(self) -> Floats:
        """The chance that the next answer is sure, given the item's own answers."""
        return 1 - self.unsure / (self.answers + 0.5)

    def _slip(self) -> float:
        return (1 - self.accuracy) / (self.proba.shape[1] - 1)

    def value(self) -> Floats:
        """The expected fall in each item's Gini impurity, 1 − Σ p², over 1 + its answers.

        The division spreads the answers: people who disagree about an item tend to go on doing so,
        and a first answer also teaches the classifier.
        """
        proba, slip = self.proba, self._slip()
        squares = np.square(proba)
        purity = squares.sum(axis=1)
        after = squares * (self.accuracy**2 - slip**2) + slip**2 * purity[:, None]
        after /= slip + (self.accuracy - slip) * proba
        return (
            np.maximum(after.sum(axis=1) - purity, 1e-12) * self._sure() ** 2 / (1 + self.answers)
        )

    def change(self) -> Floats:
        """The chance that one more answer changes each item's label."""
        proba, slip = self.proba, self._slip()
        wins = proba * self.accuracy > proba.max(axis=1, keepdims=True) * slip
        wins[np.arange(len(proba)), proba.argmax(axis=1)] = False
        return np.einsum("ik,ik->i", wins, slip + (self.accuracy - slip) * proba) * self._sure()

    def doubt(self) -> Floats:
        """The chance that each label is wrong, as far as answers can tell; 0 where classes tie."""
        top = np.partition(self.proba, -2, axis=1)
        return (1 - top[:, -1]) * (top[:, -1] > top[:, -2]) * self._sure()

    def take(self, rows: Ints) -> "Knowledge":
        return Knowledge(self.proba[rows], self.answers[rows], self.accuracy, self.unsure[rows])


def changes(batch: list[Knowledge], pool_doubt: float, n_answers: int) -> float:
    """How many labels should change if each item in the parts of a `batch` gets one more answer.

    The other items' labels move with the model. Its error falls as 1/√n, so the batch moves it by
    the share √(size / (`n_answers` + size)) of that error, and so that share of the wrong labels
    is taken to change. `pool_doubt` is the number of wrong labels expected in the whole pool.
    """
    size = sum(len(part.answers) for part in batch)
    elsewhere = max(pool_doubt - sum(part.doubt().sum() for part in batch), 0)
    moved = np.sqrt(size / max(n_answers + size, 1))
    return float(sum(part.change().sum() for part in batch) + moved * elsewhere)


def mean_accuracy(right: float, answers: float, n_classes: int) -> float:
    """People's accuracy. It starts halfway between guessing and perfect, and is never either."""
    chance = 1 / max(n_classes, 2)
    return float(np.clip((right + 1 + chance) / (answers + 2), 1.2 * chance, 0.98))
