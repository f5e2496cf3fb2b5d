import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from unsure_learn.cli import choosing
from unsure_learn.cli.stream import ItemStream

RNG = np.random.default_rng(0)
ITEMS = pd.DataFrame({"item": [f"n{k:03}" for k in range(400)], "x": RNG.normal(size=400).round(4)})
ITEMS["y"] = RNG.normal(size=400).round(4)
TRUTH = pd.Series(np.where(ITEMS.x > 0, "cat", "dog"), ITEMS["item"])
ANSWERS = pd.DataFrame(
    [(item, who, label) for item, label in TRUTH[:80].items() for who in ("ann", "bob")],
    columns=["item", "annotator", "label"],
)
NEXT = "next answers.csv --features items.csv --size 20 --out batch.csv"


@pytest.fixture
def run(command):
    ITEMS.to_csv("items.csv", index=False)
    ANSWERS.to_csv("answers.csv", index=False)
    Path("parts").mkdir()
    for k in range(4):
        ITEMS[100 * k : 100 * k + 100].to_parquet(f"parts/{k}.parquet")
    return command


def read(name="batch.csv"):
    return pd.read_csv(name, keep_default_na=False)


def assert_own_content(batch):
    pd.testing.assert_frame_equal(
        batch.set_index("item")[["x", "y"]], ITEMS.set_index("item").loc[batch["item"]]
    )


@pytest.mark.parametrize("features", ["items.csv", "parts"])
def test_the_batch_lies_near_the_boundary_and_goes_back_into_fit(run, features, monkeypatch):
    monkeypatch.setattr(choosing, "SAMPLE", 30 if features == "parts" else 1000)
    printed = run(NEXT.replace("items.csv", features))
    assert "its answers to change about" in printed
    batch = read()
    assert list(batch) == ["item", "kind", "answered_by", "x", "y", "label"]
    assert batch["item"].nunique() == 20
    assert batch.x.abs().median() < 0.3
    assert_own_content(batch)
    answered = batch["item"].isin(ANSWERS["item"])
    assert (batch.kind == np.where(answered, "relabel", "new")).all()
    assert (batch.answered_by == np.where(answered, "ann; bob", "")).all()

    batch.assign(label=TRUTH[batch["item"]].to_numpy()).to_csv("cy.csv", index=False)
    printed = run(f"fit answers.csv cy.csv --features {features} --out run --no-report")
    assert "180 answers from 3 annotators" in printed


@pytest.mark.parametrize("answers", ["", "cats.csv", "--gold cats.csv"])
def test_a_first_batch_needs_no_classifier(run, answers):
    ANSWERS[ANSWERS.label == "cat"][:1].to_csv("cats.csv", index=False)
    assert "drawn at random" in run(NEXT.replace("answers.csv", answers))
    first = read()
    assert first["item"].nunique() == 20
    assert_own_content(first)
    run(NEXT.replace("answers.csv", answers))
    pd.testing.assert_frame_equal(read(), first)


def test_find_looks_for_one_class(run):
    run(NEXT + " --find CAT")
    assert (TRUTH[read()["item"]] == "cat").all()
    assert "'cat', 'dog'" in run(NEXT + " --find fox", 1)


def test_without_features_the_disputed_items_are_asked_again(run):
    ANSWERS.assign(label=ANSWERS.label.mask(ANSWERS.index.isin([0, 10]), "unsure")).to_csv(
        "answers.csv", index=False
    )
    run("next answers.csv --size 2 --out batch.csv")
    assert set(read()["item"]) == {"n000", "n005"}


def test_a_machines_answer_does_not_count_as_asked(run):
    machine = ITEMS[["item"]].assign(annotator="gpt", label=TRUTH.to_numpy())
    machine.to_csv("gpt.csv", index=False)
    run("next gpt.csv --machine GPT --features parts --size 20 --out batch.csv")
    assert read()[["kind", "answered_by"]].to_numpy().tolist() == [["new", ""]] * 20


def test_tags_take_turns_and_one_can_be_found(run):
    tags = np.where(
        ITEMS.x > 0, np.where(ITEMS.y > 0, "a|b", "a"), np.where(ITEMS.y > 0, "b", "none")
    )
    ANSWERS.assign(label=tags[:80].repeat(2)).to_csv("answers.csv", index=False)
    run(NEXT)
    assert ((read()[["x", "y"]].abs() < 0.3).sum() >= 8).all()
    run(NEXT + " --find b")
    assert (read().y > 0).all()

    run("fit answers.csv --features items.csv --out run --no-report")
    run("predict run --features items.csv --out new.csv")
    ITEMS[["item"]].assign(label=tags).to_csv("gold.csv", index=False)
    for file, column in ("new.csv", "b"), ("run/b/labels.csv", "label"):
        right = (read(file)[column] == "yes") == (ITEMS.y > 0)
        printed = run(f"evaluate {file.removesuffix('/labels.csv')} --gold gold.csv --tag b")
        assert f"Accuracy:   {right.mean():.1%}" in printed


def test_content_keeps_its_digits_and_is_not_taken_for_answers(run):
    items = ITEMS.assign(
        zip=[f"0{k}" for k in range(400)], user=["u", "v"] * 200, rating=[1, 2] * 200
    )
    items.to_csv("items.csv", index=False)
    run(NEXT)
    batch = pd.read_csv("batch.csv", dtype=str)
    assert batch.zip.tolist() == items.set_index("item").zip[batch["item"]].tolist()
    batch.assign(label=TRUTH[batch["item"]].to_numpy()).to_csv("cy.csv", index=False)
    assert "from 3 annotators" in run("fit answers.csv cy.csv --out run --no-report")


def test_an_audit_is_drawn_from_all_items_and_is_new_each_time(run):
    audit = "next answers.csv --features parts --audit --size 200 --out batch.csv"
    assert "200 of 400 items" in run(audit + " --seed 1")
    first = read()
    assert_own_content(first)
    assert 25 <= (first.answered_by == "ann; bob").sum() <= 55
    run(audit + " --seed 1")
    pd.testing.assert_frame_equal(read(), first)
    run(audit)
    second = set(read()["item"])
    run(audit)
    assert set(read()["item"]) != second


def test_the_sample_is_uniform_over_blocks_whatever_else_is_wanted(run):
    stream, rng, drawn = ItemStream(Path("parts"), None, "utf-8"), np.random.default_rng(0), []
    for _ in range(20):
        items = stream.gather(ITEMS["item"][:50].str.upper().to_numpy(), 60, rng)
        assert set(items.ids) == {*stream.sample, *ITEMS["item"][:50]}
        drawn += list(stream.sample)
    others = [id for block, _ in stream.others("") for id in block.ids]
    assert sorted([*others, *items.ids]) == ITEMS["item"].tolist()
    assert np.bincount([int(id[1:]) // 50 for id in drawn]) == pytest.approx(150, abs=40)


def test_tasks_hold_the_content_but_no_answer(run):
    items = ITEMS.assign(text="=1+1 é", id=7, label=TRUTH.to_numpy(), note=[None, "a"] * 200)
    items.to_parquet("rich.parquet")
    run("next --features rich.parquet --audit --size 400 --out tasks.json")
    tasks = {task["data"]["item"]: task for task in json.loads(Path("tasks.json").read_bytes())}
    assert tasks["n000"] == {
        "data": {"item": "n000", "kind": "audit", "answered_by": "", **ITEMS.iloc[0]}
        | {"text": "=1+1 é", "item_id": 7, "note": ""}
    }


def test_a_matrix_of_features(run, monkeypatch):
    monkeypatch.setattr(choosing, "SAMPLE", 30)
    np.savez("items.npz", X=ITEMS[["x", "y"]], item=ITEMS["item"].to_numpy(str))
    run(NEXT.replace("items.csv", "items.npz"))
    assert list(read()) == ["item", "kind", "answered_by", "label"]
    assert ITEMS.set_index("item").x[read()["item"]].abs().median() < 0.3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("next --size 5 --out b.csv", "--features"),
        (NEXT + " --audit --find cat", "cannot go with"),
        (NEXT + " --machine gpt", "'ann', 'bob'"),
        (NEXT + " --out answers.csv", "is an input"),
        (NEXT + " --out b.xlsx", ".csv file"),
        (NEXT + " --features parts --out parts/b.csv", "holds the items"),
        (NEXT + " --features parts/1.parquet", "no features"),
    ],
)
def test_refusals(run, line, message):
    assert message in run(line, 1)


def test_a_batch_that_has_been_filled_in_is_not_overwritten(run):
    run(NEXT)
    run(NEXT)
    read().assign(label="cat").to_csv("batch.csv", index=False)
    assert "holds answers" in run(NEXT, 1)
    assert (read().label == "cat").all()


def test_predict_streams_a_folder_and_can_be_unsure(run):
    run("fit answers.csv --features items.csv --out run --no-report")
    run("predict run --features items.csv --out whole.csv")
    printed = run("predict run --features parts --out parts.csv --min-confidence 0.9")
    whole, parts = read("whole.csv"), read("parts.csv")
    pd.testing.assert_frame_equal(parts.drop(columns="label"), whole.drop(columns="label"))
    sure = whole[["p_cat", "p_dog"]].max(axis=1) >= 0.9
    assert (parts.label == whole.label.where(sure, "unsure")).all()
    assert f"with {(~sure).sum()} unsure labels" in printed
    assert 0 < sure.mean() < 1


def test_predict_gives_a_column_for_each_question_which_evaluate_reads(run):
    size = np.where(ITEMS.y > 0, "big", "small")
    both = ANSWERS.rename(columns={"label": "pet"}).assign(size=size[:80].repeat(2))
    both.to_csv("both.csv", index=False)
    run("fit both.csv --features items.csv --out run --no-report --question pet --question size")
    run("predict run --features parts --out new.csv")
    new = read("new.csv")
    assert list(new) == [
        "item",
        "pet",
        "size",
        "p_pet_cat",
        "p_pet_dog",
        "p_size_big",
        "p_size_small",
    ]
    assert min((new.pet == TRUTH.to_numpy()).mean(), (new["size"] == size).mean()) > 0.9
    ITEMS[["item"]].assign(pet=TRUTH.to_numpy(), size=size).to_csv("gold.csv", index=False)
    printed = run("evaluate new.csv --gold gold.csv --question size --max-error 0.02")
    assert f"Accuracy:   {(new['size'] == size).mean():.1%}" in printed
    assert "with a confidence of at least" in printed


def test_a_csv_file_of_texts_is_streamed_in_blocks(run, monkeypatch):
    words = np.where(TRUTH == "cat", "it purrs,\nand mews", 'it "barks"')
    words[[150, 399]] = "it purrs and barks", "it barks and mews"
    texts = ITEMS[["item"]].assign(text=[f"{word} {k % 7}" for k, word in enumerate(words)])
    texts.to_csv("items.csv", index=False)
    run("fit answers.csv --features items.csv --out run --no-report")
    run("predict run --features items.csv --out whole.csv")
    monkeypatch.setattr("unsure_learn.io.delimited.BLOCK_BYTES", 1000)
    monkeypatch.setattr("unsure_learn.io.delimited.SEARCHED_ROWS", 3)
    monkeypatch.setattr(choosing, "SAMPLE", 10)
    assert len(list(ItemStream(Path("items.csv"), None, "utf-8").blocks(""))) > 5
    run("predict run --features items.csv --out blocks.csv")
    pd.testing.assert_frame_equal(read("blocks.csv"), read("whole.csv"))
    run(NEXT + " --size 2")
    assert read().set_index("item").text.to_dict() == {
        "n150": "it purrs and barks 3",
        "n399": "it barks and mews 0",
    }
