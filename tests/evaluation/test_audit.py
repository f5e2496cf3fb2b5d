import warnings

import numpy as np
import pandas as pd
import pytest

from unsure_learn.evaluation import SampleWarning, evaluate

pytestmark = pytest.mark.filterwarnings("error")

#: From the chance that a label is right to the confidence that is stated for it.
CONFIDENCES = {
    "calibrated": lambda p, rng: p,
    "overconfident": lambda p, rng: 1 - (1 - p) ** 6,
    "tied": lambda p, rng: p.round(1),
    "useless": lambda p, rng: rng.random(len(p)),
    "backwards": lambda p, rng: 1.5 - p,
    "constant": lambda p, rng: np.ones(len(p)),
}


def pool(rng, kind="calibrated", size=2000):
    chance = 0.5 + 0.5 * rng.beta(2, 1, size)
    truth = rng.integers(2, size=size)
    label = np.where(rng.random(size) < chance, truth, 1 - truth)
    confidence = CONFIDENCES[kind](chance, rng)
    return pd.DataFrame({"item": range(size), "label": label, "confidence": confidence}), truth


def sample(rows, truth):
    return dict(zip(rows, truth[rows], strict=True))


@pytest.mark.parametrize("audits", [100, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", CONFIDENCES)
def test_the_promised_error_holds(kind, audits):
    rng = np.random.default_rng(0)
    errors, held = [], []
    with warnings.catch_warnings(record=True) as false_alarms:
        warnings.simplefilter("always")
        for _ in range(audits):
            labels, truth = pool(rng, kind)
            result = evaluate(labels, sample(rng.choice(2000, 250, replace=False), truth))
            wrong = labels.label != truth
            errors.append((wrong & (labels.confidence >= result.threshold(0.05))).mean())
            held.append(result.low <= 1 - wrong.mean() <= result.high)
    assert np.mean(np.array(errors) <= 0.05) >= 0.95
    assert np.mean(held) >= 0.92
    assert len(false_alarms) <= 2
    if kind != "constant":  # the promise is not kept by accepting nothing
        assert np.mean(errors) > (0.005 if kind == "tied" else 0.02)


def test_the_threshold_stops_above_the_first_error_too_many():
    labels = pd.DataFrame({"item": range(100), "label": "a", "confidence": np.arange(100) / 101})
    result = evaluate(labels, {k: "b" if k in (10, 50, 90) else "a" for k in range(100)})
    assert result.threshold(0.05) == 0.5  # 100 items allow one error, and 50 / 101 is the second
    assert result.threshold(0.03) == 0.9
    assert result.threshold(0.02) == np.inf
    assert result.threshold(0.2) == 0
    for wrong in (0, 1, 5, -0.1, np.nan):
        with pytest.raises(ValueError, match="must be a share"):
            result.threshold(wrong)


def test_to_check_has_the_unaccepted_items_outside_the_sample():
    rng = np.random.default_rng(0)
    labels, truth = pool(rng)
    labels = labels.astype({"label": object})
    labels.loc[0, "label"], labels.loc[1, "label"], labels.loc[2, "confidence"] = "?", None, np.nan
    rows = rng.choice(np.arange(3, 2000), 300, replace=False)
    result = evaluate(labels, sample(rows, truth))
    checked = result.to_check(0.05)
    below = set(labels.item[labels.confidence < result.threshold(0.05)])
    assert set(checked.item) == (below | {0, 1, 2}) - set(rows)
    assert checked.confidence[3:].is_monotonic_increasing


def test_spellings_unsure_labels_and_a_class_that_is_never_predicted():
    labels = {"ID": ["1", "2", "3", "4"], "Prediction": ["Cat", "cat ", "unsure", "dog"]}
    truth = pd.Series({1: "CAT", 2: "fox", 3: "dog", 4: "dog"})
    for given in truth, truth.to_dict(), truth.rename("label").rename_axis("item").to_frame():
        result = evaluate(labels, given)
        assert (result.accuracy, result.size, result.unlabelled) == (0.5, 4, 1)
        assert result.classes.recall.to_dict() == {"Cat": 1, "dog": 0.5, "fox": 0}
        assert result.macro_f1 == pytest.approx(4 / 9)
    with pytest.raises(ValueError, match="needs the labels' confidence"):
        result.threshold()


@pytest.mark.parametrize("form", [list, np.array, pd.Series, lambda cells: dict(enumerate(cells))])
def test_plain_labels(form):
    result = evaluate(form(["a", "b", "b"]), form(["a", None, "a"]))
    assert (result.size, result.accuracy) == (2, 0.5)


def test_probabilities_stand_for_the_confidence():
    labels, truth = pool(np.random.default_rng(0))
    p_1 = labels.confidence.where(labels.label == 1, 1 - labels.confidence)
    predictions = labels[["item", "label"]].assign(p_0=1 - p_1, p_1=p_1)
    known = sample(np.arange(0, 2000, 5), truth)
    assert evaluate(predictions, known).threshold() == evaluate(labels, known).threshold()


@pytest.mark.parametrize(
    ("change", "truth", "message"),
    [
        ({}, {}, "no gold labels"),
        ({}, {7: "a"}, "not among the items"),
        ({}, {1: 0, 2: 1}, "Spell them alike"),
        ({}, {1: "unsure"}, "must be a class"),
        ({"item": [1, 1]}, {1: "a"}, "'1' has several rows"),
        ({"confidence": ["high", "low"]}, {1: "a"}, "must hold numbers"),
    ],
)
def test_refusals(change, truth, message):
    with pytest.raises(ValueError, match=message):
        evaluate({"item": [1, 2], "label": ["a", "b"]} | change, truth)


def test_a_sample_that_is_not_fair_is_named():
    rng = np.random.default_rng(0)
    labels, truth = pool(rng)
    drawn = rng.choice(2000, 100, replace=False)
    inside = labels.item.isin(drawn)
    cases = {
        "lie together": (labels, np.arange(100)),
        "less confident": (labels, labels.confidence.to_numpy().argsort()[:100]),
        "other shares": (labels, rng.choice(labels.item[labels.label == 1], 100)),
        "trained.*confidence 1": (
            labels.assign(confidence=labels.confidence.mask(inside, 1)),
            drawn,
        ),
        "trained.*more answers": (labels.assign(answers=inside | (labels.item % 5 == 0)), drawn),
        "left out": (labels.drop(index=drawn[0]), drawn),
    }
    for message, (frame, rows) in cases.items():
        with pytest.warns(SampleWarning, match=message):
            evaluate(frame, sample(rows, truth))


def test_a_sample_of_the_unanswered_items_speaks_for_those_alone():
    rng = np.random.default_rng(0)
    labels, truth = pool(rng)
    labels["answers"] = (labels.confidence < 0.7).astype(int)
    anywhere = evaluate(labels, sample(rng.choice(2000, 250, replace=False), truth))
    rest = rng.choice(labels.item[labels.answers == 0], 250, replace=False)
    assert evaluate(labels, sample(rest, truth)).unanswered_only
    assert not anywhere.unanswered_only
