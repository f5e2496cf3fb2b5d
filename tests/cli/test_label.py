import shutil
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

from unsure_learn import UNSURE, Session, read_responses
from unsure_learn.cli import main
from unsure_learn.cli.digits import make_digits
from unsure_learn.features import read_items
from unsure_learn.models import Model
from unsure_learn.project import Catalogue, Project

WORDS = {"good": "a lovely and fine stay", "bad": "an awful and dirty room"}
ITEMS = pd.DataFrame(
    {
        "item": [f"{row:03}" for row in range(24)],
        "review": [f"{words} for night {row}" for row in range(12) for words in WORDS.values()],
        "nights": np.arange(24) % 5,
        "verdict": [*WORDS] * 2 + [""] * 20,
    }
)
GOLD = "item,label,explanation\n000,Good,=Kind words\n001,bad,\n002,good,\n003,bad,\n"
START = "label p --items items.csv --classes good,bad,unsure --gold gold.csv --seed 0 --no-serve"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ITEMS[:20].to_csv("items.csv", index=False)
    Path("gold.csv").write_text(GOLD)

    def command(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(line.split())
        said = "".join(capsys.readouterr())
        assert ending.value.code == status, said
        return said

    return command


def answer(rounds):
    with Session.open("p") as session:
        for turn in range(rounds):
            query = session.ask("ab"[turn % 2])
            session.tell(query, UNSURE if turn == 5 else [*WORDS][query.item % 2])
        return session.history()


def test_from_files_to_a_model_and_back_into_fit(run):
    assert "20 items (4 gold), 2 classes" in run(f"{START} --labellers a,b")
    catalogue = Catalogue("p")
    assert (catalogue.setting("order"), list(Project("p").team.links())) == (
        ["good", "bad"],
        ["a", "b"],
    )
    shown = {"text": ITEMS["review"][1], "fields": [["nights", "1"]], "image": False}
    assert catalogue.content(1) == shown
    assert "verdict" not in catalogue.recipe().columns("category", "text")
    history = answer(16)
    run("export p --out out")

    exported = read_responses("out/answers.csv").to_frame()
    given = {(f"{row.item:03}", row.annotator, row.label) for row in history.itertuples()}
    assert set(map(tuple, exported.to_numpy())) == given
    labels = pd.read_csv("out/labels.csv", dtype={"item": str})
    assert labels["label"].tolist() == [[*WORDS][int(item) % 2] for item in labels["item"]]
    assert "'=Kind words" in Path("out/gold-labels.csv").read_text()
    session = Session.open("p")
    np.testing.assert_allclose(
        Model.load("out").predict_proba(read_items("items.csv")),
        session.predict_proba(session.evidence().X),
        atol=1e-6,
    )
    run("fit out/answers.csv --features items.csv --gold out/gold-labels.csv --out refit")
    assert Model.load("refit").predict(ITEMS[20:]).tolist() == [*WORDS] * 2


def test_the_same_command_resumes_and_adds_only_what_is_new(run):
    run(START)
    answer(3)
    version, links = Session.open("p").evidence().version, Project("p").team.links()
    assert "0 added, 20 there already" in run(START)
    assert (Session.open("p").evidence().version, Project("p").team.links()) == (version, links)
    ITEMS[::-1].to_csv("items.csv", index=False, sep=";")
    Path("gold.csv").write_text(GOLD + "021,bad,Dirt\n")
    assert "24 items (5 gold), 2 classes, 3 answers" in run(START)
    row = Catalogue("p").ids(24).index("021")
    assert Session.open("p").gold()[row] == ("bad", "Dirt")
    assert Catalogue("p").content(row)["text"] == ITEMS["review"][21]


def fields(row):
    return dict(Catalogue("p").content(row)["fields"])


@pytest.mark.parametrize(
    "column",
    [
        [*WORDS] * 12,
        ["Kind words", "", "", "Dirt"] + [""] * 20,
        [True] * 4 + [False] * 20,
        [1] * 4 + [0] * 20,
        ["test"] * 4 + ["pool"] * 20,
    ],
)
@pytest.mark.parametrize("later", [False, True])
def test_no_column_gives_the_gold_away(run, column, later):
    ITEMS.drop(columns="verdict").assign(extra=column).to_csv("items.csv", index=False)
    if later:
        run("label p --items items.csv --classes good,bad --no-serve")
    run(START.replace("--seed 0", ""))
    assert fields(0) == {"nights": "0"}
    assert later or "extra" not in Catalogue("p").recipe().columns("numbers", "category", "text")


def test_fields_are_shown_as_typed_and_can_be_hidden(run):
    typed = ITEMS.assign(nights=["1.50", "007"] * 12, day="2024-01-05", code=["01", "1"] * 12)
    typed[:20].to_csv("items.csv", index=False)
    run(f"{START} --category code")
    typed.to_csv("items.csv", index=False)
    assert "4 added" in run("label p --items items.csv --no-serve")
    assert fields(1) == fields(23) == {"nights": "007", "day": "2024-01-05", "code": "1"}
    run("label p --show review --show Day --no-serve")
    assert fields(0) == {"day": "2024-01-05"}


def test_an_embedding_beside_a_text_is_not_shown(run):
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 60))).add_prefix("e")
    pd.concat([ITEMS, numbers], axis=1).to_csv("items.csv", index=False)
    run(START)
    assert fields(0) == {}


def test_items_with_no_ids_go_back_into_fit(run):
    ITEMS[["review", "nights"]].to_csv("items.csv", index=False)
    Path("classes.txt").write_text("good\r\nbad\r\n\r\n", "utf-8-sig")
    run("label p --items items.csv --classes classes.txt --no-serve")
    answer(16)
    run("export p --out out")
    run("fit out/answers.csv --features out/pool.csv --out refit")
    assert Model.load("refit").predict(ITEMS[20:]).tolist() == [*WORDS] * 2


def test_changes_that_would_spoil_the_answers_are_refused(run):
    run(START)
    ITEMS.assign(review="other words").to_csv("other.csv", index=False)
    ITEMS.to_csv("more.csv", index=False)
    Path("wrong.csv").write_text("item,label\n004,ugly\n")
    for options, message in [
        ("--items other.csv", "other items with the ids '000'"),
        ("--items more.csv --gold wrong.csv", "'ugly' is none of the classes"),
        ("--classes good,ugly", "cannot change"),
        ("--strategy random", "made with --strategy 'coach'"),
        ("--seed 1", "made with --seed '0'"),
        ("--ignore nights", "made without --ignore"),
        ("--show verdict", "only choose among 'review', 'nights'"),
    ]:
        assert message in run(f"label p --no-serve {options}", 1)
    assert Session.open("p").evidence().version == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("label p", "no project in p"),
        ("label items.csv", "is a file"),
        ("label p --items items.csv", "needs its classes"),
        ("label p --items items.csv --classes good", "2 to 1,000 classes"),
        ("label p --items items.csv --classes a,A", "same class"),
        ("label p --items none.csv --classes a,b", "none.csv"),
        ("label p --items items.csv --classes a,b --strategy best", "one of"),
        ("label p --items items.csv --classes a,b --show colour", "no column 'colour'"),
        ("label p --items items.csv --classes a,b --gold gold.csv", "none of the classes"),
        ("export p --out out", "no project in"),
    ],
)
def test_bad_input_creates_nothing(run, line, message):
    assert message in run(line, 1)
    assert not Path("p").exists()


def test_a_port_in_use_is_named(run):
    run(START)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1, port {port}" in run(f"label p --port {port}", 1)


def test_images_are_matched_to_their_features_by_id(run):
    Path("photos").mkdir()
    for name, grey in {"a": 0, "b": 200}.items():
        Image.new("L", (4, 4), grey).save(f"photos/{name}.png")
    assert "--encoder" in run("label p --items photos --classes 2,1", 1)
    np.savez("X.npz", X=[[5.0], [-5.0]], item=["b", "a"])
    run("label p --items photos --features X.npz --classes 2,1 --no-serve")
    session, catalogue = Session.open("p"), Catalogue("p")
    assert (session.classes_.tolist(), catalogue.ids(2)) == ([1, 2], ["a", "b"])
    assert np.sign(session.evidence().X[:, 0]).tolist() == [-1, 1]
    assert catalogue.content(0) == {"text": "", "fields": [], "image": True}


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_a_project_made_in_python_exports_its_features(run, kind):
    X = np.eye(2)[np.arange(20) % 2]
    Session(kind(X), list(WORDS), path="p", strategy="random", random_state=0)
    answer(12)
    run("export p --out out")
    run("fit out/answers.csv --features out/pool.npz --out refit")
    assert Model.load("refit").predict(kind(X[:2])).tolist() == [*WORDS]


def test_the_demo_is_ready_and_keeps_its_answers(tmp_path):
    make_digits(tmp_path)
    session = Session.open(tmp_path)
    assert {label for label, _ in session.gold().values()} == set(range(10))
    session.tell(query := session.ask("me"), 3)
    make_digits(tmp_path)
    assert Session.open(tmp_path).n_answers() == 1
    assert Catalogue(tmp_path).image(query.item)[0] == "image/png"


def test_format_1_opens(run):
    shutil.copytree(Path(__file__).parent / "project-v1", "p")
    ITEMS.to_csv("items.csv", index=False)
    assert "24 items (4 gold), 2 classes, 8 answers" in run(START)
    assert list(Project("p").team.links()) == ["me"]
    answer(12)
    run("export p --out out")
    assert Model.load("out").predict(ITEMS[20:]).tolist() == [*WORDS] * 2


def test_the_address_is_kept_for_later_links(run):
    run(f"{START} --host localhost --port 8804")
    assert run("label p --labeller kim --no-serve").count("http://localhost:8804/") == 3


def test_earlier_answers_come_in_once_and_a_machines_stay_apart(run):
    rows = [f"{row:03},{who},{[*WORDS][row % 2]}" for who in ("ann", "gpt") for row in range(4, 10)]
    Path("old.csv").write_text("\n".join(["item,annotator,label", *rows]))
    line = f"{START} --answers old.csv --machine gpt --overlap 2"
    assert "12 brought in" in run(line)
    assert "0 brought in" in run(line)
    session = Session.open("p")
    assert (session.n_answers(), session.machines, session.overlap) == (6, ["gpt"], 2)
    run("export p --out out")
    for name, who in {"answers": "ann", "machine-answers": "gpt"}.items():
        assert pd.read_csv(f"out/{name}.csv")["annotator"].tolist() == [who] * 6
    Path("bad.csv").write_text("item,annotator,label\n010,ann,good\n011,ann,ugly\n")
    assert "'ugly', which is none of the classes" in run("label p --answers bad.csv --no-serve", 1)
    assert session.n_answers() == 6


def test_names_are_shown_and_any_column_can_be_brought_in(run):
    names = [a + b for a in ("Ann", "Bo", "Cy", "Di") for b in ("a", "e", "i", "o", "u", "y")]
    codes = [f"{[*WORDS][row % 2]}_{row}" for row in range(24)]
    ITEMS.assign(name=names, file=codes).to_csv("items.csv", index=False)
    run(START)
    assert fields(1) == {"nights": "1", "name": "Anne"}
    assert "again with --items" in run("label p --show review --show file --no-serve", 1)
    run("label p --items items.csv --show review --show file --no-serve")
    assert fields(1) == {"file": "bad_1"}
    assert "24 there already" in run(START)


def test_a_plain_list_of_words_can_be_labelled(run):
    words = ["walking", "talking", "table", "cable", "singing", "stable"]
    Path("words.csv").write_text("\n".join(["word", *words]))
    Path("how.txt").write_text("Say it aloud.")
    run("label p --items words.csv --classes noun,verb --instructions how.txt --no-serve")
    assert "talking" in str(Catalogue("p").content(1))
    assert Catalogue("p").setting("instructions") == "Say it aloud."


def test_the_first_command_still_resumes_after_renamings(run):
    Path("old.csv").write_text("item,annotator,label\n004,ann,good\n005,ann,?\n006,bob,bad\n")
    line = f"{START} --labellers ann,bob --answers old.csv"
    run(line)
    with Project("p") as project:
        for old, new in [("ann", "Ann L"), ("Ann L", "Ann Lee")]:
            project.team.rename(old, new)
        project.rename_class("good", "fine")
        project.add_class("mixed")
        before = project.team.links(), project.session.gold()
        assert "0 brought in" in run(line)
        assert (project.team.links(), project.session.gold()) == before
