"""The one rule for what to ask next: what another answer is expected to tell about an item."""

import numpy as np

from unsure_learn._typing import Floats, Ints


def answer_value(proba: Floats, answers: Ints) -> Floats:
    """The worth of one more answer to items with these class probabilities and answer counts."""
    top = np.partition(proba, -2, axis=1)
    return (1 - top[:, -1] + top[:, -2]) * 0.9**answers


def change_chance(proba: Floats, accuracy: float) -> Floats:
    """The chance that one more answer, right with this probability, changes each item's label."""
    slip = (1 - accuracy) / (proba.shape[1] - 1)
    wins = proba * accuracy > proba.max(axis=1, keepdims=True) * slip
    wins[np.arange(len(proba)), proba.argmax(axis=1)] = False
    return np.einsum("ik,ik->i", wins, slip + (accuracy - slip) * proba)
