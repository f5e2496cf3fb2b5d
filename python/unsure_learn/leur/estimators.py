"""LEUR, LEURNaive and LEURPC."""

from typing import Any

import numpy as np
from scipy import sparse

from unsure_learn._typing import Floats
from unsure_learn.leur.base import UnsureClassifier
from unsure_learn.leur.models import PairFit, PersonalModel
from unsure_learn.leur.search import Requested
from unsure_learn.leur.tasks import Task
from unsure_learn.optimize.problem import Losses, Setting
from unsure_learn.responses import Responses


class LEUR(UnsureClassifier):
    """A linear classifier that takes an unsure answer as a sign that its item is near the boundary.

    It minimises Σ_sure L + γ Σ_unsure H + (α/2)‖w‖² (Eq 5) over all annotators' answers. With more
    than two classes it fits one such model for each pair of classes.

    Parameters
    ----------
    loss : L, the loss of a sure answer: "log" or "hinge"
    unsure_loss : H, the loss of an unsure answer: "squared", "log" or "absolute"
    gamma : the weight of an unsure answer. "auto" chooses 0 unless they lie at the boundary.
    alpha : the penalty, which is scikit-learn's 1/C, or "auto"
    fit_intercept : whether to fit the intercept, which is not penalised
    unsure_label : the value or values of y that mean unsure; by default, the usual spellings
    n_jobs : the most threads. None follows OMP_NUM_THREADS, or else uses the cores available.

    Attributes
    ----------
    classes_ : the sorted classes
    coef_, intercept_ : a row for each pair of classes (0, 1), (0, 2), ..., positive for the second
    gamma_, alpha_ : the values used
    calibration_ : the factor from scores to log-odds, found while tuning; 1 if nothing is tuned

    Examples
    --------
    The unsure answer pulls the boundary from 4.5 towards 7.

    >>> X, y = [[0], [1], [7], [8], [9]], ["small", "small", "unsure", "large", "large"]
    >>> LEUR(gamma=0, alpha=1).fit(X, y).predict([[5]]).tolist()
    ['large']
    >>> LEUR(gamma=3, alpha=1).fit(X, y).predict([[5]]).tolist()
    ['small']
    """


class PersonalClassifier(UnsureClassifier):
    """Keeps a model for each annotator beside the one that predicts."""

    _takes_blocks = False

    def _keep(
        self, model: PersonalModel, setting: Setting, fits: list[PairFit], y: Responses
    ) -> None:
        self.annotators_ = y.annotators
        self._fits, self._shared = fits, model.shares is not None

    def _personal(self, columns: slice) -> Floats:
        # Built on request: with wide sparse X it is far larger than what the fit holds.
        thetas = np.array([fit.theta[columns] * self._shared for fit in self._fits])
        models = np.tile(thetas, (len(self.annotators_), 1, 1))
        for pair, (_, annotators, personal) in enumerate(self._fits):
            own = personal[:, columns]
            models[annotators, pair] += own.toarray() if sparse.issparse(own) else own
        return models

    @property
    def personal_coef_(self) -> Floats:
        """For each of `annotators_`, their own `coef_`."""
        return self._personal(slice(-1))

    @property
    def personal_intercept_(self) -> Floats:
        """For each of `annotators_`, their own `intercept_`."""
        return self._personal(slice(-1, None))[..., 0]


class LEURNaive(PersonalClassifier, LEUR):
    """The mean of one `LEUR` model for each annotator (Eq 7).

    The intercepts are penalised too, so that an annotator who gave one class stays finite.

    Parameters
    ----------
    loss, unsure_loss, gamma, alpha, fit_intercept, unsure_label, n_jobs : as in `LEUR`

    Attributes
    ----------
    classes_, coef_, intercept_, gamma_, alpha_, calibration_ : as in `LEUR`
    annotators_ : those who answered
    personal_coef_, personal_intercept_ : a `coef_` and an `intercept_` for each annotator

    Examples
    --------
    >>> X = [[-2], [-1], [1], [2]]
    >>> y = [["no", "no"], ["no", "unsure"], ["yes", "yes"], ["yes", None]]  # items x annotators
    >>> model = LEURNaive(gamma=1, alpha=1).fit(X, y)
    >>> model.predict([[-3], [3]]).tolist(), model.personal_coef_.shape
    (['no', 'yes'], (2, 1, 1))
    """

    def _model(self, losses: Losses, task: Task, y: Responses) -> PersonalModel:
        return PersonalModel(losses, len(y.annotators), None)


class LEURPC(PersonalClassifier):
    """A personal `LEUR` model θ_j for each annotator, around the θ_0 that predicts (Eq 10, 11).

    It minimises Σ_j [Σ L + γ Σ H + (η_j/2)‖θ_j − θ_0‖²] + (α/2)‖w_0‖².

    Parameters
    ----------
    loss, unsure_loss, gamma, alpha, fit_intercept, unsure_label, n_jobs : as in `LEUR`
    eta : how tightly the personal models are tied to θ_0, as the mean of the η_j; or "auto"
    weighting : "unsure" makes η_j grow as (answers + 2) / (unsure answers + 1); or "uniform"

    Attributes
    ----------
    It has the attributes of `LEURNaive`, and these.

    eta_ : the value used
    annotator_weights_ : η_j for each of `annotators_`

    Examples
    --------
    The second annotator is unsure more often, and so counts for less.

    >>> X = [[-2], [-1], [1], [2]]
    >>> y = [["no", "no"], ["no", "unsure"], ["yes", "unsure"], ["yes", "yes"]]
    >>> LEURPC(gamma=1, alpha=1, eta=2).fit(X, y).annotator_weights_.tolist()
    [3.0, 1.0]
    """

    def __init__(
        self,
        loss: str = "log",
        unsure_loss: str = "log",
        gamma: float | str = "auto",
        alpha: float | str = "auto",
        fit_intercept: bool = True,
        unsure_label: Any = None,
        eta: float | str = "auto",
        weighting: str = "unsure",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(loss, unsure_loss, gamma, alpha, fit_intercept, unsure_label, n_jobs)
        self.eta = eta
        self.weighting = weighting

    def _requested(self) -> Requested:
        return super()._requested()._replace(eta=self._number("eta"))

    def _model(self, losses: Losses, task: Task, y: Responses) -> PersonalModel:
        shares = np.ones(len(y.annotators))
        if self._choice("weighting", ("unsure", "uniform")) == "unsure":
            unsure = (task.code == len(y.classes)) * (1 if task.weight is None else task.weight)
            shares *= np.bincount(task.annotator, task.weight) + 2
            shares /= np.bincount(task.annotator, unsure) + 1
        return PersonalModel(losses, len(shares), shares / shares.mean())

    def _keep(
        self, model: PersonalModel, setting: Setting, fits: list[PairFit], y: Responses
    ) -> None:
        super()._keep(model, setting, fits, y)
        assert model.shares is not None
        self.eta_, self.annotator_weights_ = setting.eta, setting.eta * model.shares
