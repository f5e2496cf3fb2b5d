"""Every page at its worst, on each screen. PICTURES names a folder in which to keep screenshots."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from unsure_learn import CrowdClassifier, Responses
from unsure_learn.features import Items
from unsure_learn.project import Project
from unsure_learn.report import Report

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect

SCREENS = {"phone": (390, 720), "sideways": (844, 340), "laptop": (1280, 720)}
PEOPLE = [f"Annotator number {k:02} of the simulated team " + "w" * 38 for k in range(100)]
WORDS = "The card was charged twice for one order, and nobody has answered my letters. "
#: The elements that reach past the screen's edge, or that scroll sideways.
TOO_WIDE = """() => [...document.querySelectorAll("html, main *")].filter((e) =>
  e.checkVisibility() && !e.closest("svg") && (e.getBoundingClientRect().right > innerWidth + 1 ||
    (e.matches("html, .tall, #choices") && e.scrollWidth > e.clientWidth + 1))
).map((e) => e.outerHTML.slice(0, 80))"""


def crowded(folder, n_classes):
    """Items with long ids, texts and photos, and five simulated answers to most of them."""
    rng, n = np.random.default_rng(0), 600
    classes = [f"Billing / problem of kind {k:02} / a failed payment" for k in range(n_classes)]
    truth = rng.permutation(n) % n_classes
    photo = Image.effect_mandelbrot((800, 600), (-2, -1.2, 1, 1.2), 30)
    photo.save(folder / "photo.jpg")
    ids = [f"https://example.org/exports/{'x' * 60}/{row}/{'y' * 30}" for row in range(n)]
    texts = [f"{row} {WORDS * (1 + row % 7)}" for row in range(n)]
    items = Items(
        np.array(ids, object), pd.DataFrame({"text": texts, "photo": "photo.jpg"}), folder=folder
    )
    X = np.eye(n_classes)[truth] + rng.normal(0, 0.25, (n, n_classes))
    row, person = np.arange(500).repeat(5), np.arange(2500) % 100
    right = rng.random(2500) < np.where(person < 5, 0, 0.7)
    code = np.where(right, truth[row], rng.integers(n_classes + 1, size=2500))
    y = Responses.from_codes(row, person, code, items=ids, annotators=PEOPLE, classes=classes)
    return items, X, y, dict(zip(ids[-40:], np.array(classes)[truth[-40:]], strict=True))


def check_everywhere(page, name, also=lambda screen: None):
    page.evaluate(Path(os.environ["AXE_CORE"]).read_text("utf-8"))
    for screen, (width, height) in SCREENS.items():
        page.set_viewport_size({"width": width, "height": height})
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            if folder := os.environ.get("PICTURES"):
                page.screenshot(path=Path(folder, f"{name}-{screen}-{scheme}.png"), full_page=True)
            if (screen, scheme) in (("phone", "dark"), ("laptop", "light")):
                faults = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
                grave = [f for f in faults if f["impact"] in ("serious", "critical")]
                assert not [(f["id"], f["nodes"][0]["html"]) for f in grave], screen
        assert not page.evaluate(TOO_WIDE), screen
        also(screen)


@pytest.fixture(autouse=True)
def _needs_axe():
    if "AXE_CORE" not in os.environ:
        pytest.skip("AXE_CORE must name axe.min.js, from the npm package axe-core")


@pytest.mark.parametrize("n_classes", [10, 100])
def test_the_report(tmp_path, browser, n_classes):
    items, X, y, gold = crowded(tmp_path, n_classes)
    Report(CrowdClassifier().fit(X, y, gold), X, y, gold, items=items).save(tmp_path / "r.html")
    with browser.new_page() as page:
        events = []
        for kind in ("dialog", "pageerror", "console"):
            page.on(kind, lambda event, kind=kind: events.append(kind))
        page.on("request", lambda sent: sent.url[:4] in ("file", "data") or events.append(sent))
        page.goto((tmp_path / "r.html").as_uri())
        expect(page.locator(".more").first).to_be_hidden()
        page.locator("#annotators summary").first.press("Enter")
        expect(page.locator(".more").first).to_be_visible()
        assert set(page.locator("#classes .rows tbody th").all_inner_texts()) == set(y.classes)
        assert page.locator(".item img").first.evaluate("image => image.naturalWidth") == 240
        assert not events
        check_everywhere(page, f"report-{n_classes}")


@pytest.mark.parametrize("n_classes", [4, 100])
def test_the_pages_of_a_project(tmp_path, server, page, n_classes):
    items, X, y, gold = crowded(tmp_path, n_classes)
    features = Items.from_matrix(X, items.ids)
    with Project.create(
        server.folder, items, y.classes, gold, features=features, answers=y.to_frame()
    ) as project:
        for name in ["A newcomer " + "n" * 69, *PEOPLE]:
            project.team.invite(name)
        project.catalogue.configure(question="What is it about?", instructions=WORDS * 40)
        project.session.add_gold({}, dict.fromkeys(project.session.gold(), WORDS * 4))
    server.start()

    page.goto(server.owner)
    expect(page.locator("#review .item")).to_have_count(10, timeout=60_000)
    assert page.locator("#people tbody bdi").count() == 101
    check_everywhere(page, f"owner-{n_classes}")

    def usable(screen):
        photo, choices = (page.locator(part).bounding_box() for part in ("#item img", "#choices"))
        assert photo["height"] >= 200, screen
        assert choices["height"] >= 95, screen
        for part in ("#help", "#continue" if page.is_visible("#feedback") else "#unsure"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)

    page.goto(server.link)
    expect(page.locator("#work")).to_have_attribute("aria-busy", "false", timeout=60_000)
    check_everywhere(page, f"label-{n_classes}", usable)
    page.locator("#item").press("Enter")
    check_everywhere(
        page,
        f"viewer-{n_classes}",
        lambda _: expect(page.locator("#viewer img")).to_be_in_viewport(ratio=0.99),
    )
    page.keyboard.press("Escape")
    while not page.is_visible("#feedback"):
        page.click("#unsure")
        expect(page.locator("#work")).to_have_attribute("aria-busy", "false", timeout=60_000)
    check_everywhere(page, f"gold-{n_classes}", usable)
    page.click("#help")
    check_everywhere(page, f"instructions-{n_classes}")
