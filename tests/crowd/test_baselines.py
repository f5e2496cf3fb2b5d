import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from unsure_learn import UNSURE, Responses
from unsure_learn.crowd import DawidSkene, MajorityVote, Raykar


def twin(y, prior, rounds):
    """EM on a dense table; `prior` maps the posterior to class probabilities."""
    table = np.zeros((len(y), len(y.annotators), len(y.classes)))
    table[y.row, y.annotator, y.code] = 1
    belief = table.sum(axis=1) / table.sum(axis=(1, 2))[:, None]
    for _ in range(rounds):
        confusions = np.einsum("ik,ijc->jkc", belief, table)
        confusions /= confusions.sum(axis=2, keepdims=True)
        logs = np.einsum("ijc,jkc->ik", table, np.log(confusions + 1e-300))
        belief = prior(belief) * np.exp(logs)
        belief /= belief.sum(axis=1, keepdims=True)
    return belief, confusions


def test_majority_vote_by_hand():
    table = [["a", "a", "b"], ["b", UNSURE, UNSURE], ["a", "b", None], [UNSURE, None, None]]
    consensus = MajorityVote().fit(np.array([*table, [None] * 3], object)).consensus_
    assert consensus["item"].tolist() == [0, 1, 2, 3]
    assert consensus["label"][[0, 1, 3]].tolist() == ["a", "b", None]
    np.testing.assert_allclose(consensus["confidence"], [2 / 3, 1, 0.5, np.nan])


def test_ties_favour_no_class_and_no_order_of_the_rows():
    y = Responses.from_array([["a", "c", "d"]] * 900 + [["b"] * 3])
    labels = MajorityVote().fit(y).consensus_["label"]
    assert labels[:900].value_counts().to_dict() == pytest.approx(dict.fromkeys("acd", 300), abs=45)
    assert MajorityVote().fit(y[::-1]).consensus_["label"].tolist() == labels[::-1].tolist()


@pytest.mark.parametrize("rounds", [1, 2, 7])
def test_dawid_skene_step_by_step(crowd, rounds):
    y = crowd().y
    model = DawidSkene(max_iter=rounds, tol=0).fit(None, y)
    belief, confusions = twin(y, lambda belief: belief.mean(axis=0), rounds)
    np.testing.assert_allclose(model.consensus_proba_, belief, atol=1e-8)
    np.testing.assert_allclose(model.confusions_, confusions, atol=1e-8)


def test_raykar_matches_em_around_scikit_learn(crowd, store):
    data = crowd(n=200)
    regression = LogisticRegression(C=0.5, tol=1e-8)

    def prior(belief):
        regression.fit(np.repeat(data.X, 3, axis=0), np.tile([0, 1, 2], 200), belief.ravel())
        return regression.predict_proba(data.X)

    expected = prior(twin(data.y, prior, 5)[0])
    model = Raykar(alpha=2, max_iter=5).fit(store(data.X), data.y)
    np.testing.assert_allclose(model.predict_proba(data.X), expected, atol=2e-3)


def test_raykar_labels_unsure_items_by_their_features():
    X = np.array([[-2.0], [-1], [1], [2], [3]])
    model = Raykar().fit(X, ["no", "no", "yes", "yes", UNSURE])
    assert model.consensus_["label"].tolist() == ["no", "no", "yes", "yes", "yes"]


@pytest.mark.parametrize("model", [MajorityVote, DawidSkene])
def test_gold_overrules_the_answers(model):
    frame = pd.DataFrame({"item": list("ppqq"), "annotator": list("xyxy"), "label": list("aabb")})
    fitted = model().fit(Responses.from_frame(frame), gold={"p": "b"})
    assert fitted.consensus_["label"].tolist() == ["b", "b"]


@pytest.mark.parametrize("option", [{"alpha": 0}, {"max_iter": 0}, {"tol": -1}])
def test_bad_parameters(crowd, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        Raykar(**option).fit(*crowd()[:2])


@pytest.mark.filterwarnings("ignore")
def test_estimator_checks():
    check_estimator(Raykar())
