"""The worth of an answer to each row, whatever the stage of the project."""

import numpy as np

from unsure_learn._typing import Floats, Ints
from unsure_learn.active.rule.value import Knowledge
from unsure_learn.active.turn import MAX_ANSWERS

#: The width of the random factor on an answered item's value.
LUCK = 0.6
#: Spot checks cover at most this share of the answered items, and this many if all are disputed.
CHECKED_SHARE, CHECKS = 0.2, 300


def priority(knowledge: Knowledge, learnt: bool, rng: np.random.Generator) -> Floats:
    """`Knowledge.value`; or, until something was `learnt`, random numbers that put new rows first.

    Random factors break ties, so that a sorted file is not asked in its own order. They are larger
    for answered items: people are judged on those, and should not be judged on one class alone.
    """
    luck, new = rng.random(len(knowledge.answers)), knowledge.answers == 0
    if not learnt:
        return (1 + luck) * np.where(new, 1, 1e-9 / (1 + knowledge.answers))
    return knowledge.value() * (1 + np.where(new, 1e-6, LUCK) * (luck - 0.5))


def hopeless(votes: tuple[Ints, Floats]) -> Ints:
    """The rows that several people have tried, and nobody could label."""
    rows, counts = votes
    return rows[(counts[:, -1] >= MAX_ANSWERS) & ~counts[:, :-1].any(axis=1)]


def spot_checks(votes: tuple[Ints, Floats], n_people: int, rng: np.random.Generator) -> Ints:
    """Random rows with one answer that should get a second, whatever their own value.

    People are judged on the items that two of them answered. Without a fair sample of those, every
    lone answer is believed. The more they disagree, the larger the sample.
    """
    rows, counts = votes[0], votes[1][:, :-1]
    sure = counts.sum(axis=1)
    checked = int(np.count_nonzero(sure > 1))
    disputed = float(np.sum(counts.max(axis=1) < sure) + 1) / (checked + 4)
    wanted = int(min(CHECKED_SHARE * len(rows), CHECKS * disputed)) - checked
    return rng.permutation(rows[sure == 1])[: max(wanted, 0) * (n_people > 1)]
