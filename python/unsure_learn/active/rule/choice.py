"""From the values of single answers to a batch that is varied, and that people can answer."""

from collections.abc import Iterable

import numpy as np

from unsure_learn._typing import Array, Features, Floats, Ints
from unsure_learn.active.rule.shortlist import Shortlist
from unsure_learn.active.space import Space
from unsure_learn.optimize.folds import bounded_sample
from unsure_learn.optimize.matrix import take_rows
from unsure_learn.optimize.multinomial import Multinomial

#: A batch is picked from this many times as many rows, and from this many more drawn at random.
CHOICE, DRAWN = 4, 200
#: A pick takes the share exp(−SHARPNESS · δ²) of another row's value, in a total variance of 1.
#: A search wants more of the same, and a first batch typical rows, so they shun only near copies.
SHARPNESS, COPY_SHARPNESS = 4, 200
#: Rows are compared within rounds of this many picks, so that time grows as the batch does.
ROUND = 250


def choose_batch(
    X: Features | None,
    value: Floats,
    size: int,
    votes: tuple[Ints, Floats],
    rng: np.random.Generator,
    more: Iterable[tuple[Array, Features, Floats]] = (),
    spread: bool = True,
) -> Shortlist:
    """Up to `size` rows of positive `value`, best first.

    `votes` holds the answered rows and their counts of each class and then unsure. `more` yields
    the ids, features and values of further rows, which are numbered on from those of X.
    """
    if X is None:
        return Shortlist.empty().with_best(size, np.arange(len(value))[:, None], value)
    best, n_rows = Shortlist.empty().with_best(CHOICE * size, X, value), len(value)
    for ids, block, block_value in more:
        best = best.with_best(CHOICE * size, block, block_value, n_rows, ids)
        n_rows += len(block_value)
    if not len(best.rows):
        return best
    # If the best rows are all alike, or nobody can answer them, these are the way out.
    drawn, offered = np.zeros(len(value), bool), np.flatnonzero(value)
    drawn[rng.choice(offered, min(DRAWN, len(offered)), replace=False)] = True
    best = best.with_best(CHOICE * size + DRAWN, X, value * drawn)
    spare = np.isin(best.rows, np.flatnonzero(drawn))
    space = Space.of(best.X, np.arange(len(spare)))
    # A high power, since a region that nobody can answer keeps its value and would fill each batch.
    left = best.value * _answerable(X, votes, best.X, space) ** 4 + 1e-300
    sharpness = SHARPNESS if spread else COPY_SHARPNESS
    return best.take(_varied(space, left, np.flatnonzero(spare), size, sharpness))


def _answerable(
    X: Features, votes: tuple[Ints, Floats], rows: Features, space: Space
) -> Floats | float:
    """The chance of a sure answer to each of `rows`, by a logistic regression on those so far."""
    answered, counts = votes
    if not counts[:, -1].any():
        return 1.0
    sample = bounded_sample(counts[:, -1].astype(bool).astype(np.intp), 2000)
    outcomes = np.column_stack([counts[sample, :-1].sum(axis=1), counts[sample, -1]])
    regression = Multinomial(take_rows(X, answered[sample]))
    return regression.fit(outcomes, 0.1 / space.factor**2, tol=1e-3).proba(rows)[:, 0]


def _varied(space: Space, value: Floats, spare: Ints, size: int, sharpness: float) -> Ints:
    """Pick greedily, and let each pick lower the value of the rows that are like it."""
    picks: list[int] = []
    size = min(size, len(value))
    while len(picks) < size:
        rows = np.union1d(np.argsort(-value, kind="stable")[: CHOICE * ROUND], spare)
        rows = rows[value[rows] > 0]
        left, likeness = value[rows], space.kernel(rows, rows)
        for _ in range(min(ROUND, size - len(picks))):
            pick = left.argmax()
            picks.append(rows[pick])
            left = np.where(left > 0, left * (1 - likeness[pick] ** sharpness) + 1e-300, 0)
            left[pick] = 0
        value[rows] = left
    return np.array(picks)
