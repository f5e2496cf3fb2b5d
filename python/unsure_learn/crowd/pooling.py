"""How far people differ, in their skill and in the items that they were dealt."""

import numpy as np
from scipy import sparse

from unsure_learn._typing import Floats
from unsure_learn.responses import Responses

#: The answers that the crowd is expected to weigh in a person's record, and the least and most.
USUAL, WEAKEST, STRONGEST = 8.0, 2.0, 50.0
#: What is expected beforehand weighs this many pairs of fully checked answers by one person.
PRIOR_PAIRS = 100.0


def _over_pairs(sure: Responses, values: Floats) -> float:
    """The sum of the values' products over the pairs of answers by one person."""
    sums = np.bincount(sure.annotator, values)
    return float(sums @ sums - values @ values) / 2


def estimate_pooling(sure: Responses, weights: Floats, right: Floats) -> float:
    """How many answers the crowd weighs in a person's record, by a beta-binomial's moments.

    Each answer has a weight, and its chance of being `right` under a model that treats all people
    alike. If they differ, that chance is correlated between one person's answers.
    """
    shares = weights / (weights.sum() + 1e-12)
    usual = np.bincount(sure.code, shares * right) / (np.bincount(sure.code, shares) + 1e-12)
    usual = usual[sure.code]
    deviations = (right - usual) / np.sqrt(shares @ (usual * (1 - usual)) + 1e-9)
    # An answer that nothing settles hardly deviates, and so shows little of its author.
    pairs = _over_pairs(sure, weights) * (shares @ deviations**2) ** 2
    products = _over_pairs(sure, weights * deviations)
    correlation = (products + PRIOR_PAIRS / USUAL) / (pairs + PRIOR_PAIRS)
    return float(1 / np.clip(correlation, 1 / STRONGEST, 1 / WEAKEST))


def estimate_dealing(sure: Responses, weights: Floats, votes: Floats, prior: Floats) -> float:
    """How alike one person's items are in class: 0 if dealt at random, 1 if from a sorted file.

    An item's other `votes` and its `prior` are evidence that its annotator had no part in. This is
    the covariance of an answer with that evidence on their other items, over that on its own item.
    """
    n_people, (n_items, k) = len(sure.annotators), votes.shape
    sizes = (votes @ np.ones(k)).clip(1)
    evidence, own = (votes + prior) / sizes[:, None], 1 / sizes[sure.row]

    def by_person(columns: Floats, values: Floats, width: int) -> sparse.csr_array:
        return sparse.csr_array((values, (sure.annotator, columns)), (n_people, width))

    given = by_person(sure.code, weights, k).toarray()
    seen = by_person(sure.row, weights, n_items) @ evidence
    seen -= by_person(sure.code, weights * own, k).toarray()
    total, support = weights.sum() + 1e-12, evidence[sure.row, sure.code] - own
    chance = given.sum(axis=0) @ seen.sum(axis=0) / total**2
    pairs = 2 * _over_pairs(sure, weights)
    across = np.vdot(given, seen) - weights**2 @ support - chance * pairs
    within = max(weights @ support / total - chance, 0.02)
    return float(np.clip(across / (pairs + PRIOR_PAIRS) / within, 0, 1))
