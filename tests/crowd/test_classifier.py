"""CrowdClassifier as a scikit-learn estimator, and on awkward input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from unsure_learn import UNSURE, CrowdClassifier, Responses
from unsure_learn.crowd import DawidSkene, MajorityVote, Raykar

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.filterwarnings("ignore")
def test_estimator_checks():
    check_estimator(CrowdClassifier())


def test_pipeline_and_cross_validation(crowd):
    data = crowd(n=150, gap=3, accuracy=(0.8, 0.8))
    pipeline = make_pipeline(StandardScaler(), CrowdClassifier())
    assert cross_val_score(pipeline, data.X, data.y, cv=3).mean() == pytest.approx(0.8, abs=0.05)


def test_a_pickled_model_predicts_the_same(crowd):
    data = crowd(n=100)
    model = CrowdClassifier().fit(data.X, data.y)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict_proba(data.X_test), model.predict_proba(data.X_test))
    pd.testing.assert_frame_equal(copy.label_issues_, model.label_issues_)


def test_any_storage_gives_the_same_model(crowd, store):
    data = crowd(n=100)
    expected = CrowdClassifier().fit(data.X, data.y).predict_proba(data.X_test)
    found = CrowdClassifier().fit(store(data.X), data.y).predict_proba(store(data.X_test))
    np.testing.assert_allclose(found, expected, atol=5e-3)


@pytest.mark.parametrize(("factor", "offset"), [(1e-8, 0), (1e8, 0), (1, 1e6)])
def test_units_do_not_matter(crowd, factor, offset):
    data = crowd(n=100)
    expected = CrowdClassifier().fit(data.X, data.y).predict_proba(data.X_test)
    model = CrowdClassifier().fit(data.X * factor + offset, data.y)
    found = model.predict_proba(data.X_test * factor + offset)
    np.testing.assert_allclose(found, expected, atol=5e-3)


@pytest.mark.parametrize("features", ["distinct", "repeated", "categories", "none"])
def test_same_bits_in_any_order_of_rows(crowd, features):
    data, order = crowd(n=700), np.random.default_rng(0).permutation(700)
    kinds = {"distinct": 700, "repeated": 300, "categories": 5}.get(features)
    X = data.X[np.arange(700) % kinds] if kinds else None
    first = CrowdClassifier().fit(X, data.y)
    second = CrowdClassifier().fit(None if X is None else X[order], data.y[order])
    # Items with the same features and the same answers may swap their folds.
    slack = 0.01 if features == "categories" else 0
    np.testing.assert_allclose(first.consensus_proba_[order], second.consensus_proba_, 0, slack)
    pd.testing.assert_frame_equal(first.annotator_report_, second.annotator_report_)
    if X is not None:
        np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))


def test_same_bits_on_any_number_of_threads(crowd):
    data = crowd(n=2500)
    one, two = (CrowdClassifier(n_jobs=n).fit(data.X, data.y) for n in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(data.X), two.predict_proba(data.X))


def test_an_item_with_only_unsure_answers_is_kept():
    X = np.r_[np.linspace(-3, -1, 20), np.linspace(1, 3, 20), 2.5, 0][:, None]
    y = np.array(["no"] * 20 + ["yes"] * 20 + [UNSURE, None], object)
    model = CrowdClassifier().fit(X, y)
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.consensus_["label"].tolist()[39:] == ["yes", "yes"]
    assert CrowdClassifier().fit(None, y).consensus_["label"].tolist()[39:] == ["yes", None]


def test_people_who_always_disagree_give_low_confidence():
    table = np.array([[0, 1], [1, 0]] * 10)
    np.testing.assert_allclose(CrowdClassifier().fit(None, table).consensus_["confidence"], 0.5)


def test_people_who_share_no_items_keep_their_labels():
    table = pd.DataFrame({1: [0, 1, 0, None, None, None], 2: [None, None, None, 1, 1, 0]})
    assert CrowdClassifier().fit(None, table).consensus_["label"].tolist() == [0, 1, 0, 1, 1, 0]


@pytest.mark.parametrize("X", [np.ones((30, 2)), np.zeros((30, 40)), sparse.csr_array((30, 5000))])
def test_constant_features_give_the_class_shares(X):
    model = CrowdClassifier().fit(X, [0] * 24 + [1] * 6)
    np.testing.assert_allclose(model.predict_proba(X)[:, 0], 0.8, atol=0.1)


@pytest.mark.parametrize("n", [2, 3, 4, 6, 10])
def test_a_handful_of_items(n):
    y = np.arange(n) % 2
    X = np.c_[4.0 * y, np.arange(n) / n]
    assert CrowdClassifier().fit(X, y).predict(X).tolist() == y.tolist()


def test_without_features_it_cannot_predict(crowd):
    data = crowd(n=50)
    with pytest.raises(ValueError, match="without features"):
        CrowdClassifier().fit(data.X, data.y).fit(None, data.y).predict(data.X)


@pytest.mark.parametrize(
    ("y", "gold", "message"),
    [
        ([UNSURE] * 4, None, "no sure answers"),
        (["a", "a", UNSURE, "a"], None, "one class"),
        (["a", "b", "a"], None, "inconsistent"),
        (list("abab"), {9: "a"}, "does not have: .9"),
        (list("abab"), {0: "c"}, "not classes: 'c'"),
        (list("abab"), ["a"], "each row"),
        (list("abab"), pd.Series(["a", "b"], [0, 0]), "two labels"),
    ],
)
def test_bad_input(y, gold, message):
    with pytest.raises(ValueError, match=message):
        CrowdClassifier().fit(np.eye(4), y, gold=gold)


def test_a_class_stays_if_an_answer_or_gold_has_it():
    y = Responses.from_codes([0, 1], [2, 2], [1, 3], items=3, annotators=3, classes=list("abcd"))
    model = CrowdClassifier().fit(np.eye(3), y, gold=[None, None, "c"])
    assert model.classes_.tolist() == model.consensus_["label"][[0, 2, 1]].tolist() == list("bcd")
    assert model.annotators_.tolist() == [2]


def test_ids_and_labels_keep_their_type():
    frame = pd.DataFrame({"item": ["007", "7"], "annotator": ["=1+1"] * 2, "label": [5, -1]})
    model = CrowdClassifier().fit(None, Responses.from_frame(frame))
    assert model.consensus_[["item", "label"]].to_numpy().tolist() == [["007", 5], ["7", -1]]
    assert model.annotator_report_["annotator"].tolist() == ["=1+1"]


ESTIMATORS = pytest.mark.parametrize("model", [CrowdClassifier, DawidSkene, MajorityVote, Raykar])


@ESTIMATORS
def test_an_untidy_table_gives_the_result_of_a_clean_one(crowd, model):
    data = crowd(n=60)
    clean = data.y.to_frame()
    repeats = pd.concat([clean[:1].assign(label=(clean["label"][0] + 1) % 3)] * 5)
    empty = pd.DataFrame({"item": range(60), "annotator": 0, "label": None})
    retyped = clean.astype(object).sample(frac=1, random_state=0)
    retyped.iloc[::2, 0] = retyped.iloc[::2, 0].map(str)
    untidy = pd.concat([empty, repeats.astype(object), retyped])
    expected, found = (
        model().fit(data.X, Responses.from_frame(frame, items=np.arange(60))).consensus_
        for frame in (clean, untidy)
    )
    assert found["label"].tolist() == expected["label"].tolist()
    np.testing.assert_allclose(found["confidence"], expected["confidence"])


@ESTIMATORS
def test_anonymous_answers_all_count(crowd, model):
    data = crowd(n=200, each=7, gap=0)
    y = Responses.from_frame(data.y.to_frame().drop(columns="annotator"))
    assert (model().fit(data.X, y).consensus_["label"] == data.truth).mean() > 0.9


@ESTIMATORS
@pytest.mark.parametrize("table", [[[0, 1], [1, 0]] * 5, [[0, None], [None, 1]] * 5])
def test_people_who_never_agree_give_a_result(model, table):
    fitted = model().fit(np.ones((10, 1)), np.array(table, object))
    assert fitted.consensus_["confidence"].between(0.49, 1).all()


@pytest.mark.parametrize("model", [CrowdClassifier, DawidSkene])
def test_too_many_confusions_are_refused(model):
    codes = np.arange(2000)
    y = Responses.from_codes(codes, codes, codes, items=2000, annotators=2000, classes=codes)
    with pytest.raises(ValueError, match="2,000 annotators and 2,000 classes are too many"):
        model().fit(None, y)


def test_progress_runs_from_0_to_1(crowd):
    shares = []
    CrowdClassifier().fit(*crowd(n=50)[:2], progress=lambda _, share: shares.append(share))
    assert (shares[0], shares[-1], shares) == (0, 1, sorted(shares))
