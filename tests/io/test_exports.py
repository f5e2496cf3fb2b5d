import json

import pandas as pd
import pytest

from unsure_learn import read_responses
from unsure_learn.io.reading import AnswerFiles
from unsure_learn.io.sources import Reading


@pytest.fixture
def read(tmp_path):
    """Writes records in the format of a suffix; gives the answers, the tally and the source."""

    def write_and_read(records, suffix, **options):
        path = tmp_path / f"export.{suffix}"
        if suffix == "json":
            path.write_text(json.dumps(records))
        elif suffix == "jsonl":
            path.write_text("\n".join(map(json.dumps, records)))
        elif suffix == "parquet":
            pd.DataFrame(records).to_parquet(path)
        else:
            separator = "\t" if suffix == "tsv" else ","
            pd.DataFrame(records, dtype=object).to_csv(path, index=False, sep=separator)
        y, source = read_responses(path, **options), AnswerFiles(path, Reading(**options))
        return list(map(tuple, y.to_frame().to_numpy(object).tolist())), y.tally, source

    return write_and_read


def annotation(who, day=1, extra=(), **choices):
    result = [
        {"from_name": name, "to_name": "text", "type": "choices", "value": {"choices": chosen}}
        for name, chosen in choices.items()
    ]
    note = {"from_name": "why", "type": "textarea", "value": {"text": ["because"]}}
    return {
        "completed_by": who,
        "result": [*result, note],
        "created_at": f"2024-01-0{day}",
        **dict(extra),
    }


def test_label_studio(read):
    first = [
        annotation(1, day=2, mood=["good"]),
        annotation(1, day=1, mood=["bad"]),
        annotation(2, extra={"was_cancelled": True}),
    ]
    second = [
        annotation({"id": 3, "email": "c@example.com"}, mood=["bad"]),
        annotation(1, mood=["good"], extra={"reviews": [{"accepted": False}]}),
        annotation(2),
    ]
    tasks = [
        {"id": 5, "data": {"text": "fine", "key": "k5"}, "annotations": first},
        {"id": 6, "data": {"text": "awful", "key": "k6"}, "annotations": second, "drafts": [{}]},
        {"id": 7, "data": {"text": "new", "key": "k7"}, "annotations": [], "predictions": first},
    ]
    answers, tally, source = read(tasks, "json")
    assert answers == [(5, "1", "good"), (5, "2", "unsure"), (6, "c@example.com", "bad")]
    assert tally == {"skipped": 1, "rejected": 1, "draft": 1, "empty": 1, "repeated": 1}
    assert source.content()["text"].to_dict() == {5: "fine", 6: "awful", 7: "new"}
    assert read(tasks, "json", item="key")[0][0] == ("k5", "1", "good")


def test_several_questions_or_choices(read):
    tasks = [{"id": 1, "data": {}, "annotations": [annotation(1, mood=["a"], tags=["b", "c"])]}]
    with pytest.raises(ValueError, match=r"several questions: 'mood', 'tags'.*label="):
        read(tasks, "json")
    with pytest.raises(ValueError, match="several choices"):
        read(tasks, "json", label="tags")
    with pytest.raises(ValueError, match="no question 'size'"):
        read(tasks, "json", label="size")
    assert read(tasks, "json", label="Mood")[0] == [(1, 1, "a")]


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_label_studio_flat_forms_list_the_newest_first(read, suffix):
    names = ("id", "text", "label", "mood", "annotator", "annotation_id", "created_at", "lead_time")
    rows = [
        (1, "fine", "imported", "good", 1, 3, "2024-01-03", 1.5),
        (1, "fine", "imported", "bad", 1, 1, "2024-01-01", 2.5),
        (2, "awful", "imported", "bad", 2, 2, "2024-01-02", 3.5),
        (3, "new", "imported", None, None, None, None, None),
    ]
    answers, tally, source = read([dict(zip(names, row, strict=True)) for row in rows], suffix)
    assert (answers, tally) == ([(1, 1, "good"), (2, 2, "bad")], {"repeated": 1})
    assert source.content()["text"].tolist() == ["fine", "awful", "new"]
    assert "mood" not in source.content()


@pytest.mark.parametrize(
    ("value", "label"),
    [({"rating": 3}, 3), ({"number": 3}, 3), ({"taxonomy": [["pet", "cat"]]}, "pet / cat")],
)
def test_label_studio_other_controls(read, value, label):
    done = {"completed_by": 1, "result": [{"from_name": "q", "value": value}]}
    flat = {"id": 1, "annotator": 1, "annotation_id": 1, "lead_time": 2, "q": json.dumps([value])}
    assert read([{"id": 1, "data": {}, "annotations": [done]}], "json")[0] == [(1, 1, label)]
    assert read([flat], "csv")[0] == [(1, 1, label)]


def test_label_studio_flat_comments_are_neither_the_question_nor_the_text(read):
    rows = [
        {"id": k, "text": f"t {k}", "mood": "ab"[k % 2], "why": f"I say {k}" if k % 3 else None}
        | {"annotator": 1, "annotation_id": k, "lead_time": 1}
        for k in range(9)
    ]
    answers, _, source = read(rows, "csv")
    assert ([row[2] for row in answers], list(source.content())) == (list("ababababa"), ["text"])
    assert read(rows, "csv", label="text")[0][1] == (1, 1, "t 1")


def test_prodigy_choices(read):
    def task(item, who, answer, *accept):
        options = [{"id": 0, "text": "No"}, {"id": 1, "text": "Yes"}, {"id": 2, "text": "Not sure"}]
        fields = {"_input_hash": item, "_annotator_id": None, "_session_id": who, "text": "t"}
        return {**fields, "options": options, "accept": list(accept), "answer": answer}

    tasks = [
        *(task(-9, "a", "accept", 0), task(-9, "b", "ignore"), task(-9, "c", "accept", 2)),
        *(task(4, "a", "accept"), task(4, "b", "reject", 0), task(4, "c", "accept", 1)),
    ]
    answers, tally, _ = read(tasks, "jsonl")
    assert answers == [(-9, "a", 0), (-9, "b", "unsure"), (-9, "c", "unsure"), (4, "c", 1)]
    assert tally == {"skipped": 1, "rejected": 1, "empty": 1}


def test_prodigy_yes_or_no(read):
    tasks = [
        {"_input_hash": k, "_annotator_id": "a", "label": "SPAM", "answer": answer}
        for k, answer in enumerate(["accept", "reject", "ignore"])
    ]
    assert [row[2] for row in read(tasks, "jsonl")[0]] == ["SPAM", "not SPAM", "unsure"]
    # A skip of one label's question says nothing about another's.
    tasks += [{**tasks[0], "label": "RUDE", "answer": "ignore"}]
    answers, tally, _ = read(tasks, "jsonl", label="SPAM")
    assert ([row[2] for row in answers], tally) == (["SPAM", "not SPAM", "unsure"], {"skipped": 1})


@pytest.mark.parametrize(
    "form",
    [
        lambda label: {"Answer.pet": label, "Answer.comments": "thanks"},
        lambda label: {"Answer.pet.label": label},
        lambda label: {"Answer.pet.cat": label == "cat", "Answer.pet.dog": label == "dog"},
        lambda label: {"Answer.cat.on": label == "cat", "Answer.dog.on": label == "dog"},
        lambda label: {"Answer.taskAnswers": json.dumps([{"pet": {"label": label}}])},
        lambda label: {"Answer.taskAnswers": json.dumps([{"pet": {label: True, "fish": False}}])},
    ],
)
def test_mturk(read, form):
    work = [
        ("H1", "A", "Approved", "cat"),
        ("H1", "B", "Rejected", "dog"),
        ("H2", "B", "Submitted", "dog"),
    ]
    rows = [
        {
            "HITId": hit,
            "WorkerId": who,
            "AssignmentStatus": status,
            "Input.id": hit[1],
            **form(label),
        }
        for hit, who, status, label in work
    ]
    assert read(rows, "csv")[:2] == ([("H1", "A", "cat"), ("H2", "B", "dog")], {"rejected": 1})
    assert read(rows, "csv", item="Input.id")[0] == [(1, "A", "cat"), (2, "B", "dog")]


def test_mturk_rows_marked_for_rejection_and_several_ticks(read):
    row = {"HITId": "H", "WorkerId": "A", "Answer.pet.cat": True, "Answer.pet.dog": False}
    rows = [row, {**row, "WorkerId": "B", "Answer.pet.dog": True, "Reject": "careless"}]
    assert read(rows, "csv")[:2] == ([("H", "A", "cat")], {"rejected": 1})
    with pytest.raises(ValueError, match="several questions: 'cat', 'dog'"):
        read([{**row, "Answer.pet.dog": True}], "csv")


def test_toloka(read):
    names = ("INPUT:text", "OUTPUT:pet", "GOLDEN:pet", "ASSIGNMENT:worker_id", "ASSIGNMENT:status")
    rows = [
        ("purrs", "cat", "cat", "a", "APPROVED"),
        ("purrs", "dog", "cat", "b", "REJECTED"),
        ("barks", "", "", "a", "SKIPPED"),
        ("", "", "", "", ""),
        ("barks", "dog", "", "b", "SUBMITTED"),
    ]
    rows = [dict(zip(names, row, strict=True)) for row in rows]
    answers, tally, source = read(rows, "tsv")
    assert answers == [("barks", "b", "dog"), ("purrs", "a", "cat")]
    assert (tally, source.questions()[0].gold) == (
        {"rejected": 1, "skipped page": 1},
        {"purrs": "cat"},
    )
    assert read([{**row, "INPUT:n": 1} for row in rows], "tsv")[0][0][0] == "barks | 1"
    rows = [{**row, "ASSIGNMENT:task_id": row["INPUT:text"][:1]} for row in rows]
    assert [row[0] for row in read(rows, "tsv")[0]] == ["b", "p"]


def test_argilla_nested(read):
    responses = {"pet": [{"value": "cat", "user_id": "u1"}, {"value": "dog", "user_id": "u2"}]}
    records = [
        {"id": "r1", "fields": {"text": "purrs"}, "responses": responses, "status": "completed"},
        {"id": "r2", "fields": {"text": "new"}, "responses": {}, "status": "pending"},
    ]
    answers, _, source = read(records, "json")
    assert answers == [("r1", "u1", "cat"), ("r1", "u2", "dog")]
    assert source.content()["text"].tolist() == ["purrs", "new"]


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet", "numpy.csv"])
def test_argilla_flattened(read, suffix):
    record = {
        "id": "r1",
        "text": "purrs",
        "pet.responses": ["big, old cat", "dog", "dog"],
        "pet.responses.users": ["u1", "u2", "u3"],
        "pet.responses.status": ["submitted", "discarded", "draft"],
        "pet.suggestion": "dog",
    }
    if suffix == "numpy.csv":
        record = {key: str(value).replace("', '", "' '") for key, value in record.items()}
    answers, tally, source = read([record, {"id": "r2", "text": "new"}], suffix)
    assert answers == [("r1", "u1", "big, old cat"), ("r1", "u2", "unsure")]
    assert (tally, list(source.content())) == ({"skipped": 1, "draft": 1}, ["text"])


def test_the_wrong_format_is_named(read):
    with pytest.raises(ValueError, match="not a whole prodigy export: '_input_hash' is missing"):
        read([{"item": 1, "label": "a"}], "json", format="prodigy")
