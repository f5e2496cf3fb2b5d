"""A fitted classifier with its recipe, stored as plain arrays."""

import json
from collections.abc import Mapping
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unsure_core._softmax import softmax
from unsure_learn import __version__
from unsure_learn._typing import Array, Features, Floats, Progress
from unsure_learn.features import Recipe
from unsure_learn.features.items import open_npz
from unsure_learn.io.output import PathLike, atomic_write
from unsure_learn.io.tables import about
from unsure_learn.optimize.matrix import linear_scores
from unsure_learn.optimize.pairs import margin_probabilities, pair_margins
from unsure_learn.optimize.predictor import Predictor
from unsure_learn.optimize.threads import Workers
from unsure_learn.responses import UNSURE

FORMAT, VERSION = "unsure-learn model", 1


class Model:
    """What `unsure-learn fit` writes and `predict` reads. It takes raw items.

    Parameters
    ----------
    classes : the labels, in the order of the probabilities
    link : "softmax" if `coef` has a row for each class; "pairs" if one for each pair of classes
    weights : `coef` and `intercept`, and the other arrays of a `Predictor` if it has a kernel
    recipe : by default, for a matrix as it is

    Examples
    --------
    >>> from unsure_learn import LEUR
    >>> fitted = LEUR(alpha=1).fit([[0], [1], [4], [5]], ["a", "a", "b", "b"])
    >>> Model.from_estimator(fitted).save("model.npz")
    >>> Model.load("model.npz").predict([[0], [5]]).tolist()
    ['a', 'b']
    """

    #: As in the estimators: None follows OMP_NUM_THREADS, or else uses the cores available.
    n_jobs: int | None = None

    def __init__(
        self, classes: Any, link: str, weights: dict[str, Floats], recipe: Recipe | None = None
    ) -> None:
        self.classes, self.link = np.asarray(classes), link
        self.recipe = recipe or Recipe.identity(weights["coef"].shape[1])
        k, d, m = len(self.classes), self.recipe.n_features, len(weights.get("landmarks", ()))
        rows = {"softmax": k, "pairs": comb(k, 2)}[link]
        shapes: dict[str, tuple[int, ...]] = {"coef": (rows, d), "intercept": (rows,)}
        if (bends := len(weights.get("bends", ()))) or m:
            shapes |= {"landmarks": (m, d), "scale": (d,), "dual": (k, m), "bends": (bends, d)}
        self.weights = {name: np.asarray(weights[name], np.float64) for name in shapes}
        for name, array in self.weights.items():
            if array.shape != shapes[name] or not np.isfinite(array).all():
                raise ValueError(f"{name} must be finite and of shape {shapes[name]}")

    @classmethod
    def from_estimator(cls, estimator: Any, recipe: Recipe | None = None) -> "Model":
        """From one of this package's classifiers, fitted on the X that `recipe` gave."""
        from unsure_learn.crowd.base import SoftmaxClassifier

        if not hasattr(estimator, "predict_proba"):
            raise ValueError("A model file gives probabilities, so it needs loss='log'.")
        if getattr(estimator, "estimator", None) is not None:
            raise ValueError(
                "A model file holds plain arrays, and so cannot hold your own estimator. Store "
                "`estimator_` as you store any scikit-learn model."
            )
        if getattr(estimator, "predictor_", None) is not None:
            weights = estimator.predictor_._asdict()
        elif hasattr(estimator, "coef_"):
            factor = getattr(estimator, "calibration_", 1.0)
            weights = {"coef": factor * estimator.coef_, "intercept": factor * estimator.intercept_}
        else:
            raise ValueError("The estimator has not been fitted with features.")
        link = "softmax" if isinstance(estimator, SoftmaxClassifier) else "pairs"
        return cls(estimator.classes_, link, weights, recipe)

    def predict_proba(
        self, items: Any, progress: Progress | None = None, decimal: str | None = None
    ) -> Floats:
        """For `Items`, a frame, a matrix or a list of texts: one column for each of `classes`.

        `progress` is called with a stage and its share done. `decimal` is the items' decimal mark.
        """
        return self._proba(self.recipe.transform(items, progress, decimal))

    def _proba(self, X: Features) -> Floats:
        with Workers(self.n_jobs) as workers:
            if "landmarks" in self.weights:
                return Predictor(**self.weights).proba(X, workers)
            coef, intercept = self.weights["coef"], self.weights["intercept"]
            if self.link == "softmax":
                return softmax(linear_scores(X, coef, intercept, workers))
            margins = pair_margins(X, coef, intercept, len(self.classes), workers=workers)
        return margin_probabilities(margins)

    def predict(self, items: Any) -> Array:
        """The likeliest class of each item."""
        return self.classes[self.predict_proba(items).argmax(axis=1)]

    def predictions(
        self,
        items: Any,
        progress: Progress | None = None,
        decimal: str | None = None,
        *,
        min_confidence: float = 0.0,
    ) -> pd.DataFrame:
        """A frame of item, label and, for each class, `p_` and its name.

        The label is UNSURE where no class has a probability of at least `min_confidence`.
        """
        return predict_questions(
            {"": self}, items, progress, decimal, min_confidence=min_confidence
        )

    def save(self, path: PathLike) -> None:
        """Write the file, whole or not at all."""
        header = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": __version__,
            "classes": [np.asarray(name).item() for name in self.classes],
            "link": self.link,
            "weights": list(self.weights),
        }
        arrays: dict[str, Any] = {f"weights.{name}": array for name, array in self.weights.items()}
        arrays |= self.recipe.to_arrays()
        with atomic_write(path) as file:
            np.savez(file, header=json.dumps(header).encode(), **arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        """Read a model file, or the one in a folder that `fit` wrote. No code in it is run."""
        path = Path(path) / "model.npz" if Path(path).is_dir() else Path(path)
        with about(path):
            with open_npz(path, "an unsure-learn model") as arrays:
                header = json.loads(arrays["header"].item())
                if header["format"] != FORMAT:
                    raise ValueError(f"it is a {header['format']}")
                if header["version"] <= VERSION:
                    weights = {name: arrays[f"weights.{name}"] for name in header["weights"]}
                    return cls(
                        header["classes"], header["link"], weights, Recipe.from_arrays(arrays)
                    )
            raise ValueError(
                f"The model file has version {header['version']}, and this release reads up to "
                f"{VERSION}. Upgrade unsure-learn."
            )


def predict_questions(
    models: Mapping[str, Model],
    items: Any,
    progress: Progress | None = None,
    decimal: str | None = None,
    *,
    min_confidence: float = 0.0,
) -> pd.DataFrame:
    """As `Model.predictions`, for the models of one `fit`, whose features are computed once.

    `models` are by question. The frame has item, a label column named after each question, and
    then `p_<question>_<class>`. The question "" gives `label` and `p_<class>`.

    >>> model = Model(["no", "yes"], "softmax", {"coef": np.eye(2), "intercept": np.zeros(2)})
    >>> list(predict_questions({"joy": model}, [[0, 1]]))
    ['item', 'joy', 'p_joy_no', 'p_joy_yes']
    """
    if not 0 <= min_confidence <= 1:
        raise ValueError(f"`min_confidence=` must be from 0 to 1, not {min_confidence:g}.")
    recipe = next(iter(models.values())).recipe
    items = recipe.items(items)
    X = recipe.transform(items, progress, decimal)
    labels: dict[str, Array] = {"item": items.ids}
    probabilities: dict[str, Floats] = {}
    for question, model in models.items():
        proba = model._proba(X)
        label = model.classes[proba.argmax(axis=1)]
        if min_confidence:
            label = np.where(proba.max(axis=1) >= min_confidence, label.astype(object), UNSURE)
        labels[{"": "label", "item": "item_label"}.get(question, question)] = label
        prefix = f"p_{question}_" if question else "p_"
        probabilities |= {f"{prefix}{name}": proba[:, k] for k, name in enumerate(model.classes)}
    return pd.DataFrame(labels | probabilities)
