"""Machines' answers as a prior, which people's answers correct."""

import numpy as np
from scipy import sparse

from unsure_learn._typing import Floats, Ints
from unsure_learn.crowd.annotators import Expectation
from unsure_learn.learners.blend import fit_blend
from unsure_learn.learners.logistic import Logistic
from unsure_learn.optimize.threads import SERIAL
from unsure_learn.responses import Responses

#: The chance that a unanimous vote is right, until people show otherwise.
UNCHECKED = 0.85
#: The vote weighs this many of people's labels against the prior that those labels correct.
VOTE_WEIGHT = 10.0
#: The skill expected of a person beside machines that show no sign of a hard task.
PERSON_SKILL = 0.95


class Machines:
    """Several machines share their mistakes, so they are never taken as independent witnesses.

    `vote` holds each item's logits from their shares of the sure answers, in which a stated
    confidence only breaks ties.
    """

    def __init__(self, y: Responses) -> None:
        self._y = y = y.select(y.code < len(y.classes))
        k, self._machine = len(y.classes), np.unique(y.annotator, return_inverse=True)[1]
        self._counts, self._stated = y.counts()[:, :-1], np.full(len(y.code), np.nan)
        if y.confidence is not None:
            self._stated = y.confidence
        sizes = self._counts.sum(axis=1)
        weights = 1 - np.nan_to_num(1 - self._stated) / (sizes[y.row] + 1)
        votes = np.bincount(y.row * np.intp(k) + y.code, weights / sizes[y.row], len(y) * k)
        self.vote = votes.reshape(-1, k) * np.log((k - 1) * UNCHECKED / (1 - UNCHECKED))
        self.answered = sizes > 0

    def expectation(self) -> Expectation:
        """What the machines' disagreements suggest of people: how hard the task is, and where.

        Independent annotators who agree by κ have the skill √κ. Machines also agree by sharing
        their mistakes, so the skill is taken a little lower.
        """
        pairs = self._counts.T @ self._counts - np.diag(self._counts.sum(axis=0))
        if not (total := pairs.sum()):
            return Expectation(PERSON_SKILL)
        shares = (pairs.sum(axis=1) + 1) / (total + len(pairs))
        kappa = (pairs.trace() / total - shares @ shares) / (1 - shares @ shares)
        likeness = (pairs + 1) / (total * np.outer(shares, shares) + 1)
        return Expectation(min(max(kappa, 0.25) ** 0.75, PERSON_SKILL), likeness)

    def _trust(self, strength: Floats, rows: Ints) -> Floats:
        """For each item, by how many of `rows` have the same vote, and by no smaller a margin.

        People are often given the doubtful items, which say little of the clear ones.
        """
        top = np.partition(strength, -2, axis=1)
        margin, start = top[:, -1] - top[:, -2], self.vote.argmax(axis=1) * (top.max() + 1)
        keys = np.sort((start + margin)[rows])
        count = keys.searchsorted(start + top.max() + 0.5) - keys.searchsorted(
            start + margin - 1e-9
        )
        return (count / (count + VOTE_WEIGHT))[:, None]

    def _design(self, rows: Ints) -> sparse.csr_array:
        """For each machine and class: whether it gave that class, and how confidently."""
        y, k = self._y, len(self._y.classes)
        column, width = self._machine * k + y.code, (self._machine.max(initial=0) + 1) * k
        given = sparse.csr_array((np.ones(len(column)), (y.row, column)), (len(y), width))
        if not (stated := ~np.isnan(self._stated)).any():
            return given
        values, seen = self._stated[stated], self._stated[stated & np.isin(y.row, rows)]
        if len(seen):  # a slope is not followed beyond the items that people checked
            values = values.clip(seen.min(), seen.max())
        values = (values - values.mean()) / (values.std() + 1e-9)
        slopes = sparse.csr_array((values, (y.row[stated], column[stated])), given.shape)
        return sparse.hstack([given, slopes], format="csr")

    def corrected(
        self, scores: list[Floats], rows: Ints, likelihood: Floats, targets: Floats
    ) -> Floats:
        """Each item's logits, given what people said of `rows`, but not of that item itself.

        They blend the vote, a regression from the machines' answers to people's, and any other
        held-out `scores`.
        """
        kept = self.answered[rows]
        rows, likelihood, targets = rows[kept], likelihood[kept], targets[kept]
        if len(rows) < 5:
            return self.vote
        design = self._design(rows)
        fit = Logistic(design[rows], np.ones(len(rows)), SERIAL).fit(targets)
        stacked = fit.model().scores(design)
        stacked[rows] = fit.held_out
        members = np.stack([self.vote, stacked, *scores])
        shares = (targets.sum(axis=0) + 1) / (len(rows) + targets.shape[1])
        blend = fit_blend(
            members[:, rows], likelihood, shares, np.full(len(members), 1 / len(members))
        )
        # Where the machines state more confidence than on any checked item, the vote adds its own.
        by_count, by_confidence = self._trust(self._counts, rows), self._trust(self.vote, rows)
        return by_count * blend(members) + (1 - by_confidence) * self.vote
