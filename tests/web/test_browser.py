"""The pages in Chromium, against the real command."""

import re
import signal

import pytest

from unsure_learn.project import Project

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect


def shown(page):
    """The row on show, once the page takes keys."""
    expect(page.locator("#work")).to_have_attribute("aria-busy", "false", timeout=30_000)
    return int(page.inner_text("#item > p").split()[0])


def test_labelling_by_keyboard_through_a_reload_and_a_restart(make_project, server, page):
    session, _ = make_project(images=True)
    server.start()
    page.goto(server.link)
    while (row := shown(page)) not in session.gold():
        page.keyboard.press(str(row % 3 + 1))
    assert page.locator("#item img").count() == 1
    assert "<b>bold</b>" in page.inner_text("#item table")
    page.keyboard.press(str((shown(page) + 1) % 3 + 1))
    expect(page.locator("#feedback")).to_contain_text(re.compile(r"Not quite.*Because <img", re.S))
    assert page.locator("b, i, [onerror]").count() == 0
    shown(page)
    page.keyboard.press("z")
    page.keyboard.press("Enter")
    while (row := shown(page)) in session.gold():
        page.keyboard.press(str(row % 3 + 1))
        expect(page.locator("#verdict")).to_contain_text("Right.")
        shown(page)
        page.keyboard.press("Enter")

    before = session.n_answers()
    page.keyboard.press("u")
    assert shown(page) != row
    assert session.history()["label"].iloc[-1] == "unsure"
    page.keyboard.press("z")
    assert (shown(page), session.n_answers()) == (row, before)
    page.reload()
    assert shown(page) == row

    server.stop()
    page.keyboard.press("2")
    expect(page.locator("#alert")).to_contain_text("Cannot reach the server")
    server.start()
    assert shown(page) != row
    expect(page.locator("#alert")).to_be_hidden()
    history = session.history(times=True)
    assert history[["item", "label"]].to_numpy()[before:].tolist() == [[row, "dog"]]
    assert history["seconds"].iloc[-1] > 0

    page.goto(server.owner)
    expect(page.locator("#answers")).to_have_text(str(before + 1))
    expect(page.locator("#glance")).to_contain_text("settled", timeout=30_000)
    page.get_by_label("Name").fill("<b>Kim</b>")
    page.keyboard.press("Enter")
    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_navigation():
        page.get_by_text("Replace it").click()
    assert page.url != server.owner
    page.locator("tr", has_text="<b>Kim</b>").get_by_text("Open").click()
    expect(page.locator("header")).to_contain_text("<b>Kim</b> · 0 answered")
    assert server.stop(signal.SIGINT) == 0


def test_100_classes_on_a_phone(make_project, server, page):
    classes = [f"{a}{b} tree" for a in "abcdefghij" for b in "qrstuvwxyz"]
    session, _ = make_project(classes, n=200, strategy="random")
    server.start()
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(server.link)
    for typed in ("42", "JU", "z tr"):
        shown(page)
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
    shown(page)
    page.get_by_text("jz tree").click()
    shown(page)
    page.keyboard.press("?")
    shown(page)
    expected = [classes[41], "ju tree", "az tree", "jz tree", "unsure"]
    assert session.history()["label"].tolist() == expected
    page.keyboard.press("Control+z")
    shown(page)
    assert session.n_answers() == 4
    for part in ("#item", "#search", "#unsure", "#undo"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


@pytest.fixture
def open_page(make_project, server, page):
    """Opens the labelling page of a project with these classes, and gives its session."""

    def start(classes=("cat", "dog"), **options):
        options = {"n": 3 * len(classes) + 30, "strategy": "random", "audit": False, **options}
        session, _ = make_project(classes, **options)
        server.start()
        page.goto(server.link)
        shown(page)
        return session

    return start


@pytest.mark.parametrize(
    ("classes", "typed", "stored"),
    [
        (list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), [*"auz?"], [*"AUZ", "unsure"]),
        (list(range(30)), ["5", "15", "1\n", "0", "29\n"], [5, 15, 1, 0, 29]),
        ([-1, 0, 1], ["1", "-1", "0"], [1, -1, 0]),
        (["5 stars", "2 stars", "1 star", "spam"], [*"15a"], ["1 star", "5 stars", "spam"]),
        (["other", "b", "a"], [*"a1u"], ["a", "other", "unsure"]),
    ],
)
def test_keys_that_spell_a_class_store_that_class(open_page, page, classes, typed, stored):
    session = open_page(classes)
    for keys in typed:
        page.keyboard.type(keys)
        shown(page)
    assert session.history()["label"].tolist() == stored
    page.keyboard.press("Control+z")
    shown(page)
    assert session.n_answers() == len(stored) - 1


def test_the_search_finds_a_class_however_it_is_typed(open_page, page):
    wanted = {
        "Péché": "Péché",
        "pêche": "Pêche",
        "owl great": "Great Horned Owl",
        "black throated": "Black-throated Blue Warbler",
        "cooper's": "Cooper’s Hawk",
        "c#": "C#",
    }
    others = ["C", "C++", *(f"other {k}" for k in range(52))]
    session = open_page(sorted([*wanted.values(), *others], reverse=True))
    for typed in wanted:
        page.fill("#search", typed)
        page.keyboard.press("Enter")
        shown(page)
    assert session.history()["label"].tolist() == list(wanted.values())
    page.fill("#search", "zebra")
    expect(page.get_by_text("No class matches")).to_be_visible()


@pytest.mark.parametrize("second", ["1", "2"])
def test_a_second_key_does_not_answer_the_next_item_unseen(open_page, page, second):
    session = open_page()
    # Timed in the page, where a busy machine cannot stretch the gap.
    page.evaluate(
        """async (second) => {
          const press = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
          press("1");
          await new Promise((resume) => setTimeout(resume, 110));
          press(second);
        }""",
        second,
    )
    shown(page)
    assert session.history()["label"].tolist() == ["cat"]


def test_an_undo_that_does_nothing_says_so(open_page, page, server, browser):
    session = open_page()
    page.keyboard.press("1")
    shown(page)
    with browser.new_page() as other:
        other.goto(server.link)
        shown(other)
        other.keyboard.press("2")
        shown(other)
    page.keyboard.press("z")
    expect(page.locator("#status")).to_contain_text("Nothing was undone")
    assert session.n_answers() == 2


def test_a_reload_keeps_the_explanation_of_gold(open_page, page):
    session = open_page(strategy="coach", images=True)
    while (row := shown(page)) not in session.gold():
        page.keyboard.press(str(row % 2 + 1))
    page.keyboard.press("u")
    shown(page)
    page.reload()
    assert shown(page) == row
    expect(page.locator("#explanation")).to_contain_text("Because")
    page.keyboard.press("Enter")
    shown(page)
    page.reload()
    assert shown(page) != row
    expect(page.locator("#feedback")).to_be_hidden()


def test_a_hung_server_and_a_replaced_link_are_named(open_page, page, server):
    session = open_page(images=True)
    server.process.send_signal(signal.SIGSTOP)
    page.keyboard.press("1")
    expect(page.locator("#alert")).to_contain_text("slow to answer", timeout=6000)
    server.process.send_signal(signal.SIGCONT)
    shown(page)
    expect(page.locator("#alert")).to_be_hidden()

    def replace_the_link(route):
        with Project(session.path) as project:
            project.team.invite("me", renew=True)
        route.continue_()

    page.route("**/image/*", replace_the_link, times=1)
    page.keyboard.press("1")
    expect(page.locator("#alert")).to_contain_text("This link no longer works")


def test_the_owners_changes_reach_an_open_page(open_page, page):
    session = open_page()
    with Project(session.path) as project:
        project.rename_class("cat", "zebra")
        project.add_class("ant")
        project.catalogue.configure(instructions="Look at the ears.")
    page.keyboard.press("2")
    expect(page.locator("#choices span")).to_have_text(["zebra", "dog", "ant"])
    shown(page)
    page.get_by_role("button", name="Instructions").press("Enter")
    expect(page.get_by_text("Look at the ears.")).to_be_visible()
    page.keyboard.press("1")
    page.keyboard.press("Escape")
    assert session.history()["label"].tolist() == ["dog"]
    with Project(session.path) as project:
        project.team.pause("me")
    page.keyboard.press("3")
    expect(page.locator("#item")).to_contain_text("paused")
    assert session.history()["label"].tolist() == ["dog", "ant"]


def test_the_owner_runs_the_project_by_keyboard(open_page, page, server):
    session = open_page()
    for key in "12u":
        page.keyboard.press(key)
        shown(page)
    page.goto(server.owner)
    item = page.locator("#review .item").first
    expect(item).to_contain_text("<b>bold</b>", timeout=30_000)
    row = int(item.get_attribute("data-row"))
    item.get_by_role("button", name="dog").press("Enter")
    expect(item.get_by_text("Settled as dog")).to_be_visible()
    assert session.gold()[row][0] == "dog"
    item.get_by_role("button", name="Take back").press("Enter")
    expect(item.get_by_text("Settled as")).to_be_hidden()
    assert row not in session.gold()

    page.get_by_role("button", name="Set aside").press("Enter")
    expect(page.get_by_role("button", name="Bring back")).to_be_focused()
    assert session.n_answers() == 0
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Set aside")).to_be_focused()
    page.once("dialog", lambda dialog: dialog.accept("ann"))
    page.get_by_role("button", name="Rename").press("Enter")
    expect(page.locator("#people")).to_contain_text("ann")
    assert session.history()["annotator"].tolist() == ["ann"] * 3

    page.get_by_label("Name").fill("Ann")
    page.keyboard.press("Enter")
    expect(page.locator("#alert")).to_contain_text("already a labeller called 'ann'")
    expect(page.get_by_label("Name")).to_have_value("Ann")


def test_a_change_that_fails_on_a_phone_is_seen_to_fail(open_page, page, server):
    open_page()
    page.set_viewport_size({"width": 390, "height": 400})
    page.goto(server.owner)
    page.context.set_offline(True)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Replace", exact=True).click()
    expect(page.locator("#alert")).to_contain_text("may not have been made")
    expect(page.locator("#alert")).to_be_in_viewport(ratio=1)
