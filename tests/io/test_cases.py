"""Small files in the shapes that public annotation files have, each with its right reading."""

import ast
import re
from pathlib import Path

import pytest

from unsure_learn.io import read_questions, read_responses

CASES = Path(__file__).parent / "cases"
PETS = ["cat", "dog", "fox"]


def advised(path, **options):
    """Reads a file, and follows the first advice of its refusal."""
    with pytest.raises(ValueError, match="`") as refusal:
        read_responses(path, **options)
    name, value = re.search(r"`(\w+)=([^`]+)`", str(refusal.value)).groups()
    return read_responses(path, **options, **{name: ast.literal_eval(value)})


def votes(y):
    return dict(zip(y.items.tolist(), y.classes[y.counts()[:, :-1].argmax(axis=1)], strict=True))


@pytest.mark.parametrize(
    ("file", "read", "answers", "people", "item"),
    [
        ("task_is_a_group.csv", advised, 36, ["ann", "bob", "cy"], "p{}"),
        ("no_header.tsv", advised, 36, ["ann", "bob", "cy"], "p{}"),
        ("vote_counts.csv", read_responses, 60, ["(unknown)"], "p{}.jpg"),
        ("label_lists.csv", read_responses, 36, ["(unknown)"], "p{}"),
        ("item_to_annotator.json", read_responses, 36, ["ann", "bob", "cy"], "photo{}"),
        ("nested_annotations.json", read_responses, 36, ["ann", "bob", "cy"], "p{}"),
        ("raters_as_rows.csv", read_responses, 36, ["ann", "bob", "cy"], "p{}"),
    ],
)
def test_twelve_pets(file, read, answers, people, item):
    y = read(CASES / file)
    assert (len(y.code), y.annotators.tolist(), y.tally) == (answers, people, {})
    assert votes(y) == {item.format(k): PETS[k % 3] for k in range(12)}


def test_rows_with_no_ids_are_numbered_and_never_matched_to_other_ids():
    path = CASES / "two_coders_no_id.csv"
    assert votes(read_responses(path)) == {k + 1: PETS[k % 3] for k in range(12)}
    assert len(read_responses(path, items=range(1, 13)).code) == 24
    with pytest.raises(ValueError, match="numbered from 1"):
        read_responses(path, items=range(20))


@pytest.mark.parametrize("file", ["ls_ids.csv", "ls_ids.json"])
def test_an_export_s_own_ids_beside_task_numbers_that_also_match(file):
    y = advised(CASES / file, items=range(1, 41))
    assert votes(y) == {k: "small" if k <= 20 else "big" for k in range(1, 41)}


def test_a_column_that_came_with_the_task_is_not_taken_for_the_label():
    assert len(advised(CASES / "ls_data_column_as_label.csv").classes) == 11


def test_appen():
    y = read_responses(CASES / "appen_full.csv")
    assert (len(y.code), y.tally, y.annotators.tolist()) == (12, {"tainted": 6}, [40, 41])
    assert votes(y) == {500 + k: ["yes", "no"][k % 2] for k in range(6)}


@pytest.mark.parametrize(
    ("file", "options", "counts"),
    [
        ("multi_label.csv", {}, {"cat": [12, 12], "dog": [12, 12], "fox": [18, 6]}),
        ("mturk_pipes_and_braces.csv", {}, {"food": [4, 8], "sport": [4, 8]}),
        ("mturk_pipes_and_braces.csv", {"no_tag": ""}, {"food": [8, 8], "sport": [8, 8]}),
        ("mturk_checkboxes.csv", {}, {"rude": [12, 4], "spam": [12, 4]}),
    ],
)
def test_each_tag_is_a_yes_or_no_question(file, options, counts):
    questions = read_questions(CASES / file, **options)
    assert {name: y.counts().sum(axis=0)[:2].tolist() for name, y in questions.items()} == counts
    first = advised(CASES / file, **options)
    assert first.to_frame().equals(next(iter(questions.values())).to_frame())


def test_each_suggested_span_is_an_item():
    y = read_responses(CASES / "prodigy_spans.jsonl")
    assert (len(y), len(y.code), y.tally) == (12, 12, {})
    assert [votes(y)[k] for k in (0, 1, 10, 11)] == ["accept", "reject", "reject", "accept"]


def test_a_file_for_each_annotator():
    folder = CASES / "per_annotator"
    for path in (folder, sorted(folder.iterdir()), [folder, folder / "ann.jsonl"]):
        y = read_responses(path)
        assert (len(y.code), y.annotators.tolist(), y.tally) == (22, ["ann", "bob"], {"empty": 2})


def test_several_items_to_a_hit():
    y = read_responses(CASES / "mturk_several_per_hit.csv")
    assert len(y.code) == 24
    assert votes(y) == {f"{k}.png": PETS[k % 2] for k in range(12)}


def test_rules_that_each_give_one_class():
    assert read_responses(CASES / "one_sided.csv").annotators.tolist() == [
        f"rule{k}" for k in range(6)
    ]
