"""The terms in which the owner's page and the report say how good the labels are."""

from typing import NamedTuple

#: A label with less confidence is unsettled.
SETTLED = 0.8


class Accuracy(NamedTuple):
    """A classifier's accuracy, its 95% interval, and how many items it was measured on."""

    value: float
    low: float
    high: float
    items: int


def usual_batch(n_items: int) -> int:
    """A round number of further answers that is worth asking about: 1% to 10% of the items."""
    return max(10, 10 ** (len(str(n_items)) - 2))
