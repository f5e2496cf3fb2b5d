import numpy as np
import pandas as pd
import pytest

from unsure_learn import CrowdClassifier
from unsure_learn.crowd.verdicts import judge_annotators


def simulated(rng, truth, accuracy):
    return np.where(rng.random(len(truth)) < accuracy, truth, 1 - truth).astype(object)


def verdicts(table, gold=None):
    judged = judge_annotators(CrowdClassifier().fit(None, pd.DataFrame(table), gold))
    return judged.set_index("annotator")["verdict"].to_dict()


@pytest.mark.parametrize("seed", range(5))
def test_careless_is_told_from_often_unsure_and_from_too_few_answers(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=120)
    table = {name: simulated(rng, truth, 0.95) for name in ("ann", "bob", "doubter")}
    table["doubter"][rng.random(120) < 0.45] = "unsure"
    table["guesser"], table["newcomer"] = (simulated(rng, truth, 0.6) for _ in range(2))
    table["newcomer"][6:] = None
    assert list(verdicts(table).items())[:3] == [
        ("guesser", "careless"),
        ("doubter", "often unsure"),
        ("newcomer", "too few answers"),
    ]


def test_where_everyone_is_often_unsure_nobody_stands_out():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=150)
    table = pd.DataFrame({name: simulated(rng, truth, 0.95) for name in "abc"})
    assert set(verdicts(table.mask(rng.random(table.shape) < 0.4, "unsure")).values()) == {"sound"}


def test_someone_who_saw_only_one_class_is_not_careless_for_naming_it():
    truth = np.arange(90) % 2
    table = {"ann": truth, "bob": truth, "cy": np.where(truth == 1, truth, None)}
    assert verdicts(table)["cy"] == "sound"


def test_answers_that_nothing_checks_get_no_verdict():
    table = {
        name: np.where(np.arange(90) % 3 == k, np.arange(90) % 2, None)
        for k, name in enumerate("abc")
    }
    assert set(verdicts(table).values()) == {"too few answers"}


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize(("accuracy", "verdict"), [(0.5, "careless"), (0.9, "sound")])
def test_gold_is_enough_to_judge_a_lone_annotator(accuracy, verdict):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=100)
    assert verdicts({"ann": simulated(rng, truth, accuracy)}, truth) == {"ann": verdict}


def test_someone_with_one_steady_confusion_is_biased_and_not_careless():
    truth = np.array(["cat", "fox", "fox"])[np.arange(300) % 3]
    truth[:30] = "dog"
    table = {"ann": truth, "bob": truth, "cy": truth.copy()}
    table["cy"][(truth == "fox") & (np.arange(300) % 2 == 0)] = "cat"
    first = judge_annotators(CrowdClassifier().fit(None, pd.DataFrame(table))).iloc[0]
    assert (first["annotator"], first["verdict"]) == ("cy", "biased")
    assert first["reason"].startswith("Often answers 'cat' for 'fox': about 70%")
