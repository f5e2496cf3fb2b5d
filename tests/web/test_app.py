import asyncio
import io
import mimetypes
import re
from functools import partial
from urllib.parse import urljoin

import pandas as pd
import pytest
from PIL import Image

from unsure_learn import Session
from unsure_learn.active import Strategy
from unsure_learn.project import Catalogue
from unsure_learn.web.batches import Batches


class Alternate(Strategy):
    """A new item, then gold, and so on."""

    def choose(self, turn):
        gold = turn.unseen(turn.data.gold_rows)
        return gold[0] if len(turn.mine) % 2 and len(gold) else turn.best()


@pytest.fixture
def site(make_project, make_site):
    return make_site(*make_project(strategy=Alternate(), images=True))


def test_gold_looks_like_any_item_until_it_is_answered(site):
    new = site.post("next")
    gold = site.answer(0)
    assert site.session.ask("ann").kind == "gold"
    blank = {"ticket": None, "text": None}
    assert {**gold["item"], **blank} == {**new["item"], **blank}
    assert gold["feedback"] is None
    assert not re.search("secret|gold|Because", str(gold) + site.client.get(site.link()).text)
    after = site.answer(1)
    assert (after["feedback"]["correct"], after["feedback"]["choice"]) == (False, 0)
    assert after["feedback"]["explanation"].startswith("Because")
    assert after["undo"] is None
    refused = site.client.post(f"{site.link()}/undo", json={"ticket": gold["item"]["ticket"]})
    assert (refused.status_code, site.session.n_answers()) == (400, 2)


def test_a_request_sent_twice_counts_once(site):
    ticket = site.post("next")["item"]["ticket"]
    first = site.post("answer", ticket=ticket, choice=1, seconds=1.25)
    assert site.post("answer", ticket=ticket, choice=1) == first
    assert "already answered “dog”" in site.post("answer", ticket=ticket, choice=0)["notice"]
    history = site.session.history(times=True)
    assert history[["label", "seconds"]].to_numpy().tolist() == [["dog", 1.25]]
    undone = site.post("undo", ticket=ticket)
    assert site.post("undo", ticket=ticket) == undone
    assert (undone["item"]["ticket"], undone["answered"]) == (ticket, 0)


def test_a_link_opens_only_its_own_pages_and_items(site):
    item, token = site.post("next")["item"], site.project.team.invite("ann")
    picture = site.client.get(f"{site.link()}/image/{item['ticket']}")
    assert Image.open(io.BytesIO(picture.content)).getpixel((0, 0))[0] == int(item["text"][:2])
    for path in [
        *("/", "/docs", "/openapi.json", "/label/wrong", "/owner/é", "/static/page.sqlite"),
        *(f"/owner/{token}{tail}" for tail in ("", "/image/0", "/answers.csv")),
        f"{site.link('bob')}/image/{item['ticket']}",
        *(f"{site.link()}/image/{name}" for name in ("1", "1-0", "é", "9" * 30, "journal.sqlite")),
        f"{site.owner}/journal.csv",
    ]:
        assert site.client.get(path).status_code == 404, path
    for action in ("invite", "renew"):
        assert site.client.post(f"/owner/{token}/{action}", json={"name": "x"}).status_code == 404
    assert "no longer open" in site.post("answer", "bob", ticket=item["ticket"], choice=0)["notice"]
    assert site.session.n_answers() == 0


def test_a_replaced_link_stops_working(site):
    old = site.link("Ann")
    assert site.link(" ann ") == old
    new = site.client.post(f"{site.owner}/invite", json={"name": "ann", "renew": True}).json()
    assert [site.client.get(link).status_code for link in (old, new["link"])] == [404, 200]
    assert site.client.post(f"{site.owner}/invite", json={"name": " "}).status_code == 400


def test_replacing_the_owners_link_costs_no_answer(site):
    ticket = site.post("next")["item"]["ticket"]
    new = f"/owner/{site.client.post(f'{site.owner}/renew').json()['token']}"
    assert [site.client.get(link).status_code for link in (site.owner, new)] == [404, 200]
    assert site.post("answer", ticket=ticket, choice=1)["saved"] == "dog"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"choice": 3}, 400),
        ({"choice": -1}, 400),
        ({"choice": 0, "seconds": -1}, 400),
        ({"choice": "cat"}, 422),
        ({}, 422),
        ({"choice": 0, "padding": "x" * 5000}, 413),
    ],
)
def test_a_bad_answer_changes_nothing(site, body, status):
    before = site.post("next")
    body = {"ticket": before["item"]["ticket"], **body}
    response = site.client.post(f"{site.link()}/answer", json=body)
    assert (response.status_code, list(response.json())) == (status, ["error"])
    assert site.post("next") == before


def test_answers_are_kept_even_if_choosing_the_next_item_fails(make_project):
    class Broken(Strategy):
        def choose(self, turn):
            return 1 // 0 if turn.annotator == 0 and len(turn.mine) else turn.best()

    session, _ = make_project(strategy=Broken())
    batches = Batches(session)

    def step(query):
        session.tell(query, "cat")
        return session.ask(query.annotator)

    async def together():
        jobs = (batches.run(partial(step, session.ask(name))) for name in "abc")
        return await asyncio.gather(*jobs, return_exceptions=True)

    failed, *served = asyncio.run(together())
    assert isinstance(failed, ZeroDivisionError)
    assert [query.annotator for query in served] == ["b", "c"]
    assert Session.open(session.path, Broken()).n_answers() == 3


def test_names_stay_text_and_nothing_comes_from_the_network(site):
    site.answer(2, "<b>=eve</b>")
    for path in (site.link("<b>=eve</b>"), site.owner):
        response = site.client.get(path)
        assert "&lt;b&gt;=eve" in response.text
        assert not re.search("<b>|<i>fox|https?:", response.text)
        assert "default-src 'self'" in response.headers["content-security-policy"]
        assert response.headers["referrer-policy"] == "no-referrer"


def test_the_owner_sees_each_labellers_figures(site):
    assert "No answers yet" in site.client.get(site.owner).text
    for choice, seconds in [(None, 1), (0, 2), (1, 4), (0, 90)]:
        site.answer(choice, "=ann", seconds)
    text = " ".join(re.sub("<[^>]*>", " ", site.client.get(site.owner).text).split())
    assert "1 of 20 items labelled, and 1 unsure for everyone asked. 4 answers, 10 gold" in text
    assert "=ann 4 25% – 1 of 2 3.0 s" in text
    answers = pd.read_csv(io.BytesIO(site.client.get(f"{site.owner}/answers.csv").content))
    assert answers["item"].tolist()[1::2] == ["secret-000", "secret-001"]
    assert answers["label"].tolist() == ["unsure", "cat", "dog", "cat"]
    assert set(answers["annotator"]) == {"'=ann"}


def test_a_project_made_in_python_shows_its_features_and_runs_out(tmp_path, make_site):
    site = make_site(Session([[0.5, 2.0]], [1, 2], path=tmp_path), Catalogue(tmp_path))
    assert "needs some more" in site.client.get(f"{site.owner}?accuracy=true").text
    assert site.client.get(f"{site.owner}/labels.csv").text.startswith("item,label,confidence")
    assert site.post("next")["item"]["fields"] == [["feature 0", "0.5"], ["feature 1", "2"]]
    assert site.answer(1)["item"] is None


def test_a_text_that_ends_in_half_an_emoji_can_be_labelled(tmp_path, make_site):
    site = make_site(Session([[1.0]], [1, 2], path=tmp_path), Catalogue(tmp_path))
    site.catalogue.put(range(1), texts=["cut short \ud83d"])
    assert site.post("next")["item"]["text"].startswith("cut short")


def test_scripts_have_their_type_whatever_the_machine_says(make_project, make_site, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".svg"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("label.js")[0] == "text/plain"
    client = make_site(*make_project()).client
    for name, kind in {"label.js": "text/javascript", "shared.css": "text/css"}.items():
        assert client.get(f"/static/{name}").headers["content-type"].startswith(kind)


def test_a_body_may_come_in_chunks_up_to_the_limit(site):
    ticket = site.post("next")["item"]["ticket"]
    for padding, status in [(5000, 413), (10, 200)]:
        chunks = iter([f'{{"ticket": "{ticket}",'.encode(), b" " * padding, b'"choice": 1}'])
        headers = {"content-type": "application/json"}
        response = site.client.post(f"{site.link()}/answer", content=chunks, headers=headers)
        assert (response.status_code, site.session.n_answers()) == (status, status == 200)


def test_every_address_keeps_a_proxys_prefix(site):
    for path in (site.link(), site.owner):
        moved = site.client.get(f"{path}/", follow_redirects=False).headers["location"]
        assert urljoin(f"/prefix{path}/", moved) == f"/prefix{path}"
    for path in ("/", "/label/wrong", "/a/b/c/", site.link(), site.owner):
        addresses = re.findall(r'(?:href|src)="([^"#]+)"', site.client.get(path).text)
        found = [urljoin(f"/prefix{path}", address) for address in addresses]
        assert "/prefix/static/base.css" in found
        assert all(address.startswith("/prefix/") for address in found)
