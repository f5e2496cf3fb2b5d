"""Simulated labellers, who answer one question at a time and may learn from gold feedback."""

from collections.abc import Hashable
from typing import Any, Protocol

import numpy as np
from scipy.linalg import orth
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_X_y

from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.responses import UNSURE, Responses


class Labeller(Protocol):
    """What `run` needs of a labeller. An item is a row of X.

    >>> labeller: Labeller = RecordedLabeller({0: "a"})
    >>> labeller.learn(1, "b")
    """

    def answer(self, item: int) -> Hashable:
        """A class, or UNSURE."""

    def learn(self, item: int, label: Hashable) -> None:
        """Be shown the right label of a gold item."""


class LearningLabeller:
    """Names the class whose prototype is nearest to a noisy view of the item.

    The prototypes start in the wrong places, so the labeller confuses some classes again and
    again, and each gold item moves its class's prototype towards it. Nothing here follows a
    strategy's model of people.

    Parameters
    ----------
    X, y : the features and the true labels.
    accuracy : the share of right guesses before any teaching. It is lower if even the right
        prototypes cannot reach it.
    rate : the part of the way to a gold item that its class's prototype moves.
    noise : the noise in each look at an item, in units of the spread within a class.
    unsure : the share of UNSURE answers before any teaching, given where the two nearest
        prototypes are most nearly level.

    Examples
    --------
    >>> X, y = [[0.0], [0.1], [0.9], [1.0]], ["a", "a", "b", "b"]
    >>> LearningLabeller(np.array(X), y, accuracy=1, noise=0).answer(3) == "b"
    True
    """

    def __init__(
        self,
        X: Features,
        y: Any,
        *,
        accuracy: float = 0.7,
        rate: float = 0.15,
        noise: float = 0.5,
        unsure: float = 0.0,
        random_state: Any = None,
    ) -> None:
        for name, share in {"accuracy": accuracy, "rate": rate, "unsure": unsure}.items():
            if not 0 <= share <= 1:
                raise ValueError(f"{name} must be between 0 and 1, not {share!r}.")
        X, y = check_X_y(X, y, accept_sparse="csr", dtype=np.float64)
        classes, truth = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("A labeller needs at least two classes in y.")
        self.classes = classes.tolist()
        self.rate = rate
        self._rng = np.random.default_rng(random_state)
        self._view, means = _telling_view(X, truth)
        self._noise = noise * (self._view - means[truth]).std()

        looks = self._look(self._view)
        drift = self._rng.standard_normal((len(means), len(means))) @ means / len(means) ** 0.5
        low, high = 0.0, 16.0
        for _ in range(16):
            size = (low + high) / 2
            self._prototypes = means + size * drift
            right = self._nearness(looks).argmax(axis=1) == truth
            low, high = (size, high) if right.mean() > accuracy else (low, size)
        self._least_lead = np.quantile(_lead(self._nearness(looks)), unsure) if unsure else 0.0

    def answer(self, item: int) -> Hashable:
        nearness = self._nearness(self._look(self._view[item]))
        return UNSURE if _lead(nearness) < self._least_lead else self.classes[nearness.argmax()]

    def learn(self, item: int, label: Hashable) -> None:
        prototype = self._prototypes[self.classes.index(label)]
        prototype += self.rate * (self._view[item] - prototype)

    def _look(self, view: Floats) -> Floats:
        return view + self._noise * self._rng.standard_normal(view.shape)

    def _nearness(self, looks: Floats) -> Floats:
        return looks @ self._prototypes.T - 0.5 * (self._prototypes**2).sum(axis=1)


class StaticLabeller(LearningLabeller):
    """A `LearningLabeller` on whom teaching has no effect.

    It takes the same arguments, but for `rate`.

    >>> X, y = [[0.0], [0.1], [0.9], [1.0]], ["a", "a", "b", "b"]
    >>> StaticLabeller(np.array(X), y, accuracy=1, noise=0).answer(0) == "a"
    True
    """

    def __init__(self, X: Features, y: Any, **settings: Any) -> None:
        super().__init__(X, y, rate=0.0, **settings)


class RandomLabeller:
    """Picks any of `classes` with equal chance.

    >>> RandomLabeller(["a", "b"], random_state=0).answer(7)
    'b'
    """

    def __init__(self, classes: Any, *, random_state: Any = None) -> None:
        self.classes = list(classes)
        self._rng = np.random.default_rng(random_state)

    def answer(self, item: int) -> Hashable:
        return self.classes[self._rng.integers(len(self.classes))]

    def learn(self, item: int, label: Hashable) -> None:
        pass


class RecordedLabeller:
    """Gives `answers[item]` each time, and UNSURE where that is missing.

    >>> RecordedLabeller({0: "a"}).answer(0)
    'a'
    """

    def __init__(self, answers: dict[int, Hashable]) -> None:
        self.answers = answers

    def answer(self, item: int) -> Hashable:
        return self.answers.get(item, UNSURE)

    def learn(self, item: int, label: Hashable) -> None:
        pass


def replay(y: Responses, n_labellers: int = 3, *, random_state: Any = None) -> list[Labeller]:
    """Labellers who give the answers recorded in `y`.

    A strategy may ask anyone about any item, but each real person saw only some. So an item's
    answers are shuffled and dealt out, one to each labeller, and round again if they run out.

    >>> team = replay(Responses.from_array([["a", "b"]]), n_labellers=2)
    >>> sorted(labeller.answer(0) for labeller in team)
    ['a', 'b']
    """
    rng = np.random.default_rng(random_state)
    order = np.lexsort((rng.random(len(y.row)), y.row))
    rows, first, count = np.unique(y.row, return_index=True, return_counts=True)
    labels = [*np.asarray(y.classes).tolist(), UNSURE]
    hands = (y.code[order[first + seat % count]] for seat in range(n_labellers))
    return [
        RecordedLabeller({row: labels[code] for row, code in zip(rows.tolist(), hand, strict=True)})
        for hand in hands
    ]


def _telling_view(X: Features, truth: Ints) -> tuple[Floats, Floats]:
    """The items and the class means, along the directions in which those means differ."""
    X = StandardScaler(with_mean=False).fit_transform(X)
    members = np.eye(truth.max() + 1)[truth]
    means = (X.T @ (members / members.sum(axis=0))).T
    centre = means.mean(axis=0)
    basis = orth((means - centre).T, rcond=1e-9)
    return X @ basis - centre @ basis, (means - centre) @ basis


def _lead(nearness: Floats) -> Floats:
    top = np.partition(nearness, -2, axis=-1)
    return top[..., -1] - top[..., -2]
