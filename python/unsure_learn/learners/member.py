"""The interface of the models that the learner blends."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from unsure_learn._typing import Floats


class Fitted(NamedTuple):
    """Each row's logits from a model that has not seen it, and a call for the model of all rows.

    `error` is the held-out loss by which the member chose its penalty, if it has one.
    """

    held_out: Floats
    model: Callable[[], Any]
    error: float = 0.0


class Member(Protocol):
    """A model of fixed rows and weights, which is fitted again whenever their labels change."""

    def fit(self, targets: Floats, tie: float = 0.0) -> Fitted:
        """`targets` is rows x classes, and `tie` the weight of Davidson's ties."""
