"""The loop round a real Label Studio server, which `.ci/label-studio` starts."""

import json
import os
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest

from unsure_learn import read_responses
from unsure_learn.cli import main

pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif("LABEL_STUDIO_URL" not in os.environ, reason="run by .ci/label-studio"),
]

CONFIG = """<View>
  <Text name="review" value="$text"/>
  <Choices name="sentiment" toName="review">
    <Choice value="Positive"/><Choice value="Negative"/>
  </Choices>
</View>"""
WORDS = {
    "Positive": ["great", "sturdy", "excellent", "lovely", "perfect"],
    "Negative": ["broken", "flimsy", "awful", "useless", "poor"],
}
RNG = np.random.default_rng(0)
# The ids are small numbers, as Label Studio's own are, so a join by task number would go through.
TRUTH = pd.Series(RNG.choice(list(WORDS), 1000), range(1, 1001))
TEXTS = pd.Series(
    [f"Lamp {k} is {' and '.join(RNG.choice(WORDS[label], 2))}." for k, label in TRUTH.items()],
    TRUTH.index,
)


@pytest.fixture
def server():
    headers = {"Authorization": f"Token {os.environ['LABEL_STUDIO_TOKEN']}"}
    url, hooks = os.environ["LABEL_STUDIO_URL"], {"response": [httpx.Response.raise_for_status]}
    with httpx.Client(
        base_url=url, headers=headers, timeout=120, trust_env=False, event_hooks=hooks
    ) as client:
        yield client


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TEXTS.rename("text").to_csv("items.csv", index_label="item")

    def command(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        printed = "".join(capsys.readouterr())
        assert not stop.value.code, printed
        return printed

    return command


def new_project(server):
    return server.post("/api/projects/", json={"title": "Lamps", "label_config": CONFIG}).json()[
        "id"
    ]


def answer(server, project, file):
    """Import a file of tasks, answer each new one from its text, and give those items' ids."""
    upload = {"file": (file, Path(file).read_bytes())}
    server.post(f"/api/projects/{project}/import", files=upload)
    tasks = server.get("/api/tasks/", params={"project": project, "page_size": 1000}).json()[
        "tasks"
    ]
    tasks = [task for task in tasks if not task["total_annotations"]]
    for task in tasks:
        label = next(
            k for k, words in WORDS.items() if any(w in task["data"]["text"] for w in words)
        )
        result = {"from_name": "sentiment", "to_name": "review", "type": "choices"}
        work = {"result": [result | {"value": {"choices": [label]}}]}
        server.post(f"/api/tasks/{task['id']}/annotations/", json=work)
    return [task["data"]["item"] for task in tasks]


def export(server, project, kind, file):
    reply = server.get(f"/api/projects/{project}/export", params={"exportType": kind})
    Path(file).write_bytes(reply.content)


@pytest.mark.parametrize(
    ("kind", "suffix"), [("JSON", "json"), ("JSON_MIN", "json"), ("CSV", "csv")]
)
def test_two_rounds_and_an_audit(server, run, kind, suffix):
    project, file, asked = new_project(server), f"export.{suffix}", []
    for answers in "", file:
        run(f"next {answers} --features items.csv --size 20 --out tasks.json")
        asked += answer(server, project, "tasks.json")
        export(server, project, kind, file)
    assert len(asked) == 40

    for features in "", "--features items.csv":
        run(f"fit {file} {features} --out run --no-report")
        labels = pd.read_csv("run/labels.csv", index_col="item")
        assert set(labels.index[labels.answers > 0]) == set(asked)
        assert (labels.label[asked] == TRUTH[asked]).all()
    assert (labels.label == TRUTH).mean() > 0.95

    project = new_project(server)
    run("next --features items.csv --audit --size 60 --seed 0 --out audit.json")
    sample = answer(server, project, "audit.json")
    export(server, project, kind, f"gold.{suffix}")
    printed = run(f"evaluate run/labels.csv --gold gold.{suffix} --max-error 0.05")
    assert f"Accuracy:   {(labels.label == TRUTH)[sample].mean():.1%}" in printed
    assert "Sample:     60 of 1,000" in printed
    assert "Warning" not in printed

    # Too small an error to promise, so every other item is to be checked.
    audit = f"--gold gold.{suffix} --max-error 0.01 --features items.csv --out check.json"
    run(f"evaluate run/labels.csv {audit}")
    Path("check.json").write_text(json.dumps(json.loads(Path("check.json").read_text())[:10]))
    checked = answer(server, project := new_project(server), "check.json")
    export(server, project, kind, f"checked.{suffix}")
    answers = read_responses(f"checked.{suffix}").to_frame()
    assert dict(zip(answers["item"], answers.label, strict=True)) == TRUTH[checked].to_dict()
