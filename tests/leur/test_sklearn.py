import pickle

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import RFE, RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from unsure_learn import LEUR, LEURPC, UNSURE, LEURNaive, make_scorer
from unsure_learn.crowd import PC, SSPC


@parametrize_with_checks([LEUR(), LEUR(gamma=1.0, alpha=1.0), LEURNaive(), LEURPC()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [LEUR, LEURNaive, LEURPC, PC, SSPC])
def test_pipelines_and_pickles(crowd, kind):
    X, y = crowd(120, annotators=3, share=0.5)
    pipeline = make_pipeline(StandardScaler(), kind())
    assert cross_val_score(pipeline, X, y, cv=3).mean() > 0.8
    search = GridSearchCV(kind(), {"alpha": [1, 1e6]}, scoring=make_scorer("neg_log_loss"), cv=3)
    model = search.fit(X, y).best_estimator_
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_many_labels():
    X = np.random.default_rng(0).normal(size=(200, 4))
    truth = np.where(X[:, :3] > 0, "yes", "no")
    answers = np.where(np.abs(X[:, :3]) < 0.3, UNSURE, truth)
    model = MultiOutputClassifier(LEUR()).fit(X, answers)
    assert [list(classes) for classes in model.classes_] == [["no", "yes"]] * 3
    assert (model.predict(X) == truth).mean() > 0.96


def plain_answers():
    X = np.random.default_rng(0).normal(size=(300, 4))
    truth = np.where(X[:, 0] > 0, "yes", "no")
    return X, np.where(np.abs(X[:, 0]) < 0.3, UNSURE, truth), truth


@pytest.mark.parametrize("model", [LEUR(), LEURPC(), make_pipeline(StandardScaler(), LEUR())])
@pytest.mark.parametrize("ensemble", [True, False])
def test_calibration_refuses_unsure_answers(model, ensemble):
    X, y, truth = plain_answers()
    wrapper = CalibratedClassifierCV(model, ensemble=ensemble, cv=2)
    with pytest.raises(ValueError, match="takes every value of y for a class"):
        wrapper.fit(X, y)
    assert wrapper.fit(X, truth).score(X, truth) > 0.95


def test_calibration_on_sure_answers_after_a_fit():
    X, y, truth = plain_answers()
    frozen, rest = FrozenEstimator(LEUR().fit(X[:150], y[:150])), np.flatnonzero(y != UNSURE)[150:]
    assert CalibratedClassifierCV(frozen).fit(X[rest], y[rest]).score(X, truth) > 0.9


@pytest.mark.parametrize("wrapper", [RFE, RFECV, AdaBoostClassifier])
def test_wrappers_that_pass_y_on(wrapper):
    X, y, truth = plain_answers()
    predicted = wrapper(LEUR(gamma=1, alpha=1)).fit(X, y).predict(X)
    assert set(predicted) == {"no", "yes"}
    assert np.mean(predicted == truth) > 0.9
