"""The fit and the predictions that LEUR, LEURNaive and LEURPC share."""

from collections.abc import Callable
from copy import copy
from functools import partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from unsure_core._pairs import two_probabilities
from unsure_learn._typing import Array, Features, Floats, Progress
from unsure_learn.leur.models import PairFit, PersonalModel, PooledModel
from unsure_learn.leur.search import Requested
from unsure_learn.leur.tasks import Task, whole_task
from unsure_learn.leur.training import train
from unsure_learn.leur.wrappers import refuse_calibration
from unsure_learn.optimize.matrix import (
    by_blocks,
    check_features,
    check_finite,
    is_blocked,
    linear_scores,
)
from unsure_learn.optimize.pairs import margin_probabilities, pair_margins
from unsure_learn.optimize.problem import Losses, Setting
from unsure_learn.optimize.threads import Workers
from unsure_learn.responses import AnswerScoreMixin, Responses, as_responses

Self = TypeVar("Self", bound="UnsureClassifier")

MAX_CLASSES = 500
_CHOICES = {
    "loss": ("log", "hinge"),
    "unsure_loss": ("squared", "log", "absolute"),
    "fit_intercept": (True, False),
}


class UnsureClassifier(AnswerScoreMixin, ClassifierMixin, BaseEstimator):
    """A linear model for each pair of classes. Subclasses say which model."""

    _takes_blocks = True

    def __init__(
        self,
        loss: str = "log",
        unsure_loss: str = "log",
        gamma: float | str = "auto",
        alpha: float | str = "auto",
        fit_intercept: bool = True,
        unsure_label: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.unsure_loss = unsure_loss
        self.gamma = gamma
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.unsure_label = unsure_label
        self.n_jobs = n_jobs

    def _model(self, losses: Losses, task: Task, y: Responses) -> PooledModel | PersonalModel:
        return PooledModel(losses)

    def _requested(self) -> Requested:
        return Requested(self._number("alpha"), self._number("gamma", zero=True))

    def _keep(self, model: Any, setting: Setting, fits: list[PairFit], y: Responses) -> None:
        """Store what a subclass has beyond the common attributes."""

    def _number(self, name: str, zero: bool = False) -> float | None:
        value = getattr(self, name)
        if isinstance(value, str) and value == "auto":
            return None
        if not (isinstance(value, float | Real) and 0 <= float(value) < np.inf and (value or zero)):
            least = "from 0 up" if zero else "above 0"
            raise ValueError(f"{name} must be 'auto' or a number {least}, not {value!r}.")
        return float(value)

    def _choice(self, name: str, choices: tuple[Any, ...]) -> Any:
        if (value := getattr(self, name)) not in choices:
            raise ValueError(f"{name} must be one of {choices}, not {value!r}.")
        return value

    def fit(
        self: Self, X: Features, y: Any, sample_weight: Any = None, progress: Progress | None = None
    ) -> Self:
        """Fit to the answers, after tuning whatever is "auto".

        Parameters
        ----------
        X : an array, a frame or a sparse matrix; for `LEUR`, also a Dask array
        y : `Responses`, one answer for each row, or a table of rows by annotators
        sample_weight : one weight for each row
        progress : a function that is told the name of each stage, and the share of it that is done
        """
        losses = Losses(*[self._choice(*choice) for choice in _CHOICES.items()])
        requested = self._requested()
        X = check_features(X, self, finite=False, blocked=self._takes_blocks)
        answers = as_responses(y, self.unsure_label)
        refuse_calibration(y, answers)
        task, y = whole_task(X, answers, sample_weight)
        k = len(y.classes)
        if k > MAX_CLASSES:
            raise ValueError(
                f"There are {k:,} classes, and one against one takes at most {MAX_CLASSES}. "
                "Is y a column of ids or measurements?"
            )
        model = self._model(losses, task, y)
        try:
            with Workers(self.n_jobs) as workers:
                tuned, fits = train(model, task, k, requested, workers, progress or _quiet)
        except FloatingPointError:
            check_finite(X)
            raise ValueError("The values of X are too large to fit; scale them down.") from None

        thetas = np.array([fit.theta for fit in fits])
        self.classes_ = y.classes
        self.coef_, self.intercept_ = thetas[:, :-1].copy(), thetas[:, -1].copy()
        (self.alpha_, self.gamma_, _), self.calibration_ = tuned
        self._keep(model, tuned.setting, fits, y)
        return self

    def _apply(self, finish: Callable[[Floats], Array], X: Features) -> Any:
        """`finish` gets a column of scores or, with more than two classes, one for each class."""
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        X = check_features(X, self, reset=False, finite=False, blocked=True)
        if is_blocked(X):
            return by_blocks(partial(copy(self).set_params(n_jobs=1)._apply, finish), X)
        coef, intercept, k = self.coef_, self.intercept_, len(self.classes_)
        with Workers(self.n_jobs) as workers:
            if k == 2:
                return finish(linear_scores(X, coef, intercept, workers)[:, 0])
            coef, intercept = self.calibration_ * coef, self.calibration_ * intercept
            return finish(pair_margins(X, coef, intercept, k, self.loss == "log", workers))

    def decision_function(self, X: Features) -> Floats:
        """With two classes w·x + b. With more, each class's margin over its closest rivals."""
        return self._apply(np.asarray, X)

    def predict(self, X: Features) -> Array:
        """The class with the highest score."""
        return self._apply(
            lambda z: self.classes_.take(
                (z > 0).view(np.int8) if z.ndim == 1 else z.argmax(axis=1)
            ),
            X,
        )

    @available_if(lambda self: self.loss == "log")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Features) -> Floats:
        """The probability of each class in `classes_`, from the scores times `calibration_`."""
        return self._apply(
            lambda z: (
                two_probabilities(z, self.calibration_) if z.ndim == 1 else margin_probabilities(z)
            ),
            X,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _quiet(stage: str, share: float) -> None:
    pass
