import numpy as np
import pytest
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from unsure_learn import UNSURE, CrowdClassifier, Responses, make_scorer

X = np.random.default_rng(0).normal(size=(60, 2))
X[:, 0] += np.sign(X[:, 0])
TRUTH = np.where(X[:, 0] > 0, "yes", "no")
TABLE = np.column_stack([TRUTH, TRUTH]).astype(object)
TABLE[:10, 0], TABLE[10:15, 1], TABLE[15:20, 1] = "hmm", None, "yes"


@pytest.fixture(scope="module")
def model():
    return make_pipeline(StandardScaler(), CrowdClassifier("hmm", kernel=False)).fit(X, TABLE)


def test_each_sure_answer_is_one_sample(model):
    rows, columns = np.nonzero(np.isin(TABLE, ["yes", "no"]))
    labels, predicted = TABLE[rows, columns].astype(str), model.predict(X)[rows]
    assert model.score(X, TABLE) == make_scorer()(model, X, TABLE) == np.mean(labels == predicted)
    f1 = make_scorer(f1_score, pos_label="yes")(model, X, TABLE)
    assert f1 == f1_score(labels, predicted, pos_label="yes")
    auc = roc_auc_score(labels, model.predict_proba(X)[rows, 1])
    assert make_scorer("roc_auc")(model, X, TABLE) == pytest.approx(auc)


def test_held_out_answers_may_be_spelt_otherwise(model):
    assert model.score(X, np.char.upper(TRUTH)) == 1


def test_weights_are_for_rows(model):
    weights = np.arange(60) >= 20
    assert model.score(X, TABLE, sample_weight=weights) == 1
    assert make_scorer()(model, X, TABLE, sample_weight=weights) == 1


def test_nothing_to_score(model):
    with pytest.raises(ValueError, match="no sure answers"):
        model.score(X[:2], ["hmm", "hmm"])
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.score(X[:3], ["yes", "no"])


def test_inside_model_selection(model):
    y = Responses.from_array(TABLE, "hmm")
    assert cross_val_score(model, X, y, cv=2, scoring=make_scorer()).min() > 0.9
    search = GridSearchCV(model, {"crowdclassifier__kernel": [False]}, cv=2).fit(X, y)
    assert search.best_score_ > 0.9
    with pytest.raises(TypeError):
        cross_val_predict(model, X, y, method="predict_proba")


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_each_of_a_dict_of_scorers(routing):
    if not routing:
        pytest.importorskip("sklearn", "1.7", "earlier searches give scorers no weights")
    X, weights = np.zeros((6, 1)), np.array([1, 1, 1, 3, 1, 5.0])
    y = np.array(["a", "a", "b", "a", UNSURE, "b"])
    with config_context(enable_metadata_routing=routing):
        model, scorers = DummyClassifier(), {"ours": make_scorer(), "again": make_scorer()}
        if routing:
            model.set_fit_request(sample_weight=True)
            for scorer in scorers.values():
                scorer.set_score_request(sample_weight=True)
        split = [([0, 1, 2], [3, 4, 5])]
        search = GridSearchCV(model, {}, scoring=scorers, refit=False, cv=split)
        search.fit(X, y, sample_weight=weights)
    assert search.cv_results_["mean_test_ours"] == pytest.approx([3 / 8])
