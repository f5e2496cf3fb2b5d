"""A recipe as a step of a scikit-learn pipeline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from unsure_learn._typing import Array, Features
from unsure_learn.features.kinds import FeatureOptions
from unsure_learn.features.recipe import Recipe
from unsure_learn.responses.values import is_frame

_MOST_CELLS = 250_000_000


class Featurizer(TransformerMixin, BaseEstimator):
    """Turns a pandas or Polars frame of numbers, categories, texts and gaps into X.

    It does what `unsure-learn fit` does. Its parameters are those of `FeatureOptions`.

    >>> pets = {"weight": [4.0, None, 30.0, 25.0], "fur": ["long", "long", "short", "short"]}
    >>> list(Featurizer().set_output(transform="pandas").fit_transform(pets))
    ['weight', 'weight_missing', 'fur_long', 'fur_short']

    Attributes
    ----------
    recipe_ : the `Recipe`, for `Model.from_estimator`
    n_features_in_, feature_names_in_ : the number of columns that `fit` saw, and their names
    """

    def __init__(
        self,
        text: Sequence[str] = (),
        category: Sequence[str] = (),
        use: Sequence[str] = (),
        ignore: Sequence[str] = (),
        encoder: str | None = None,
        decimal: str | None = None,
    ) -> None:
        self.text, self.category, self.use, self.ignore = text, category, use, ignore
        self.encoder, self.decimal = encoder, decimal

    def fit(self, X: Any, y: Any = None) -> "Featurizer":
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Features:
        return self._output(self._fit(X))

    def transform(self, X: Any) -> Features:
        check_is_fitted(self)
        return self._output(self.recipe_.transform(X, decimal=self.decimal))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A name for each column of X. `input_features` may name the columns of a matrix."""
        check_is_fitted(self)
        if input_features is not None:
            known = list(getattr(self, "feature_names_in_", input_features))
            if list(input_features) != known:
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(known) != self.n_features_in_:
                raise ValueError("input_features should have length equal to n_features_in_")
            if not self.recipe_.parts[0].columns:
                return np.array(known, object)
        return np.array(self.recipe_.feature_names(), object)

    def _fit(self, X: Any) -> Features:
        self.recipe_, features = Recipe.fit(X, FeatureOptions(**self.get_params()))
        names = list(X) if isinstance(X, dict) else list(X.columns) if is_frame(X) else []
        self.n_features_in_ = len(names) or (
            1 if self.recipe_.parts[0].columns else features.shape[1]
        )
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return features

    def _output(self, X: Features) -> Features:
        """Dense, if `set_output` asks for a frame."""
        own = getattr(self, "_sklearn_output_config", {})
        if (
            not sparse.issparse(X)
            or own.get("transform", get_config()["transform_output"]) == "default"
        ):
            return X
        if X.shape[0] * X.shape[1] > _MOST_CELLS:
            raise ValueError(
                f"A frame of {X.shape[0]:,} rows and {X.shape[1]:,} columns is past the limit of "
                f"{_MOST_CELLS:,} cells. Keep X sparse, with set_output(transform='default')."
            )
        return X.toarray()
