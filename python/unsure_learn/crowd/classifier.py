"""CrowdClassifier: the estimator to take when in doubt."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from unsure_learn._typing import Features, Floats, Progress
from unsure_learn.crowd.base import SoftmaxClassifier, consensus_table
from unsure_learn.crowd.inference import infer
from unsure_learn.crowd.inputs import check_answers
from unsure_learn.crowd.machine_report import machine_table
from unsure_learn.crowd.tables import people_tables
from unsure_learn.learners import ItemFeatures, Settings
from unsure_learn.learners.estimator import check_estimator
from unsure_learn.optimize.matrix import check_features, check_sparse, is_blocked
from unsure_learn.optimize.threads import Workers


class CrowdClassifier(SoftmaxClassifier):
    """A classifier, a label for each item and a report on the annotators, with nothing to tune.

    EM alternates between a model of each annotator and a blend of classifiers. An answer is
    overruled only on evidence: other answers, gold, its author's record, or features whose held-out
    predictions have shown skill. Unsure answers mark items as lying between two classes, as far as
    the data bear that out.

    Parameters
    ----------
    unsure_label : the label or labels that mean unsure; by default UNSURE and its plain spellings
    estimator : any scikit-learn classifier with predict_proba, to join the blend
        X may then be anything that it takes, such as texts.
    machines : the names of the annotators in y that are language models or other programs
        Their answers are a prior, which people's answers correct.
    kernel : False keeps the built-in classifiers linear
    n_jobs : threads; None follows OMP_NUM_THREADS, else uses the cores available

    Attributes
    ----------
    classes_, annotators_ : arrays; the annotators are the people, without the machines
    labels_ : frame with a row for every row of X: item, label, confidence and answers
        `answers` counts people's answers. `labels_proba_` has the probability of every class.
    consensus_, consensus_proba_ : the same, for the items with an answer or a gold label
    annotator_report_ : frame, worst first, indexed by the place in `annotators_`
        annotator, answers, unsure_rate, accuracy, accuracy_low, accuracy_high, skill and careless
    confusions_ : annotators x true classes x answers, with unsure as the last answer
    label_issues_ : frame of every person's sure answer, most doubtful first
        item, annotator, label, suggested and score
    machine_report_ : frame of machine, label, answers, checked, accuracy, low and high
        Each machine has a row for all its answers, whose label is None, and one for each class.
    checked_ : False if only machines have answered, so that the labels are just their vote
    predictor_ : the built-in classifier, as plain arrays; None without features
    estimator_ : a copy of `estimator`, trained on the inferred soft labels; else None

    Examples
    --------
    >>> X = [[0.0], [0.2], [0.9], [1.1], [1.0]]
    >>> answers = [["no", "no"], ["no", "unsure"], ["yes", "yes"], ["yes", "yes"], [None, None]]
    >>> CrowdClassifier().fit(X, answers).labels_["label"].tolist()
    ['no', 'no', 'yes', 'yes', 'yes']
    """

    def __init__(
        self,
        unsure_label: Any = None,
        *,
        estimator: Any = None,
        machines: Any = (),
        kernel: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.unsure_label, self.estimator, self.machines = unsure_label, estimator, machines
        self.kernel, self.n_jobs = kernel, n_jobs

    def fit(
        self, X: Features | None, y: Any, gold: Any = None, progress: Progress | None = None
    ) -> "CrowdClassifier":
        """Learn from the answers `y`. With X None, give only the labels and the reports.

        X may be a memory map or a Dask array, of which only the answered rows and a sample are
        loaded. `gold` maps item ids to their true labels, or holds a label or None for each row.
        """
        if self.kernel not in (True, False):
            raise ValueError(f"kernel must be True or False, not {self.kernel!r}.")
        check_estimator(self.estimator)
        if X is None and self.estimator is not None:
            raise ValueError("`estimator=` needs features, but X is None.")
        progress = progress or (lambda stage, share: None)
        features = None if X is None else ItemFeatures(self._numbers(X), X)
        y, gold = check_answers(self, y, gold, features.n_rows if features else None)
        by_machine = y.given_by(() if self.machines is None else self.machines)
        progress("Fitting", 0.0)
        with Workers(self.n_jobs) as workers:
            settings = Settings(self.kernel, self.estimator, workers)
            found = infer(features, y, gold, by_machine, settings, progress)
            self.labels_proba_ = found.proba_of_all(len(y), features, workers)

        self.classes_, self._classifier = y.classes, found.classifier
        self.predictor_ = found.classifier.predictor if found.classifier else None
        self.estimator_ = found.classifier.estimator if found.classifier else None
        self.labels_ = consensus_table(y, self.labels_proba_)
        self.consensus_ = self.labels_.iloc[found.rows].reset_index(drop=True)
        self.consensus_proba_ = found.proba
        self.labels_["answers"] = np.bincount(y.row[~by_machine], minlength=len(y))
        self.checked_ = found.people is not None
        self.annotators_, self.confusions_, self.annotator_report_, self.label_issues_ = (
            people_tables(found.people, y.select(~by_machine))
        )
        self.machine_report_ = machine_table(y.select(by_machine), found)
        progress("Fitting", 1.0)
        return self

    def _numbers(self, X: Any) -> Features | None:
        """X as the built-in classifiers read it, or None if only the user's estimator can."""
        if self.estimator is None or is_blocked(X):
            return check_features(X, self, finite=False, blocked=True)
        try:
            return check_features(X, self)
        except (TypeError, ValueError):
            if sparse.issparse(X):
                check_sparse(X)
            return None

    def _scores(self, X: Features) -> Floats:
        check_is_fitted(self, "labels_")
        if self._classifier is None:
            raise ValueError("This model was fitted without features, so it cannot predict.")
        numbers = None
        if self._classifier.predictor.coef.size:
            numbers = check_features(X, self, reset=False, finite=False, blocked=True)
        with Workers(self.n_jobs) as workers:
            return self._classifier.scores(numbers, X, workers)
