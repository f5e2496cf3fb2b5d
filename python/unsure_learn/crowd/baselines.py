"""Majority vote, Dawid-Skene and Raykar. As published, they drop the unsure answers."""

from itertools import count
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from unsure_learn._typing import Array, Features, Floats, Ints, Progress
from unsure_learn.crowd.annotators import Annotators
from unsure_learn.crowd.base import SoftmaxClassifier, consensus_table
from unsure_learn.crowd.em import run_em
from unsure_learn.crowd.inputs import check_inputs, known_rows, sure_only, take
from unsure_learn.optimize.matrix import check_features, linear_scores
from unsure_learn.optimize.multinomial import Multinomial
from unsure_learn.optimize.threads import Workers
from unsure_learn.responses import Responses


def _sure_annotators(y: Responses, gold: Ints) -> tuple[Annotators, Array]:
    """The model of the sure answers, and the mask of the rows that it covers."""
    sure = sure_only(y)
    known = known_rows(sure, gold)
    return Annotators(take(sure, known), gold[known]), known


def _stopping(estimator: Any) -> dict[str, Any]:
    return {
        "max_iter": check_scalar(estimator.max_iter, "max_iter", Integral, min_val=1),
        "tol": check_scalar(estimator.tol, "tol", Real, min_val=0),
    }


class MajorityVote(BaseEstimator):
    """Each item's commonest sure answer; a tie is drawn by lot, from the item's id.

    Attributes
    ----------
    classes_, annotators_ : arrays
    consensus_ : frame of item, label and confidence, for the items with an answer or gold label
        An item with only unsure answers has no label.
    consensus_proba_ : the probabilities of the classes, for the rows of `consensus_`

    Examples
    --------
    >>> answers = [["a", "a", "b"], ["b", "b", "b"], ["a", "a", "a"]]
    >>> MajorityVote().fit(answers).consensus_["label"].tolist()
    ['a', 'b', 'a']
    """

    def __init__(self, unsure_label: Any = None) -> None:
        self.unsure_label = unsure_label

    def fit(self, X: Any, y: Any = None, gold: Any = None) -> "MajorityVote":
        """Call as `fit(y)` or `fit(None, y)`: features are ignored."""
        _, y, gold = check_inputs(self, None, X if y is None else y, gold)
        answered = known_rows(y, gold)
        y, gold = take(y, answered), gold[answered]
        annotators, known = _sure_annotators(y, gold)
        self.classes_, self.annotators_ = y.classes, y.annotators
        self.consensus_proba_ = self._aggregate(annotators)
        if not known.all():
            proba = np.full((len(y), len(y.classes)), np.nan)
            proba[known] = self.consensus_proba_
            self.consensus_proba_ = proba
        self.consensus_ = consensus_table(y, self.consensus_proba_)
        return self

    def _aggregate(self, annotators: Annotators) -> Floats:
        return annotators.vote(1e-300)


class DawidSkene(MajorityVote):
    """Dawid and Skene (1979): the true labels and each person's confusions, by EM from the vote.

    It stops when the mean item's posterior moves by less than `tol`.

    Attributes
    ----------
    Those of `MajorityVote`, and
    confusions_ : annotators x true classes x answers
    n_iter_ : rounds of EM

    Examples
    --------
    >>> answers = [["a", "a", "b"], ["b", "b", "b"], ["a", "a", "a"]]
    >>> DawidSkene().fit(answers).confusions_.shape
    (3, 2, 2)
    """

    def __init__(self, max_iter: int = 100, tol: float = 1e-4, unsure_label: Any = None) -> None:
        self.max_iter, self.tol, self.unsure_label = max_iter, tol, unsure_label

    def _aggregate(self, annotators: Annotators) -> Floats:
        proba, self.n_iter_ = run_em(annotators, **_stopping(self))
        self.confusions_ = annotators.confusions()
        return proba


class Raykar(SoftmaxClassifier):
    """Raykar et al. (2010): Dawid-Skene with a logistic regression as each item's prior.

    `alpha` is scikit-learn's 1/C. It stops when the mean item's posterior moves by less than `tol`.

    Attributes
    ----------
    coef_, intercept_ : a row for each class, two classes included
    classes_, annotators_, confusions_, n_iter_ : as in `DawidSkene`
    consensus_ : frame of item, label and confidence, for the items with an answer or gold label

    Examples
    --------
    >>> answers = [["a", "a", "b"], ["b", "b", "b"], ["a", "a", "a"]]
    >>> Raykar().fit([[0.0], [5.0], [1.0]], answers).predict([[6.0]]).tolist()
    ['b']
    """

    def __init__(
        self,
        alpha: float = 1.0,
        max_iter: int = 100,
        tol: float = 1e-4,
        unsure_label: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha, self.max_iter, self.tol = alpha, max_iter, tol
        self.unsure_label, self.n_jobs = unsure_label, n_jobs

    def fit(
        self, X: Features, y: Any, gold: Any = None, progress: Progress | None = None
    ) -> "Raykar":
        """Learn from the sure answers, and from `gold`, which maps items to their true labels."""
        check_scalar(self.alpha, "alpha", Real, min_val=0, include_boundaries="neither")
        if X is None:
            raise ValueError("Raykar needs features. Without them, use DawidSkene.")
        X, y, gold = check_inputs(self, X, y, gold)
        annotators, known = _sure_annotators(y, gold)
        with Workers(self.n_jobs) as workers:
            rows = X if known.all() else X[known]
            regression = Multinomial(rows, workers)

            done = count()

            def learn(targets: Floats, _: Floats) -> Floats:
                if progress:
                    progress("Fitting", next(done) / self.max_iter)
                return regression.fit(targets, self.alpha, tol=1e-5).proba(rows)

            targets, self.n_iter_ = run_em(annotators, learn, **_stopping(self))
            fit = regression.fit(targets, self.alpha)
            proba = fit.proba(X, workers)
        proba[known] = targets
        answered = known_rows(y, gold)
        self.consensus_ = consensus_table(take(y, answered), proba[answered])
        self.classes_, self.annotators_ = y.classes, y.annotators
        self.coef_, self.intercept_ = fit
        self.confusions_ = annotators.confusions()
        if progress:
            progress("Fitting", 1.0)
        return self

    def _scores(self, X: Features) -> Floats:
        check_is_fitted(self, "coef_")
        X = check_features(X, self, reset=False, finite=False)
        with Workers(self.n_jobs) as workers:
            return linear_scores(X, self.coef_, self.intercept_, workers)
