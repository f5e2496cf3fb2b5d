"""A fitted classifier with its recipe, stored as plain arrays."""

import json
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unsure_core._softmax import softmax
from unsure_learn import __version__
from unsure_learn._typing import Array, Floats, Progress
from unsure_learn.features import Recipe
from unsure_learn.features.items import open_npz
from unsure_learn.io.output import PathLike, atomic_write
from unsure_learn.io.tables import about
from unsure_learn.optimize.matrix import linear_scores
from unsure_learn.optimize.pairs import margin_probabilities, pair_margins
from unsure_learn.optimize.predictor import Predictor
from unsure_learn.optimize.threads import Workers

FORMAT, VERSION = "unsure-learn model", 1


class Model:
    """What `unsure-learn fit` writes and `predict` reads. It takes raw items.

    Parameters
    ----------
    link : "softmax" if `coef` has a row for each class; "pairs" if one for each pair of classes
    weights : `coef` and `intercept`, and the other arrays of a `Predictor` if it has a kernel
    recipe : by default, for a matrix as it is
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
        """For `Items`, a frame, a matrix or a list of texts: one column for each of `classes`."""
        X = self.recipe.transform(items, progress, decimal)
        with Workers(self.n_jobs) as workers:
            if "landmarks" in self.weights:
                return Predictor(**self.weights).proba(X, workers)
            coef, intercept = self.weights["coef"], self.weights["intercept"]
            if self.link == "softmax":
                return softmax(linear_scores(X, coef, intercept, workers))
            margins = pair_margins(X, coef, intercept, len(self.classes), workers=workers)
        return margin_probabilities(margins)

    def predict(self, items: Any) -> Array:
        return self.classes[self.predict_proba(items).argmax(axis=1)]

    def predictions(
        self, items: Any, progress: Progress | None = None, decimal: str | None = None
    ) -> pd.DataFrame:
        """A frame of item, label and, for each class, `p_` and its name."""
        items = self.recipe.items(items)
        proba = self.predict_proba(items, progress, decimal)
        frame = pd.DataFrame(proba, columns=[f"p_{name}" for name in self.classes])
        frame.insert(0, "label", self.classes[proba.argmax(axis=1)])
        frame.insert(0, "item", items.ids)
        return frame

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
