"""The annotator models: Dawid and Skene's, and the pooled one behind `CrowdClassifier`."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logsumexp

from unsure_core._em import AnswerTable, Records
from unsure_core._softmax import softmax
from unsure_learn._typing import Floats, Ints
from unsure_learn.crowd.pooling import estimate_dealing, estimate_pooling
from unsure_learn.optimize.folds import SAMPLE_ROWS
from unsure_learn.responses import Responses

#: The expected skill weighs this many answers in the crowd's.
SKILL_WEIGHT = 4.0
#: A guess weighs this many answers in the crowd's counts, and in the tables that are reported.
STRENGTH = 10.0
#: The correlation of mistakes on one item: m answers count as m / (1 + CORRELATION · (m - 1)).
CORRELATION = 0.15
#: A label means something if it makes its class this many times as likely.
TELLING = 1.5
#: Prior odds that a person attends to the items at all.
ATTENTIVE = 20.0
#: All the confusion matrices together hold at most this many values, of 8 bytes.
MAX_CONFUSIONS = 150_000_000


class Expectation(NamedTuple):
    """What is expected of a crowd before any of its answers are checked.

    `skill` is 1 for always right and 0 for guessing. `likeness` says how much more often than by
    chance each two classes are confused.
    """

    skill: float = 0.9
    likeness: Floats | float = 1.0


class Annotators:
    """Dawid and Skene's model (1979): each confusion matrix is estimated by maximum likelihood.

    `gold` holds each row's class, or -1. Unsure answers say nothing of the class.
    """

    def __init__(self, y: Responses, gold: Ints) -> None:
        self.n_classes, self._n_people = len(y.classes), len(y.annotators)
        self.votes = y.counts()[:, :-1]
        self._sure = sure = y.select(y.code < self.n_classes)
        self._answers = AnswerTable(
            sure.row, sure.annotator, sure.code, len(y), self._n_people, self.n_classes
        )
        self._weights = np.ones(len(y))
        self._gold_rows = np.flatnonzero(gold >= 0)
        self._gold = np.eye(self.n_classes)[gold[self._gold_rows]]

    def vote(self, smoothing: float = 1e-12) -> Floats:
        """Each item's shares of the votes, with `smoothing` more votes spread evenly."""
        proba = _shrunk(self.votes, 1 / self.n_classes, smoothing)
        proba[self._gold_rows] = self._gold
        return proba

    def first_guess(self) -> Floats:
        """The probabilities that EM starts from."""
        return self.vote()

    def update(self, proba: Floats) -> None:
        """The M-step, from each item's probabilities of the classes."""
        if self._n_people * self.n_classes**2 > MAX_CONFUSIONS:
            raise ValueError(
                f"{self._n_people:,} annotators and {self.n_classes:,} classes are too many: "
                f"annotators x classes x classes must be at most {MAX_CONFUSIONS:,}. Leave the "
                "least active annotators unnamed, merge classes, or use MajorityVote."
            )
        self._counts = self._answers.counts(proba, self._weights)
        #: The classes' shares, which are every item's prior where there are no features.
        self.shares = _shrunk(np.ones(len(proba)) @ proba, 1 / self.n_classes, 1e-10)

    def likelihood(self) -> Floats:
        """How likely each item's answers and gold label are in each class, up to a factor."""
        likelihood = softmax(self._answers.sums(np.log(self._table())))
        likelihood[self._gold_rows] = self._gold
        return likelihood

    def confusions(self) -> Floats:
        """P(answer | class) among the sure answers: annotators x classes x answers."""
        return self._table().transpose(0, 2, 1)

    def _table(self) -> Floats:
        # The floor keeps every answer possible; labels that a person never gave get far less.
        given = self._counts @ np.ones((self.n_classes, 1)) > 0
        table = np.maximum(self._counts, np.where(given, 1e-10, 1e-30))
        table /= np.einsum("jcs->js", table)[:, None]
        return table


class PooledAnnotators(Annotators):
    """What each person's answers turn out to mean, judged only where other evidence can tell.

    Dawid and Skene estimate P(answer | class), and so read a person's label frequencies as their
    habits, though these depend as much on the items that they were dealt. This model estimates
    the precision P(class | answer), about which an answer with nothing to check it says nothing.
    A person's precision is shrunk towards what their skill suggests, and their skill towards the
    crowd's. No answer vouches for itself: see `Records`.
    """

    def __init__(self, y: Responses, gold: Ints, expected: Expectation) -> None:
        super().__init__(y, gold)
        self._expected = expected
        self._n_answers = np.bincount(y.annotator, minlength=self._n_people)
        #: How often each person gave each label.
        self._given = self._answers.counts(np.ones((len(y), 1)), self._weights)[..., 0]
        self._n_votes = self.votes @ np.ones(self.n_classes)
        #: The items with a gold label or several sure answers.
        self.checked = (self._n_votes > 1) | (gold >= 0)
        self._weights, self._compared = self.checked.astype(np.float64), False
        self._prior: Floats | None = None
        #: The items with neither a sure answer nor a gold label.
        self.blank = (self._n_votes == 0) & (gold < 0)
        #: The classes' shares by the vote, among all items and not only the checked ones.
        self._overall = _shrunk(~self.blank @ self.vote(), 1 / self.n_classes, 1)
        lone = ~self.checked[self._sure.row]
        self._lone = self._sure.row[lone], self._sure.code[lone]

    def check_by(self, prior: Floats) -> None:
        """Let lone answers count in their authors' records as far as a held-out prior has skill.

        That is the share of the variance in the votes which it explains.
        """
        if self._prior is None:  # the first prior is new evidence on how people differ
            self._compared = False
        self._prior, voted = prior, self._n_votes > 0
        rows = np.flatnonzero(voted)[:: 1 + len(voted) // SAMPLE_ROWS]
        prior, votes = prior[rows], self.votes[rows] / self._n_votes[rows, None]
        mean = np.full(len(votes), 1 / max(len(votes), 1))
        prior, votes = prior - mean @ prior, votes - mean @ votes
        skill = max(np.vdot(prior, votes), 0) ** 2
        skill /= np.vdot(prior, prior) * np.vdot(votes, votes) + 1e-12
        self._weights = np.where(self.checked, 1.0, skill)

    def first_guess(self) -> Floats:
        """The vote; with gold, one weighted by gold answers alone, as the majority may be wrong."""
        proba = self.vote(0.01)
        if len(self._gold_rows):
            weights, self._weights = self._weights, np.zeros(len(proba))
            self._weights[self._gold_rows] = 1
            self.update(proba)
            proba, self._weights = self.likelihood() * self.shares, weights
            self._compared = False
        return proba

    def update(self, proba: Floats) -> None:
        super().update(proba)
        k, counts, overall = self.n_classes, self._counts, self._overall
        totals, given = counts.sum(axis=0), np.einsum("jcs->jc", counts)
        self._mix = mix = _shrunk(totals.sum(axis=0), overall, STRENGTH)
        # Skill is the hits above chance, as a share of the room for such hits.
        room = totals.sum(axis=1) @ (1 - overall)
        hits = totals.trace() - totals.sum() + room
        skill = (hits + SKILL_WEIGHT * self._expected.skill) / (room + SKILL_WEIGHT)
        skill = float(np.clip(skill, 0.01, 0.9999))
        right = skill + (1 - skill) * mix
        wrong = mix * self._expected.likeness * (1 - np.eye(k))
        wrong *= ((1 - right) / wrong.sum(axis=1))[:, None]
        self._crowd = _shrunk(totals, np.diag(right) + wrong, STRENGTH * k / 2)
        if not self._compared:
            self._compare_people(mix if self._prior is None else self._prior)
            self._compared = True
        self._records = Records(
            self._answers,
            proba,
            self._weights,
            counts,
            crowd=self._crowd,
            mix=mix,
            skill=skill,
            lead=np.einsum("jkk->j", counts) - given @ self._crowd.diagonal(),
            room=given @ (1 - mix) + (self._pooling + STRENGTH * self._dealing) * (1 - mix @ mix),
            strength=max(self._pooling, STRENGTH),
            dealing=self._dealing,
        )

    def _compare_people(self, prior: Floats) -> None:
        sure, weights = self._sure, self._weights[self._sure.row]
        logs = self.votes @ np.log(self._crowd / self._mix) + np.log(prior + 1e-300)
        self._pooling = estimate_pooling(sure, weights, self._pinned(logs)[sure.row, sure.code])
        self._dealing = estimate_dealing(sure, weights, self.votes, prior)

    def likelihood(self) -> Floats:
        """Each item's classes given its answers alone, over their mean, which becomes `shares`.

        Features with no skill then predict those shares, and change nothing. The result is also
        kept as `latest`.
        """
        proba = self._pinned(self._records.log_posterior())
        # The checked items may be a chosen few, such as the positives. A lone answer gets the
        # benefit of the doubt: the precision on those, or what it would be on items at large.
        # That is only for a label which, from this person, has been seen to mean something.
        rows, said = self._lone
        telling = proba[rows, said] > TELLING * self._mix[said]
        rows, said = rows[telling], said[telling]
        at_large = _shrunk(proba[rows] * (self._overall / self._mix), 0, 0)
        kinder = at_large[np.arange(len(rows)), said] > proba[rows, said]
        proba[rows[kinder]] = at_large[kinder]
        self.shares = _shrunk(~self.blank @ proba, 1 / self.n_classes, 1)
        proba /= self.shares
        proba[self.blank] = 1
        self.latest = proba
        return proba

    def inflation(self) -> Floats:
        """For each item, the factor by which `likelihood` overstates answers that err together."""
        return 1 + CORRELATION * (self._n_votes.clip(1)[:, None] - 1)

    def _pinned(self, logs: Floats) -> Floats:
        proba = softmax(logs)
        proba[self._gold_rows] = self._gold
        return proba

    def judge(self, proba: Floats) -> tuple[Floats, Ints]:
        """For each sure answer, without it: the probability of its label, and the likeliest class.

        `proba` must be a posterior under `latest`.
        """
        return self._records.judge(proba, np.eye(self.n_classes))

    def careless(self, proba: Floats) -> Floats:
        """For each person, the probability that they do not attend to the items.

        It compares how likely the other evidence on their items is if their labels mean what the
        crowd's do, and if they mean nothing.
        """
        sure, n = self._sure, self._n_answers
        ratios = np.log(self._records.judge(proba, self._crowd / self._mix)[0])
        odds = np.log(ATTENTIVE) + np.bincount(
            sure.annotator, ratios * self._weights[sure.row], len(n)
        )
        # Their labels' frequencies count too, as far as their items were checked and not sorted.
        given = (1 - self._dealing) ** 2 * np.einsum("jcs->jc", self._counts)
        odds -= _habit_odds(given)
        # The chance of nothing but unsure, if an attentive person's rate of it is Beta(1, 3).
        odds -= ~self._given.any(axis=1) * np.log((n + 1.0) * (n + 2) * (n + 3) / 6)
        return expit(-odds)

    def _table(self) -> Floats:
        """Bayes' rule turns each guess round, as if its author were dealt items like everyone."""
        table = self._records.guesses()
        table *= self._given.sum(axis=0)[:, None] + 0.1
        table *= (STRENGTH / np.einsum("jcs->js", table))[:, None]
        table += self._counts
        table /= np.einsum("jcs->js", table)[:, None]
        return table

    def confusions_with(self, careless: Floats) -> Floats:
        """`confusions`, allowing for the chance that a person's labels ignore the item."""
        table = self.confusions()
        table *= (1 - careless)[:, None, None]
        table += (careless[:, None] * _shrunk(self._given, 1 / self.n_classes, 0.1))[:, None]
        return table


def _habit_odds(given: Floats) -> Floats:
    """The log of how much likelier each person's counts of the labels are if they are careless.

    The careless give one label, or all alike. Attentive people lean too, so their frequencies
    are drawn from a Dirichlet distribution around the crowd's.
    """
    k = given.shape[1]
    habits = 0.98 * np.vstack([np.eye(k), np.full(k, 1 / k)]) + 0.02 / k
    careless = logsumexp(given @ np.log(habits).T, axis=1, b=np.append(np.full(k, 0.5 / k), 0.5))
    usual = STRENGTH * _shrunk(given.sum(axis=0), 1 / k, 1)
    attentive = (gammaln(given + usual) - gammaln(usual)).sum(axis=1)
    return careless - attentive + gammaln(given.sum(axis=1) + STRENGTH) - gammaln(STRENGTH)


def _shrunk(counts: Floats, expected: Floats | float, strength: float) -> Floats:
    """The shares along the last axis, with `strength` more counts that fall as expected."""
    totals = counts @ np.ones(counts.shape[-1])
    return (counts + strength * expected) / (totals[..., None] + strength)
