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
#: The vote weighs this many of people's labels, for each class, against the corrected prior.
VOTE_WEIGHT = 10.0
VOTE_SHARE = 1.0
CONF = 1.0
SK = 1.0
COOL = 1
ONE = 0.95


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

        The skill is that at which independent annotators would agree as often as the machines do.
        """
        pairs = self._counts.T @ self._counts - np.diag(self._counts.sum(axis=0))
        if not (total := pairs.sum()):
            return Expectation(ONE)
        shares = (pairs.sum(axis=1) + 1) / (total + len(pairs))
        kappa = (pairs.trace() / total - shares @ shares) / (1 - shares @ shares)
        likeness = (pairs + 1) / (total * np.outer(shares, shares) + 1)
        return Expectation(min(max(kappa, 0.25) ** (SK / 2), Expectation().skill), likeness)

    def _support(self, rows: Ints) -> Ints:
        """For each item, how many of `rows` have the same vote, and by no smaller a margin.

        People are often given the doubtful items, which say little of the clear ones.
        """
        top = np.partition(self.vote, -2, axis=1)
        margin, start = top[:, -1] - top[:, -2], self.vote.argmax(axis=1) * (top.max() + 1)
        keys = np.sort((start + margin)[rows])
        return keys.searchsorted(start + top.max() + 0.5) - keys.searchsorted(start + margin - 1e-9)

    def _design(self) -> sparse.csr_array:
        """For each machine and class: whether it gave that class, and how confidently."""
        y, k = self._y, len(self._y.classes)
        column, width = self._machine * k + y.code, (self._machine.max(initial=0) + 1) * k
        given = sparse.csr_array((np.ones(len(column)), (y.row, column)), (len(y), width))
        if not (stated := ~np.isnan(self._stated)).any():
            return given
        values = self._stated[stated]
        values = CONF * (values - values.mean()) / (values.std() + 1e-9)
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
        design = self._design()
        fit = Logistic(design[rows], np.ones(len(rows)), SERIAL).fit(targets)
        stacked = fit.model().scores(design)
        stacked[rows] = fit.held_out
        members = np.stack([self.vote, stacked, *scores])
        usual = np.r_[VOTE_SHARE, np.ones(len(members) - 1)]
        shares = (targets.sum(axis=0) + 1) / (len(rows) + targets.shape[1])
        blend = fit_blend(members[:, rows], likelihood, shares, usual / usual.sum())
        support = self._support(rows)[:, None]
        trust = support / (support + VOTE_WEIGHT)
        return trust * COOL * blend(members) + (1 - trust) * self.vote
