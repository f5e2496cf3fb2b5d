"""A user's estimator in the blend."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from unsure_learn import UNSURE, CrowdClassifier
from unsure_learn.learners.estimator import UserEstimator

TREES = HistGradientBoostingClassifier(max_iter=15, learning_rate=0.3, random_state=0)
TEXTS = [f"{word} room number {n}" for n in range(20) for word in ("awful", "lovely")]
SAID = ["bad", "good"] * 15 + [UNSURE] + [None] * 9


@pytest.mark.parametrize("boundary", ["steps", "linear"])
@pytest.mark.parametrize("unanswered", [0, 1000])
def test_trees_join_the_blend_and_the_better_part_wins(boundary, unanswered):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (4000, 8))
    truth = (abs(X[:, 0]) > 0.5) ^ (X[:, 1] > 0.6) if boundary == "steps" else X.sum(axis=1) > 0
    truth = truth * 1
    y = np.r_[truth[:500], [np.nan] * unanswered]
    trees = clone(TREES).fit(X[:500], truth[:500]).score(X[2000:], truth[2000:])
    built_in, both = (
        CrowdClassifier(estimator=estimator).fit(X[: len(y)], y).score(X[2000:], truth[2000:])
        for estimator in (None, TREES)
    )
    assert abs(trees - built_in) > 0.04
    assert both > max(trees, built_in) - 0.01


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_a_text_pipeline(kind):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model = pickle.loads(pickle.dumps(CrowdClassifier(estimator=pipeline).fit(kind(TEXTS), SAID)))
    assert model.labels_["label"].tolist() == ["bad", "good"] * 20
    for fitted in (model, model.estimator_):
        assert fitted.predict(kind(["so lovely", "just awful"])).tolist() == ["good", "bad"]
    assert not hasattr(pipeline[-1], "coef_")


def test_a_frame_reaches_the_estimator_with_its_columns_and_gaps():
    frame = pd.DataFrame({"review": TEXTS, "nights": [1, np.nan] * 20})
    columns = make_column_transformer((TfidfVectorizer(), "review"))
    model = CrowdClassifier(estimator=make_pipeline(columns, KNeighborsClassifier(3)))
    assert model.fit(frame, SAID).predict(frame[-2:]).tolist() == ["bad", "good"]


def test_soft_labels_equal_weighted_copies_of_the_rows():
    rng = np.random.default_rng(0)
    X, share, weights = rng.normal(size=(60, 3)), rng.uniform(0.3, 0.7, 60), 0.5 + rng.random(60)
    targets, classes = np.c_[1 - share, share], np.array(["a", "b"])
    ours = UserEstimator(LogisticRegression(tol=1e-8), X, weights, classes).fit(targets).model()
    copies = np.r_[X, X], classes.repeat(60), (targets * weights[:, None]).T.ravel()
    np.testing.assert_allclose(ours.coef_, LogisticRegression(tol=1e-8).fit(*copies).coef_, 1e-4)


def test_an_estimator_that_memorises_gets_no_weight_for_it():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 5)).repeat(2, axis=0), rng.integers(2, size=100).repeat(2)
    model = CrowdClassifier(estimator=KNeighborsClassifier(1)).fit(X, y)
    assert model.predict_proba(rng.normal(size=(300, 5))).max(axis=1).mean() < 0.65


@pytest.mark.parametrize(
    ("estimator", "X"), [(LinearSVC(), np.eye(4)), (LogisticRegression, np.eye(4)), (TREES, None)]
)
def test_an_unusable_estimator_is_refused(estimator, X):
    with pytest.raises(ValueError, match="`estimator=`"):
        CrowdClassifier(estimator=estimator).fit(X, [0, 1, 0, 1])
