import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from unsure_learn.evaluation import evaluate

RNG = np.random.default_rng(0)
LABELS = pd.DataFrame({"item": range(1000), "label": RNG.choice(["cat", "dog"], 1000)})
LABELS["confidence"] = RNG.uniform(0.5, 1, 1000).round(3)
TRUTH = LABELS[["item"]].assign(
    label=LABELS.label.where(RNG.random(1000) < LABELS.confidence, "fox")
)
GOLD = TRUTH.sample(300, random_state=0)
EVALUATE = "evaluate labels.csv --gold gold.csv"


@pytest.fixture
def run(command):
    LABELS.to_csv("labels.csv", index=False)
    GOLD.to_csv("gold.csv", index=False)
    return command


def test_the_figures_the_threshold_and_the_items_to_check(run):
    printed = run(EVALUATE + " --out check.csv")
    assert f"Accuracy:   {(GOLD.label != 'fox').mean():.1%}" in printed
    assert "Warning" not in printed
    threshold = float(re.search(r"at least (.*)", printed)[1])
    assert threshold == evaluate(LABELS, GOLD).threshold(0.05)
    check = pd.read_csv("check.csv")
    assert set(check["item"]) == set(LABELS["item"][LABELS.confidence < threshold]) - set(
        GOLD["item"]
    )
    assert (check.suggested == LABELS.label[check["item"]].to_numpy()).all()
    assert check.label.isna().all()


def test_the_items_to_check_as_tasks_with_their_content(run):
    LABELS[["item"]].assign(text=[f"text {k}" for k in range(1000)]).to_csv(
        "items.csv", index=False
    )
    run(EVALUATE + " --out check.json --features items.csv")
    tasks = [task["data"] for task in json.loads(Path("check.json").read_text())]
    assert len(tasks) > 100
    assert all(task["text"] == f"text {task['item']}" for task in tasks)


def test_other_ways_to_save_the_labels(run):
    expected = run(EVALUATE + " --max-error 0.1")
    LABELS.to_csv(
        "labels.csv", index=False, sep=";", decimal=",", header=["ID", "Prediction", "Score"]
    )
    assert run(EVALUATE + " --max-error 0.1") == expected
    LABELS.to_csv("labels.csv", index=False, header=["key", "said", "how sure"])
    assert "--item-column" in run(EVALUATE, 1)
    LABELS.to_csv("labels.csv", index=False, header=["key", "said", "how"])
    named = " --max-error 0.1 --item-column key --label-column said --confidence-column how"
    assert run(EVALUATE + named) == expected


def test_a_poor_sample_promises_nothing(run):
    GOLD[:40].to_csv("gold.csv", index=False)
    assert "needs a sample of at least 59" in run(EVALUATE + " --max-error 0.05")
    TRUTH[:300].to_csv("gold.csv", index=False)
    printed = run(EVALUATE + " --max-error 0.05")
    assert "Warning: The sample is not random" in printed
    assert "Promise:    none" in printed
    GOLD.assign(label=GOLD.label.mask(GOLD.label == "fox")).to_csv("gold.csv", index=False)
    assert "without a label" in run(EVALUATE)


@pytest.mark.parametrize("given", ["gold.csv", "--gold gold.csv"])
def test_a_sample_that_trained_the_model_is_named(run, given):
    LABELS.assign(annotator="ann").drop(columns="confidence").to_csv("answers.csv", index=False)
    GOLD.replace("fox", "cat").to_csv("gold.csv", index=False)
    run(f"fit answers.csv {given} --out run --no-report")
    assert "trained the model" in run("evaluate run/labels.csv --gold gold.csv")


def test_refusals(run):
    assert "--max-error must be a share" in run(EVALUATE + " --max-error 5", 1)
    assert "is an input" in run(EVALUATE + " --out gold.csv", 1)
    pd.concat([LABELS, LABELS]).to_csv("labels.csv", index=False)
    assert "one annotator or model at a time" in run(EVALUATE, 1)
    LABELS.assign(confidence="high").to_csv("labels.csv", index=False)
    assert "'high'" in run(EVALUATE, 1)
