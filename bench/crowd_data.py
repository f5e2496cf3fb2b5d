"""The real crowd data sets, their splits by item and their budgets of answers."""

import json
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import GroupShuffleSplit
from sklearn.preprocessing import scale

from unsure_learn import Responses

#: The small budget of each set with features; the full one is every training answer.
SMALL = {
    "convabuse": 1000,
    "lidc": 400,
    "dices350": 1500,
    "weather_cf": 1500,
    "music_genre": 600,
    "teach_butterflies": 600,
    "teach_chinese": 600,
    "sentiment_polarity": 1500,
}
EXPERT = (
    "agg_bluebirds",
    "agg_dog",
    "dices350",
    "music_genre",
    "teach_butterflies",
    "teach_chinese",
    "sentiment_polarity",
)
MIXED_UNITS = ("lidc", "music_genre")


class Crowd(NamedTuple):
    """`answers` has the columns item (a row of X), annotator and label; -1 is unsure or unknown."""

    X: np.ndarray | None
    answers: pd.DataFrame
    truth: np.ndarray


@cache
def load(data, name, features="pca"):
    """`features` is "raw", "standard", or "pca": 64 components, of like units."""
    folder = data / name
    classes = pd.Index(json.loads((folder / "meta.json").read_text())["classes"])
    answers = pd.read_csv(folder / "responses.csv", dtype=str, keep_default_na=False)
    answers = answers.drop_duplicates(["item", "annotator"], keep="last")
    X, items = None, pd.Index(answers["item"].unique())
    if (folder / "features.npz").exists():
        with np.load(folder / "features.npz") as stored:
            X, items = stored["X"].astype(float), pd.Index(stored["item"].astype(str))
        if features == "standard" or (features == "pca" and name in MIXED_UNITS):
            X = scale(X)
        if features == "pca" and X.shape[1] > 64:
            X = PCA(64, svd_solver="full").fit_transform(X)
    truth = pd.read_csv(folder / "truth.csv", dtype=str).set_index("item")["label"]
    coded = {
        "item": items.get_indexer(answers["item"]),
        "annotator": pd.factorize(answers["annotator"])[0],
        "label": classes.get_indexer(answers["label"]),
    }
    return Crowd(X, pd.DataFrame(coded), classes.get_indexer(truth.reindex(items)))


def split(crowd, seed, budget=None):
    """A random `budget` of the answers to 70% of the items, and the other items with a truth.

    Items with equal features stay together. A smaller budget is a part of a larger one.
    """
    groups = pd.factorize(pd.Series(map(bytes, np.ascontiguousarray(crowd.X.round(6)))))[0]
    train, test = next(
        GroupShuffleSplit(1, test_size=0.3, random_state=seed).split(groups, groups=groups)
    )
    answers = crowd.answers[crowd.answers["item"].isin(train)]
    return answers.sample(frac=1, random_state=seed)[:budget], test[crowd.truth[test] >= 0]


def responses(crowd, answers):
    """The answers as `Responses`, with a row for every item."""
    n_classes = crowd.truth.max() + 1
    return Responses.from_codes(
        answers["item"],
        answers["annotator"],
        answers["label"].replace(-1, n_classes),
        items=len(crowd.truth),
        annotators=int(answers["annotator"].max()) + 1,
        classes=np.arange(n_classes),
    )


def two_class_sets(data):
    """Features and 0/1 classes, for simulated annotators."""
    with np.load(data / "mnist_0_6/features.npz") as stored:
        X, items = stored["X"][:, :30].astype(float), stored["item"].astype(str)
    truth = pd.read_csv(data / "mnist_0_6/truth.csv", dtype=str).set_index("item")["label"]
    digits, digit = load_digits(return_X_y=True)
    tumours, benign = load_breast_cancer(return_X_y=True)
    pair = np.isin(digit, [3, 8])
    return {
        "MNIST 0 / 6": (X, pd.factorize(truth[items], sort=True)[0]),
        "digits 3 / 8": (digits[pair], digit[pair] // 8),
        "breast cancer": (scale(tumours), benign),
    }
