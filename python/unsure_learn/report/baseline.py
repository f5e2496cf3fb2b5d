"""The usual ways to train on answers: a logistic regression on votes or on a consensus."""

from typing import Any

import numpy as np
from scipy import sparse

from unsure_learn._typing import Features, Floats
from unsure_learn.crowd import DawidSkene, MajorityVote
from unsure_learn.crowd.base import SoftmaxClassifier
from unsure_learn.crowd.inputs import check_inputs, known_rows
from unsure_learn.learners.logistic import Logistic
from unsure_learn.learners.scaler import Scaler
from unsure_learn.optimize.folds import row_groups
from unsure_learn.optimize.matrix import check_features
from unsure_learn.optimize.multinomial import Linear
from unsure_learn.optimize.threads import SERIAL


def tuned_logistic(X: Features, votes: Floats) -> Linear:
    """Fitted to each row's votes for the classes, with its penalty and column scales tuned."""
    _, first, groups = np.unique(row_groups(X), return_index=True, return_inverse=True)
    targets = np.zeros((len(first), votes.shape[1]))
    np.add.at(targets, groups, votes)
    forms = [Scaler(X, first)]
    if not sparse.issparse(X) and forms[0].uneven:
        forms.append(Scaler(X, first, standard=True))
    fits = [(Logistic(form.X, np.ones(len(first)), SERIAL).fit(targets), form) for form in forms]
    fit, form = min(fits, key=lambda pair: pair[0].error)
    return form.unscale(fit.model(), X.shape[1])


class MajorityVoteRegression(SoftmaxClassifier):
    """A consensus, and a tuned logistic regression on its probabilities."""

    aggregator: type[MajorityVote] = MajorityVote

    def __init__(self, unsure_label: Any = None, n_jobs: int | None = None) -> None:
        self.unsure_label, self.n_jobs = unsure_label, n_jobs

    def fit(self, X: Features, y: Any, gold: Any = None) -> "MajorityVoteRegression":
        crowd = self.aggregator(unsure_label=self.unsure_label).fit(None, y, gold)
        X, y, gold = check_inputs(self, X, y, gold)
        votes = np.zeros((len(y), len(y.classes)))
        votes[known_rows(y, gold)] = np.nan_to_num(crowd.consensus_proba_)
        self.classes_, self.consensus_ = crowd.classes_, crowd.consensus_
        self.consensus_proba_ = crowd.consensus_proba_
        self.coef_, self.intercept_ = tuned_logistic(X, votes)
        return self

    def _scores(self, X: Features) -> Floats:
        return Linear(self.coef_, self.intercept_).scores(check_features(X, self, reset=False))


class DawidSkeneRegression(MajorityVoteRegression):
    aggregator = DawidSkene
