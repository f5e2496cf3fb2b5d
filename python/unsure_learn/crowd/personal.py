"""The personal-classifier baselines of the LEUR paper, which have no unsure loss."""

from typing import Any

import numpy as np
from sklearn.base import clone

from unsure_learn._typing import Features, Progress
from unsure_learn.leur import LEURPC
from unsure_learn.responses import Responses, as_responses, class_codes


class PC(LEURPC):
    """Kajino et al.'s personal classifiers: `LEURPC` with γ = 0 and uniform weights.

    The parameters are those of `LEURPC`.

    >>> answers = [["a", "a"], ["a", "unsure"], ["b", "b"], ["b", "b"]]
    >>> model = PC(alpha=1, eta=1).fit([[0.0], [1.0], [4.0], [5.0]], answers)
    >>> model.predict([[6.0]]).tolist()
    ['b']
    """

    unsure_loss, gamma, weighting = "log", 0.0, "uniform"

    def __init__(
        self,
        loss: str = "log",
        alpha: float | str = "auto",
        eta: float | str = "auto",
        fit_intercept: bool = True,
        unsure_label: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.alpha = alpha
        self.eta = eta
        self.fit_intercept = fit_intercept
        self.unsure_label = unsure_label
        self.n_jobs = n_jobs


class SSPC(PC):
    """Semi-supervised `PC`, which takes the unsure items as unlabelled.

    The paper gives no formula. This is self-training: each unsure answer becomes the class that the
    shared model predicts, and the model is refitted at the same penalties until those stop
    changing, ten times at most.

    The parameters are those of `LEURPC`.

    >>> answers = [["a", "a"], ["a", "unsure"], ["b", "b"], ["b", "b"]]
    >>> model = SSPC(alpha=1, eta=1).fit([[0.0], [1.0], [4.0], [5.0]], answers)
    >>> model.predict([[6.0]]).tolist()
    ['b']
    """

    def fit(
        self, X: Features, y: Any, sample_weight: Any = None, progress: Progress | None = None
    ) -> "SSPC":
        super().fit(X, y, sample_weight, progress)
        y = as_responses(y, self.unsure_label)
        unsure, code = y.code == len(y.classes), y.code.copy()
        fixed = PC(**clone(self).set_params(alpha=self.alpha_, eta=self.eta_).get_params())
        for _ in range(10 if unsure.any() else 0):
            guesses = class_codes(self.predict(X)[y.row[unsure]], y.classes)
            if np.array_equal(code[unsure], guesses):
                break
            code[unsure] = guesses
            fixed.fit(
                X,
                Responses(y.row, y.annotator, code, y.items, y.annotators, y.classes),
                sample_weight,
            )
            self.coef_, self.intercept_, self._fits = fixed.coef_, fixed.intercept_, fixed._fits
        return self
