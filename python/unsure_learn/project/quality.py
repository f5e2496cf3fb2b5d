"""The terms in which the owner's page and the report say how good the labels are."""

from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from unsure_learn.io import read_table
from unsure_learn.io.output import PathLike

#: A label with less confidence is unsettled.
SETTLED = 0.8
ACCURACY_FILE = "accuracy.csv"


class Accuracy(NamedTuple):
    """A classifier's accuracy, its 95% interval, and how many items it was measured on.

    >>> Accuracy(0.9, 0.78, 0.96, 50).low
    0.78
    """

    value: float
    low: float
    high: float
    items: int


def digest(file: Path) -> str:
    return f"blake2b:{blake2b(file.read_bytes(), digest_size=8).hexdigest()}"


def exported_accuracy(answers: PathLike) -> Accuracy | None:
    """The owner's figure, if `answers` is a project's answers.csv just as it was exported."""
    answers = Path(answers)
    if not (answers.is_file() and (file := answers.with_name(ACCURACY_FILE)).is_file()):
        return None
    if digest(answers).encode() not in file.read_bytes():
        return None
    last = read_table(file).iloc[-1]
    value, low, high, items = last[["accuracy", "low", "high", "items"]].astype(float)
    return Accuracy(value, low, high, int(items))


def usual_batch(n_items: int) -> int:
    """A round number of further answers that is worth asking about: 1% to 10% of the items."""
    return max(10, 10 ** (len(str(n_items)) - 2))
