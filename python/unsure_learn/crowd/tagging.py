"""A classifier for a tag, which applies to an item if most people would choose it."""

from typing import Any

import numpy as np
from scipy.special import betainc

from unsure_learn._typing import Features, Progress
from unsure_learn.crowd.classifier import CrowdClassifier
from unsure_learn.crowd.inputs import check_answers, known_rows
from unsure_learn.responses.values import listed


class TagClassifier(CrowdClassifier):
    """`CrowdClassifier` for a yes-or-no question whose truth is the majority's opinion.

    People differ in how readily they choose a tag, and a model of their errors takes the readier
    ones to be right, so that it finds the tag wherever a few chose it. Here an item with three or
    more attentive people's answers takes their majority's label, and the model decides only the
    ties and the items with fewer answers. The parameters and attributes are `CrowdClassifier`'s.

    >>> answers = [["no", "no", "yes"], ["yes", "yes", "yes"], ["no", "no", "no"]]
    >>> TagClassifier().fit(None, answers).labels_["confidence"].round(2).tolist()
    [0.71, 0.97, 0.97]
    """

    def fit(
        self, X: Features | None, y: Any, gold: Any = None, progress: Progress | None = None
    ) -> "TagClassifier":
        y, codes = check_answers(self, y, gold, None)
        if len(y.classes) != 2:
            raise ValueError(f"A tag has two classes, but the answers have {listed(y.classes)}.")
        plain = CrowdClassifier(self.unsure_label, machines=self.machines, n_jobs=self.n_jobs)
        people = plain.fit(None, y, gold).annotator_report_
        attentive = people["annotator"][~(people["careless"] > 0.5)]
        no, yes = y.select(y.given_by(attentive)).counts()[:, :2].T
        voted = (no + yes >= 3) & (no != yes) & (codes < 0)
        codes = np.where(voted, yes > no, codes)
        super().fit(X, y, np.append(y.classes.astype(object), np.array([None]))[codes], progress)

        # The chance that most of all such people would say yes, under Jeffreys' prior.
        chance = betainc(no[voted] + 0.5, yes[voted] + 0.5, 0.5)
        self.labels_proba_[voted] = np.column_stack([1 - chance, chance])
        self.labels_["confidence"] = self.labels_proba_.max(axis=1)
        known = known_rows(y, codes)
        self.consensus_proba_ = self.labels_proba_[known]
        self.consensus_["confidence"] = self.consensus_proba_.max(axis=1)
        return self
