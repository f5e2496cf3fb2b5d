"""Answers counted against the consensus: everyone's, or one annotator's."""

from typing import NamedTuple

import numpy as np

from unsure_learn._typing import Array, Ints

#: With more classes, confusions are listed and not tabulated.
MATRIX_CLASSES = 10
MISTAKES = 6


class Confusions(NamedTuple):
    """Answers counted against the consensus."""

    #: The commonest mistakes, as consensus class, class given and count.
    mistakes: list[tuple[int, int, int]]
    #: Consensus classes x answers, with unsure last; None if the classes are many.
    matrix: Ints | None


def count_confusions(agreed: Ints, given: Array, n_classes: int) -> Confusions:
    """From each answer's consensus class, or -1, and its own code."""
    cells, counts = np.unique((agreed * (n_classes + 1) + given)[agreed >= 0], return_counts=True)
    agreed, given = np.divmod(cells, n_classes + 1)
    wrong = np.flatnonzero((given != agreed) & (given < n_classes))
    worst = wrong[(-counts[wrong]).argsort(kind="stable")[:MISTAKES]]
    matrix = None
    if n_classes <= MATRIX_CLASSES:
        matrix = np.zeros((n_classes, n_classes + 1), np.intp)
        matrix[agreed, given] = counts
    return Confusions([(agreed[i], given[i], counts[i]) for i in worst], matrix)
