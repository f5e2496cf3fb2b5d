import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import unsure_learn
from unsure_learn import crowd
from unsure_learn.features import Recipe
from unsure_learn.models import Model

FIXTURES = Path(__file__).parent / "v1"


@pytest.mark.parametrize("name", ["CrowdClassifier", "Raykar", "LEUR", "LEURPC"])
@pytest.mark.parametrize("classes", [[False, True], [-1, 0, 7], ["a", "b", "é", "z"]])
def test_a_saved_model_predicts_as_its_estimator(tmp_path, name, classes):
    raw = np.random.default_rng(0).normal(size=(80, 3)) * [1, 100, 0.01]
    y = np.array(classes)[(abs(raw[:, 0]) * 2).astype(int) % len(classes)]
    recipe, X = Recipe.fit(raw)
    estimator = (getattr(crowd, name, None) or getattr(unsure_learn, name))().fit(X, y)
    Model.from_estimator(estimator, recipe).save(tmp_path / "model.npz")
    model = Model.load(tmp_path)
    np.testing.assert_allclose(model.predict_proba(raw), estimator.predict_proba(X), atol=1e-12)
    assert repr(model.predict(raw).tolist()) == repr(estimator.predict(X).tolist())
    with pytest.raises(ValueError, match="3 columns, not 2"):
        model.predict(raw[:, :2])


@pytest.mark.parametrize("name", ["table", "kernel", "pairs"])
def test_version_1_files_still_predict_the_same(name):
    items = pd.read_csv(FIXTURES / "items.csv")
    model = Model.load(FIXTURES / f"{name}.npz")
    proba = model.predict_proba(
        items if name == "table" else items[["x", "y"]].fillna(0).to_numpy()
    )
    expected = json.loads((FIXTURES / "expected.json").read_text())[name]
    np.testing.assert_allclose(proba, expected, atol=1e-5)


def changed(path, **arrays):
    with np.load(FIXTURES / "table.npz") as old:
        np.savez(path, **{**old, **arrays})
    return path


def test_a_newer_version_is_refused(tmp_path):
    header = json.dumps({"format": "unsure-learn model", "version": 2})
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        Model.load(changed(tmp_path / "m.npz", header=header))


@pytest.mark.parametrize(
    "arrays",
    [
        {"header": "{}"},
        {"recipe": '[{"kind": "eval"}]'},
        {"weights.coef": np.zeros((3, 1))},
        {"weights.intercept": [0, np.nan, 0]},
        {"weights.coef": np.array([print], object)},
        {"recipe.0.centre": [0.0]},
        {"recipe.0.factor": [np.nan, 1]},
        {"recipe.0.flagged": [9]},
        {"recipe.2.idf": [1.0]},
    ],
)
def test_a_file_that_does_not_hold_together_is_refused(tmp_path, arrays):
    with pytest.raises(ValueError, match=r"m\.npz: .*(damaged|unsafe)"):
        Model.load(changed(tmp_path / "m.npz", **arrays))


def test_damage_is_refused_or_harmless(tmp_path):
    whole, path = (FIXTURES / "kernel.npz").read_bytes(), tmp_path / "m.npz"
    expected = Model.load(FIXTURES / "kernel.npz").predict_proba([[1.0, 2.0]])
    refused = 0
    for at in range(0, len(whole), 13):
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x15]) + whole[at + 1 :]):
            path.write_bytes(data)
            try:
                model = Model.load(path)
            except ValueError:
                refused += 1
            else:
                assert (model.predict_proba([[1.0, 2.0]]) == expected).all()
    assert refused > len(whole) / 13


def test_a_model_file_refuses_a_users_own_estimator():
    X = np.arange(20.0)[:, None]
    fitted = crowd.CrowdClassifier(estimator=LogisticRegression()).fit(X, X[:, 0] > 9)
    with pytest.raises(ValueError, match="cannot hold your own estimator"):
        Model.from_estimator(fitted)


def test_a_prediction_below_the_least_confidence_is_unsure():
    model = Model([3, 7], "softmax", {"coef": np.eye(2), "intercept": np.zeros(2)})
    X = [[2, 0], [0, 1], [0, 3]]  # the likelier class has 0.88, 0.73 and 0.95
    assert model.predictions(X, min_confidence=0.8)["label"].tolist() == [3, "unsure", 7]
    with pytest.raises(ValueError, match="from 0 to 1"):
        model.predictions(X, min_confidence=80)
