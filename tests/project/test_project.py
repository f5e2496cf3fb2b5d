import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from unsure_learn import UNSURE, Session
from unsure_learn.project import Catalogue, Project, export_project
from unsure_learn.project.creating import editing

WORDS = {"good": "a lovely and fine stay", "bad": "an awful and dirty room"}
ITEMS = pd.DataFrame(
    {
        "item": [f"r{row}" for row in range(20)],
        "review": [f"{words} for night {row}" for row in range(10) for words in WORDS.values()],
    }
)
ANSWERS = pd.DataFrame(
    {"item": ITEMS["item"][:8], "annotator": ["ann"] * 6 + ["bob"] * 2, "label": [*WORDS] * 4}
)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Project.create("p", ITEMS, list(WORDS), {"r19": "bad"}, answers=ANSWERS) as made:
        yield made


def test_labels_cover_every_item_with_each_classs_probability(project):
    project.add_class("never used")
    project.export("out")
    labels = pd.read_csv("out/labels.csv", keep_default_na=False)
    assert labels["item"].tolist() == ITEMS["item"].tolist()
    assert labels["label"].tolist() == [*WORDS] * 10
    assert labels["answers"].tolist() == [*WORDS] * 4 + [""] * 12
    proba = labels[["p_bad", "p_good", "p_never used"]]
    np.testing.assert_allclose(proba.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(proba.max(axis=1), labels["confidence"], atol=1e-4)
    assert labels.iloc[19][["gold", "p_bad"]].tolist() == [True, 1]


def test_answers_set_aside_are_exported_apart_until_they_come_back(project):
    def sizes():
        project.export("out")
        return [len(pd.read_csv(f"out/{name}.csv")) for name in ("answers", "set-aside")]

    project.team.set_aside("Bob")
    assert sizes() == [6, 2]
    project.team.set_aside("bob", False)
    assert sizes() == [8, 0]


def test_a_link_for_someone_with_earlier_answers_is_theirs(project):
    token = project.team.add("ANN")
    assert project.team.labeller(token) == "ann"
    project.team.pause("ann")
    project.team.rename("ann", "Ann")
    assert (project.team.labeller(token), project.team.is_paused("Ann")) == ("Ann", True)
    assert project.session.n_answers("Ann") == 6


def test_a_class_keeps_its_button(project):
    project.rename_class("good", "zesty")
    project.add_class(" awful ")
    assert project.classes == ["zesty", "bad", "awful"]
    project.session.rename_class("bad", "poor")
    assert project.classes == ["zesty", "poor", "awful"]


def test_a_typed_class_is_a_number_among_numbers(tmp_path):
    with Project.create(tmp_path, ITEMS, [2, 1]) as project:
        project.add_class("10")
        project.rename_class("2", "0")
        assert project.classes == [0, 1, 10]


def test_damaged_features_do_not_keep_the_answers_in(project):
    project.close()
    next(Path("p").glob("features-*")).write_bytes(b"damaged")
    with pytest.raises(ValueError, match=r"(?s)cannot be read.*answers are safe"):
        export_project("p", "out")
    assert pd.read_csv("out/answers.csv")[list(ANSWERS)].equals(ANSWERS)


@pytest.mark.parametrize("from_matrix", [False, True])
def test_lost_ids_are_never_replaced_by_row_numbers(project, from_matrix):
    project.close()
    if from_matrix:
        shutil.rmtree("p")
        Session(np.eye(2), [0, 1], path="p").close()
        (catalogue := Catalogue("p")).put(range(2), ids=[1, 2])
        catalogue.close()
    Path("p/page.sqlite").unlink()
    for attempt in (lambda: export_project("p", "out"), lambda: Project("p")) * 2:
        with pytest.raises(ValueError, match=r"lost its page\.sqlite"):
            attempt()
    assert not Path("out").exists()


def test_one_process_at_a_time_adds_items(project):
    with editing(project.folder), pytest.raises(ValueError, match="Another process"):
        project.add(ITEMS)
    assert project.add(ITEMS, answers=ANSWERS).known == 20
    assert project.session.n_answers() == 8


def test_a_released_project_can_be_run_in_every_way(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "cli" / "project-v1", tmp_path / "p")
    with Project(tmp_path / "p") as project:
        before, token = project.session.history(), project.team.links()["me"]
        project.team.rename("me", "Kim")
        project.team.set_aside("a")
        project.add_class("awful")
        project.rename_class("good", "zesty")
        project.settle(10, "awful")
    with Project(tmp_path / "p") as project:
        after = project.session.history(aside=True)
        assert after["label"].tolist() == before["label"].replace("good", "zesty").tolist()
        assert UNSURE in after["label"].tolist()
        assert (project.team.labeller(token), project.settled) == ("Kim", [10])
