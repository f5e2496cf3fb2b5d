"""The figures about one fit, which the advice and the page rest on."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from unsure_learn._typing import Array, Features, Ints, Progress
from unsure_learn.active import expected_changes
from unsure_learn.crowd import SSPC, CrowdClassifier, NearToFar, fleiss_kappa, near_to_far
from unsure_learn.crowd.inputs import check_answers, known_rows, take
from unsure_learn.crowd.verdicts import CARELESS, judge_annotators
from unsure_learn.features.items import as_items
from unsure_learn.project.quality import SETTLED, Accuracy, usual_batch
from unsure_learn.report.comparison import Comparison, compare, take_rows
from unsure_learn.report.confusions import Confusions, count_confusions
from unsure_learn.responses import Responses, class_codes


def _without(y: Responses, answers: Array) -> Responses:
    """Without some annotators' answers, and without those annotators. Rows and classes stay."""
    if not answers.any():
        return y
    y = y.select(~answers)
    people = y.compact()
    return Responses(y.row, people.annotator, y.code, y.items, people.annotators, y.classes)


def pair_agreement(y: Responses) -> float:
    """The share of an item's other sure answers that agree with one of them."""
    votes = y.counts()[:, :-1]
    sizes, alike = votes.sum(axis=1), np.einsum("ik,ik->i", votes, votes)
    sizes, alike = sizes[sizes > 1], alike[sizes > 1]
    return float(((alike - sizes) / (sizes - 1)).sum() / sizes.sum()) if len(sizes) else np.nan


class Findings:
    """The arguments and attributes are described in `Report`."""

    def __init__(
        self,
        estimator: Any,
        X: Features | None,
        y: Any,
        gold: Any = None,
        *,
        items: Any = None,
        accuracy: Accuracy | None = None,
        progress: Progress | None = None,
    ) -> None:
        while hasattr(estimator, "steps") or hasattr(estimator, "best_estimator_"):
            if len(getattr(estimator, "steps", ())) > 1:
                X = estimator[:-1].transform(X)
            estimator = estimator[-1] if hasattr(estimator, "steps") else estimator.best_estimator_
        if not hasattr(estimator, "unsure_label"):
            raise ValueError(f"A report needs an estimator of unsure_learn, not {estimator!r}.")
        check_is_fitted(estimator)
        self.estimator, self._progress = estimator, progress or (lambda stage, share: None)
        self.has_classifier = (
            hasattr(estimator, "predict") and getattr(estimator, "predictor_", True) is not None
        )
        if self.has_classifier and X is None:
            raise ValueError("The estimator was fitted with features, so the report needs X.")

        self.crowd, self._pool = estimator, X if self.has_classifier else None
        if not isinstance(estimator, CrowdClassifier):
            self.crowd = CrowdClassifier(estimator.unsure_label).fit(None, y, gold, progress)
        if self._pool is not None and not hasattr(X, "shape"):
            self._pool = np.asarray(X, None if self.crowd.estimator is None else object)
        n_rows = None if self._pool is None else self._pool.shape[0]
        whole, codes = check_answers(self.crowd, y, gold, n_rows)
        self._items = None if items is None else as_items(items)
        if self._items is not None and len(self._items) != len(whole):
            raise ValueError(f"items has {len(self._items):,} rows, but y has {len(whole):,}.")
        self.accuracy = accuracy if self.has_classifier else None
        self._known = known = known_rows(whole, codes)
        if self.crowd.machines:  # an item that only a machine was unsure of has no consensus
            known &= pd.Index(whole.items).isin(self.crowd.consensus_["item"])
        self.all_answers, self._gold = take(whole, known), codes[known]
        self._by_machine = self.all_answers.given_by(self.crowd.machines or ())
        self.y = _without(self.all_answers, self._by_machine)
        self.consensus = self._consensus(self._pool, np.flatnonzero(known))
        self.n_unsure = int(np.count_nonzero(self.y.code == len(self.y.classes)))
        self.uses_unsure = (
            isinstance(estimator, CrowdClassifier | SSPC) or getattr(estimator, "gamma_", 0) > 0
        )

    def _consensus(self, X: Any, rows: Ints) -> pd.DataFrame:
        """An item with only unsure answers takes the classifier's label, if it has a confidence."""
        table = getattr(self.estimator, "consensus_", self.crowd.consensus_).copy()
        if not (
            np.array_equal(table["item"], self.y.items)
            and np.array_equal(self.crowd.classes_, self.y.classes)
            and self.crowd.annotator_report_["answers"].sum() == len(self.y.code)
        ):
            raise ValueError("y and gold must be those that the estimator was fitted to.")
        blank = table["label"].isna().to_numpy()
        if blank.any() and X is not None and hasattr(self.estimator, "predict_proba"):
            proba = self.estimator.predict_proba(take_rows(X, rows[blank]))
            table.loc[blank, "label"] = self.estimator.classes_[proba.argmax(axis=1)]
            table.loc[blank, "confidence"] = proba.max(axis=1)
        return table

    @cached_property
    def comparison(self) -> Comparison | None:
        if self._pool is None:
            return None
        y, X = self.all_answers, self._pool
        if not self._known.all():
            X = take_rows(X, np.flatnonzero(self._known))
        gold = self._gold if has_fit_parameter(self.estimator, "gold") else np.full(len(y), -1)
        ablate = self.uses_unsure and self.n_unsure > 0
        return compare(self.estimator, X, y, gold, self.y, self.trusted, ablate, self._progress)

    @cached_property
    def asked_hard_items(self) -> bool:
        """Whether the classifier is plainly less sure of the answered items than of the others."""
        if self._pool is None or self._known.all() or not hasattr(self.estimator, "predict_proba"):
            return False
        sides = (np.flatnonzero(side) for side in (self._known, ~self._known))
        samples = (take_rows(self._pool, rows[:: 1 + len(rows) // 2000]) for rows in sides)
        asked, rest = (self.estimator.predict_proba(X).max(axis=1) for X in samples)
        test = mannwhitneyu(rest, asked, alternative="greater")
        return bool(test.pvalue < 0.001 and test.statistic > 0.6 * len(rest) * len(asked))

    @property
    def next_answers(self) -> int:
        """The size of the batch that `expected_changes` is about."""
        return usual_batch(len(self._known))

    @cached_property
    def expected_changes(self) -> float:
        return expected_changes(self.crowd, self.next_answers)

    @property
    def n_blank(self) -> int:
        """How many items have no label, as they have only unsure answers."""
        return int(self.consensus["confidence"].isna().sum())

    @cached_property
    def near_to_far(self) -> NearToFar:
        if self.comparison:
            return self.comparison.near_to_far
        return near_to_far(self.y if self.n_unsure else self.all_answers[:1])

    @cached_property
    def kappa(self) -> float:
        return fleiss_kappa(self.y) if len(self.y.code) else np.nan

    @cached_property
    def pair_agreement(self) -> float:
        return pair_agreement(self.y)

    @cached_property
    def trusted(self) -> Responses:
        """People's answers, without those of the careless."""
        return self.y.select(~np.isin(self.y.annotator, self.careless))

    @cached_property
    def unsettled(self) -> Ints:
        """The rows of `consensus` whose label is in doubt, the least confident first."""
        confidence = self.consensus["confidence"].to_numpy()
        rows = np.flatnonzero(confidence < SETTLED)
        return rows[confidence[rows].argsort(kind="stable")]

    @cached_property
    def issues(self) -> pd.DataFrame:
        table = self.crowd.label_issues_
        doubted = table["suggested"] != table["label"]
        if self.crowd.predictor_ is None:
            # That another class is commoner is no evidence against an item's only answer.
            items = table["item"]
            doubted &= items.duplicated(keep=False) | items.isin(self.y.items[self._gold >= 0])
        return table[doubted]

    @cached_property
    def _agreed(self) -> Ints:
        codes, labels = pd.factorize(self.consensus["label"])
        return np.append(class_codes(np.asarray(labels), self.y.classes), [-1])[codes].astype(
            np.intp
        )

    @cached_property
    def class_sizes(self) -> Ints:
        """How many items have each class as their consensus."""
        return np.bincount(self._agreed + 1, minlength=len(self.y.classes) + 1)[1:]

    @cached_property
    def confusions(self) -> Confusions:
        """Everyone's answers against the consensus."""
        return count_confusions(self._agreed[self.y.row], self.y.code, len(self.y.classes))

    @cached_property
    def annotators(self) -> pd.DataFrame:
        return judge_annotators(self.crowd)

    @cached_property
    def careless(self) -> Ints:
        """The careless annotators' places in `y.annotators`."""
        return self.annotators.index[self.annotators["verdict"] == CARELESS].to_numpy()
