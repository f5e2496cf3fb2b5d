import numpy as np
import pandas as pd
import pytest

from unsure_learn import CrowdClassifier, Responses
from unsure_learn.project import Accuracy
from unsure_learn.report import Report


def crowd(seed, shares=(0.5, 0.5), accuracy=0.9, n_items=200, n_people=8):
    rng = np.random.default_rng(seed)
    names = np.array(list("abc"[: len(shares)]), object)
    truth = rng.choice(len(shares), (n_items, 1), p=shares)
    shift = (rng.random((n_items, n_people)) > accuracy) * rng.integers(
        1, len(shares), (n_items, 1)
    )
    return pd.DataFrame(names[(truth + shift) % len(shares)]).add_prefix("p")


def report(table):
    return Report(CrowdClassifier().fit(None, table), None, table)


def actions(table):
    return " ".join(step.action for step in report(table).steps)


def test_each_kind_of_useless_annotator_is_named_first():
    table = crowd(0)
    table["random"] = np.random.default_rng(1).choice(["a", "b"], 200)
    table["same"], table["shrug"] = "b", "?"
    table["swapped"] = table["p0"].map({"a": "b", "b": "a"})
    found = report(table)
    named = found.annotators[found.annotators["verdict"] != "sound"].set_index("annotator")
    assert (named["verdict"] + ": " + named["reason"].str[:21]).to_dict() == {
        "random": "careless: Seems to guess on man",
        "same": "careless: Nearly always answers",
        "shrug": "often unsure: Is unsure of 100% of ",
        "swapped": "careless: Does worse than guess",
    }
    assert found.steps[0].action.startswith("Check the work of 3 annotators")
    assert "25.0% of the answers" in found.steps[0].reason


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.93, 0.07), (0.4, 0.3, 0.3)])
def test_honest_annotators_with_few_answers_are_not_accused(shares):
    table = crowd(0, shares, n_items=400, n_people=100)
    table = table.mask(np.random.default_rng(0).random(table.shape) > 0.04)
    assert len(report(table).careless) <= 1


def test_low_agreement_asks_for_better_instructions():
    assert "Sharpen" in actions(crowd(0, accuracy=0.7))
    assert "Sharpen" not in actions(crowd(0))
    guesses = np.random.default_rng(1).choice(["a", "b"], 200)
    found = report(crowd(0, n_people=2).assign(guesser=guesses))
    assert found.kappa < 0.4
    assert not any("Sharpen" in step.action for step in found.steps)


def test_no_overlap_asks_for_second_answers():
    assert "answered twice" in actions(crowd(0)["p0"].to_numpy())
    assert "answered twice" not in actions(crowd(0))


def test_a_rare_class_is_named():
    table = crowd(0)
    table.iloc[0] = "typo"
    assert "examples of “typo”" in actions(table)


def test_split_items_come_first():
    table = crowd(0, accuracy=0.95)
    table.iloc[17] = ["a", "b"] * 4
    assert report(table).unsettled[0] == 17


def test_a_useless_classifier_comes_before_all_other_advice():
    table = crowd(0).assign(same="b")
    X = np.random.default_rng(1).normal(size=(200, 3))
    steps = Report(CrowdClassifier().fit(X, table), X, table).steps
    assert [step.action[:14] for step in steps[:2]] == ["Do not rely on", "Check the work"]


def test_hard_items_do_not_condemn_a_good_classifier():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = np.where(X[:, 0] + rng.normal(0, 0.1, 3000) > 0, "a", "b").astype(object)
    y[(abs(X[:, 0]) > 0.02) & (np.arange(3000) >= 25)] = None
    model = CrowdClassifier().fit(X, y)
    assert (model.predict(X) == np.where(X[:, 0] > 0, "a", "b")).mean() > 0.9

    def advice(**more):
        return next(s for s in Report(model, X, y, **more).steps if s.section == "classifier")

    assert advice().action.startswith("Have a random sample")
    assert advice(accuracy=Accuracy(0.96, 0.82, 1, 25)).action.startswith("Use the classifier")
    assert advice(accuracy=Accuracy(0.8, 0.4, 1, 5)).action.startswith("Have a random sample")
    assert advice(accuracy=Accuracy(0.5, 0.38, 0.62, 60)).action.startswith("Do not rely")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("features", [True, False])
def test_gold_alone_checks_a_machine(features):
    X = np.random.default_rng(0).normal(size=(200, 2))
    truth = np.where(X[:, 0] > 0, "a", "b")
    y = Responses.from_frame(pd.DataFrame({"item": range(200), "annotator": "gpt", "label": truth}))
    X, gold = X if features else None, dict(enumerate(truth[:60]))
    found = Report(CrowdClassifier(machines=["gpt"]).fit(X, y, gold), X, y, gold)
    page = found.to_html()
    assert "nothing has checked" not in page
    assert all(f'id="{step.section}"' in page for step in found.steps)
    assert not features or found.comparison.table["agreement"]["method"] > 0.9
