"""Which new item Coach asks about: an uncertain one, like many others, that people can label."""

import numpy as np

from unsure_learn._typing import Floats
from unsure_learn.active.evidence import Evidence
from unsure_learn.active.model import Model
from unsure_learn.active.strategies.embedding import embedding_of
from unsure_learn.active.strategies.judgement import FEW
from unsure_learn.active.strategies.sampling import uncertainty
from unsure_learn.optimize.multinomial import Multinomial

#: This many of the most uncertain items are compared with each other.
SHORTLIST = 150
#: The variance of an answer about such an item.
NOISE = 0.5
#: Items lose priority where the chance of a sure answer is below this.
ANSWERABLE = 0.6
#: Where answers are unsure is learnt from at most this many items.
UNSURE_SAMPLE = 5000


def priority(model: Model) -> Floats:
    """Smallest margin first. While labels are few, the head goes by what an answer would tell.

    That is the variance which it would remove from a Gaussian process, over the rest of the head.
    """
    data = model.data
    score = uncertainty(model.proba, "margin") * _answerable(data)
    known = np.union1d(data.gold_rows, data.answers.item)
    if 0 < len(known) <= FEW:
        score[known] = 0
        order = data.shuffled
        head = order[np.argsort(-score[order], kind="stable")[:SHORTLIST]]
        labelled, points = embedding_of(data)[known], embedding_of(data)[head]
        precision = labelled.T @ labelled / NOISE + np.eye(points.shape[1])
        covariance = points @ np.linalg.solve(precision, points.T)
        told = covariance**2 @ score[head] / (NOISE + covariance.diagonal())
        score[head] = 1 + told * score[head]
    return score


def _answerable(data: Evidence) -> Floats | float:
    """1 for most rows, and less where a linear model expects the answer to be unsure."""
    rows, counts = data.votes
    if not counts[:, -1].any():
        return 1.0
    step = 1 + len(rows) // UNSURE_SAMPLE
    rows, counts = rows[::step], counts[::step]
    outcomes = np.column_stack([counts[:, :-1].sum(axis=1), counts[:, -1]])
    fit = Multinomial(data.X[rows]).fit(outcomes, 0.1 / data.space.factor**2, tol=1e-3)
    return np.minimum(fit.proba(data.X)[:, 0] / ANSWERABLE, 1)
