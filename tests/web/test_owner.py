import pandas as pd
import pytest

from unsure_learn import Session
from unsure_learn.project import Catalogue


@pytest.fixture
def site(make_project, make_site):
    return make_site(*make_project(("cat", "dog"), strategy="random", audit=False, images=True))


def test_only_the_owner_can_change_anything(site):
    token = site.project.team.invite("ann")
    body = {"name": "ann", "new": "x", "on": True, "row": 20, "label": "cat", "text": "x"}
    actions = ["pause", "set-aside", "rename", "add-class", "rename-class", "settle", "reopen"]
    for action in (*actions, "instructions", "invite", "renew"):
        assert site.client.post(f"/owner/{token}/{action}", json=body).status_code == 404


@pytest.mark.parametrize(
    ("action", "body", "after"),
    [
        ("pause", {"name": "ann", "on": True}, ["ann", "cat"]),
        ("set-aside", {"name": "ann", "on": True}, ["ann", "cat"]),
        ("rename", {"name": "ann", "new": "Ann Lee"}, ["Ann Lee", "cat"]),
        ("rename-class", {"name": "cat", "new": "zebra"}, ["ann", "zebra"]),
        ("add-class", {"name": "ant"}, ["ann", "cat"]),
    ],
)
def test_no_change_loses_an_answer_given_or_under_way(site, action, body, after):
    site.answer(None)
    link, ticket = site.link(), site.answer(0)["item"]["ticket"]
    site.manage(action, **body)
    reply = site.client.post(f"{link}/answer", json={"ticket": ticket, "choice": 0}).json()
    assert reply["idle"] == ("paused" if "on" in body else None)
    history = Session.open(site.project.folder).history(aside=True)
    expected = [[after[0], "unsure"], after, after]
    assert history[["annotator", "label"]].to_numpy().tolist() == expected
    if "on" in body:
        site.manage(action, name="ann", on=False)
        assert site.post("next")["item"]
    assert site.session.n_answers() == 3


@pytest.mark.parametrize(
    ("action", "body", "message"),
    [
        ("invite", {"name": " Ann"}, "already a labeller called 'ann'"),
        ("rename", {"name": "bob", "new": "ANN"}, "already a labeller called 'ann'"),
        ("rename", {"name": "bob", "new": ""}, "1 to 80"),
        ("pause", {"name": "cy", "on": True}, "no labeller called 'cy'"),
        ("add-class", {"name": "Cat"}, "same class"),
        ("add-class", {"name": "unsure"}, "cannot be a class"),
        ("rename-class", {"name": "cat", "new": "dog"}, "same class"),
        ("settle", {"row": 20, "label": "fox"}, "not a class"),
        ("settle", {"row": 99, "label": "cat"}, "out of range"),
        ("settle", {"row": 0, "label": "dog"}, "gold already"),
    ],
)
def test_a_change_that_is_refused_says_why(site, action, body, message):
    site.link("ann"), site.link("bob")
    before = site.text()
    assert message in site.manage(action, 400, **body)["error"]
    assert site.text() == before


def test_the_least_settled_item_comes_first_and_can_be_settled_and_taken_back(site):
    rows = [row for row in range(10, 30) for _ in "ab"]
    labels = [["cat", "dog"][row % 2] for row in rows]
    labels[rows.index(20) + 1] = "dog"
    site.session.add_responses(
        pd.DataFrame({"item": rows, "annotator": ["ann", "bob"] * 20, "label": labels})
    )
    first = site.text().split("to make it gold.")[1].split("Take back")[0]
    for part in ("secret-020", "20 &lt;img", "cat ×1: ann", "dog ×1: bob"):
        assert part in first
    assert site.client.get(f"{site.owner}/image/20").headers["content-type"] == "image/png"
    before = site.project.assess().review
    for label in ("cat", "dog"):
        site.manage("settle", row=20, label=label)
        assert site.session.gold()[20][0] == label
    assert "secret-020" in site.text().split("settled last")[1]
    assert 20 not in site.project.assess().review["row"].tolist()
    for row in (20, 20, 0):
        site.manage("reopen", row=row)
    assert list(site.session.gold()) == list(range(10))
    assert site.project.assess().review["row"][0] == before["row"][0] == 20


def test_finished_is_told_from_waiting(tmp_path, make_site):
    session = Session([[0.0], [1.0], [2.0]], [1, 2], path=tmp_path, strategy="random")
    site = make_site(session, Catalogue(tmp_path))
    site.post("next", "bob")
    site.answer(0)
    assert site.answer(1)["idle"] == "waiting"
    assert "In progress" in site.text()
    assert site.answer(0, "bob")["idle"] == site.post("next")["idle"] == "finished"
    assert "Finished 3 of 3 items labelled" in site.text()


def test_items_that_everyone_is_unsure_of_explain_the_end(tmp_path, make_site):
    site = make_site(Session([[0.0], [1.0], [2.0]], [1, 2], path=tmp_path), Catalogue(tmp_path))
    for name in ("ann", "bob"):
        while site.post("next", name)["item"]:
            site.answer([0, None, 1][site.session.ask(name).item], name)
    assert site.post("next")["idle"] == "finished"
    assert "Finished" in site.text()
    assert "2 of 3 items labelled, and 1 unsure for everyone asked" in site.text()


def test_labellers_get_the_instructions_as_text(site):
    before = site.post("next")["edition"]
    site.manage("instructions", text="<b>Ears</b> first. " * 1000)
    assert site.post("next")["edition"] != before
    assert site.client.get(site.link()).text.count("&lt;b&gt;Ears") == 1000
