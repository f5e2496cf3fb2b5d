"""A guess that the files speak against is refused, and the refusal's advice reads them rightly."""

import json

import numpy as np
import pandas as pd
import pytest

from unsure_learn.io import read_gold, read_questions, read_responses
from unsure_learn.io.joining import Pool
from unsure_learn.io.reading import AnswerFiles
from unsure_learn.io.sources import Reading

RNG = np.random.default_rng(0)
N, PEOPLE, PETS = 30, ["ann", "bob", "cy"], np.array(["cat", "dog", "fox"])
TRUTH = np.arange(N) % 3
CELLS = PETS[np.where(RNG.random((N, 3)) < 0.8, TRUTH[:, None], RNG.integers(3, size=(N, 3)))]
WIDE = pd.DataFrame(CELLS, [f"p{k}" for k in range(N)], PEOPLE)
LONG = pd.DataFrame({"item": WIDE.index.repeat(3), "annotator": PEOPLE * N, "label": CELLS.ravel()})
NUMBER = np.arange(N).repeat(3)


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(frame, name="a.csv"):
    frame.to_csv(name, index=False)
    return name


def triples(y):
    return sorted(map(tuple, y.to_frame()[list(LONG)].to_numpy(object).tolist()))


@pytest.mark.parametrize(
    ("frame", "option"),
    [
        (LONG.assign(verdict=LONG["label"], label=PETS[TRUTH].repeat(3)), {"label": "verdict"}),
        (LONG.assign(answer=LONG["label"], label=LONG["label"][::-1].array), {"label": "answer"}),
        (LONG.assign(key=LONG["item"], item=NUMBER // 10), {"item": "key"}),
        (LONG.rename(columns={"item": "sent_id"}).assign(hit_id=NUMBER // 5), {"item": "sent_id"}),
        (LONG.rename(columns={"label": "pet"}).assign(batch=1, site="x"), {"label": "pet"}),
        (WIDE.reset_index(names="id").assign(source=["a", "b"] * 15), {"annotator": PEOPLE}),
        (WIDE.T.reset_index(names="id"), {"format": "transposed"}),
        (WIDE.T.reset_index(names="name"), {"format": "transposed"}),
    ],
)
def test_the_advice_gives_the_right_answers(frame, option):
    ((name, value),) = option.items()
    with pytest.raises(ValueError, match="`") as refusal:
        read_responses(saved(frame))
    assert f"`{name}={value!r}`" in str(refusal.value)
    assert triples(read_responses("a.csv", **option)) == sorted(map(tuple, LONG.to_numpy()))


def test_two_columns_may_make_an_item_or_one_may_name_the_question():
    path = saved(LONG.assign(item=NUMBER // 2, turn=NUMBER % 2))
    with pytest.raises(ValueError, match=r"item='item\+turn'.*question_column='turn'"):
        read_responses(path)
    y = read_responses(path, item="item+turn")
    assert (len(y), len(y.code), y.items[0]) == (N, 3 * N, "0+0")
    for questions in (
        read_questions(path, question_column="turn"),
        read_questions(saved(LONG.assign(item=NUMBER // 2, aspect=NUMBER % 2))),
    ):
        assert {name: len(y.code) for name, y in questions.items()} == {"0": 45, "1": 45}


def test_a_second_round_in_one_file_replaces_the_first():
    y = read_responses(saved(pd.concat([LONG.assign(round=1), LONG.assign(round=2, label="x")])))
    assert (y.classes.tolist(), y.tally) == (["x"], {"repeated": 90})


@pytest.mark.parametrize(
    ("labels", "mark"),
    [(["a", "b", "a/b"], "/"), (["a", "b", "a b", "b a"], " "), (["a|b", "b|c", "c|a"], "|")],
)
def test_classes_that_may_be_lists_of_other_classes(labels, mark):
    path = saved(pd.DataFrame({"item": range(len(labels)), "label": labels}))
    with pytest.raises(ValueError, match="may be lists of tags"):
        read_responses(path)
    assert read_responses(path, tag_separator="").classes.tolist() == sorted(labels)
    y = read_responses(path, tag_separator=mark, tag="a")
    assert y.code.tolist() == ["a" in label for label in labels]


@pytest.mark.parametrize(
    "labels",
    [["Yes", "Yes, surely", "No, surely"], ["1", "1,5", "5"], ["C", "C#", "C++"], ["a|x", "a|y"]],
)
def test_classes_that_hold_a_mark(labels):
    path = saved(pd.DataFrame({"item": range(len(labels)), "label": labels}))
    assert read_responses(path).classes.tolist() == sorted(labels)


def test_what_is_said_of_an_annotator_is_no_item():
    with pytest.warns(UserWarning, match="'age' .* left out"):
        y = read_responses(saved(WIDE.T.reset_index(names="rater").assign(age=[20, 31, 44])))
    assert (len(y), len(y.code)) == (N, 3 * N)


def test_shares_are_no_counts():
    with pytest.raises(ValueError, match="hold shares"):
        read_responses(saved(pd.crosstab(LONG["item"], LONG["label"], normalize="index").round(2)))


def export(name, texts, labels, data=lambda k: {}):
    tasks = [
        {
            "id": k + 1,
            "data": {"text": text, **data(k)},
            "annotations": [
                {"completed_by": 1, "result": [{"from_name": "pet", "value": {"choices": [pet]}}]}
            ],
        }
        for k, (text, pet) in enumerate(zip(texts, labels, strict=True))
    ]
    with open(name, "w") as file:
        json.dump(tasks, file)
    return name


TEXTS = np.array([f"story {k}" for k in range(N)], object)


def test_several_files_in_a_mix_of_formats_and_the_later_answer_stands(tmp_path):
    (tmp_path / "in").mkdir()
    export("in/round2.json", TEXTS[:2], ["cat", "cat"], lambda k: {"item": f"p{k}"})
    saved(pd.DataFrame({"item": ["p1"], "worker": 1, "label": "dog"}), "in/round10.csv")
    pd.DataFrame({"id": ["p0", "p9"], "label": "fox", "confidence": [90, 50]}).to_parquet(
        "in/gpt.pq"
    )
    (tmp_path / "in" / "README.txt").write_text("Our answers")
    y = read_responses("in", label="pet")
    assert triples(y) == [
        *(("p0", "1", "cat"), ("p0", "gpt", "fox"), ("p1", "1", "dog"), ("p9", "gpt", "fox"))
    ]
    np.testing.assert_array_equal(y.confidence, [np.nan, 0.9, np.nan, 0.5])
    with pytest.raises(ValueError, match="no column 'typo'"):
        read_responses("in", label="typo")


def test_unnamed_votes_stay_unnamed_beside_other_files():
    counts = saved(pd.crosstab(LONG["item"], LONG["label"]).reset_index(), "counts.csv")
    assert len(read_responses([counts, saved(LONG)]).code) == 6 * N


def test_two_projects_that_both_number_their_tasks_from_1():
    files = [export("a.json", TEXTS[:15], ["cat"] * 15), export("b.json", TEXTS[15:], ["dog"] * 15)]
    with pytest.raises(ValueError, match=r"b\.json: Item '1' .* an earlier file.*item='text'"):
        read_responses(files)
    assert len(read_responses(files, item="text").code) == N


@pytest.mark.parametrize("column", ["text", "body"])
def test_an_export_whose_texts_are_those_of_other_items(column):
    files = AnswerFiles(export("a.json", TEXTS[::-1], PETS[TRUTH]), Reading())
    with pytest.raises(ValueError, match="'story 29' here, but 'story 0' in the features"):
        files.questions(Pool(np.arange(1, N + 1), "id", pd.DataFrame({column: TEXTS})))
    tidied = pd.DataFrame({column: [f"{text.title()}!" for text in TEXTS[::-1]]})
    assert len(files.questions(Pool(np.arange(1, N + 1), "id", tidied))[0].y.code) == N


def test_the_one_field_that_holds_the_features_ids_is_used():
    path = export("a.json", TEXTS, PETS[TRUTH], lambda k: {"key": f"p{k}"})
    y = read_responses(path, items=WIDE.index[::-1])
    assert y.classes[y.code].tolist() == PETS[TRUTH][::-1].tolist()


def test_a_field_called_item_that_names_a_product_is_no_id():
    path = export("a.json", TEXTS, PETS[TRUTH], lambda k: {"item": "toaster"})
    assert len(read_responses(path)) == N


def test_an_export_as_gold():
    path = export("a.json", TEXTS[:3], ["dog", "not sure", "cat"], lambda k: {"item": f"p{k}"})
    assert read_gold(path, ["p2", "p1", "p0"]).labels == {2: "dog", 0: "cat"}


def test_a_table_whose_answers_are_mostly_repeats():
    with pytest.raises(ValueError, match=r"81 of 90 answers repeat.*item='item'"):
        read_responses(saved(LONG.assign(item=NUMBER // 10)))
    assert read_responses("a.csv", item="item").tally == {"repeated": 81}


def test_a_stray_cell_among_counts():
    counts = pd.crosstab(LONG["item"], LONG["label"]).reset_index().astype(object)
    counts.loc[counts["fox"].to_numpy().argmin(), "fox"] = "-"
    assert len(read_responses(saved(counts)).code) == 3 * N
    with pytest.raises(ValueError, match=r"votes for 'fox' of item 'p.*' is '#REF!'"):
        read_responses(saved(counts.replace("-", "#REF!")))


def test_people_who_each_ran_their_own_copy_of_a_tool():
    files = [export(f"{who}.json", TEXTS, WIDE[who]) for who in PEOPLE]
    with pytest.warns(UserWarning, match="60 answers were replaced.*annotator=''"):
        read_responses(files)
    y = read_responses(files, annotator="")
    assert (y.annotators.tolist(), len(y.code)) == (PEOPLE, 3 * N)


def test_an_export_goes_by_the_ids_of_the_table_beside_it():
    table = saved(pd.DataFrame({"item": WIDE.index, "label": PETS[TRUTH]}), "llm.csv")
    path = export("a.json", TEXTS, PETS[TRUTH], lambda k: {"doc_id": f"p{k}"})
    assert (read_responses([path, table]).counts().max(axis=1) == 2).all()

    saved(pd.DataFrame({"item": range(N, 0, -1), "label": PETS[TRUTH]}), "llm.csv")
    export("a.json", TEXTS, PETS[TRUTH], lambda k: {"doc_id": N - k})
    with pytest.raises(ValueError, match="item='doc_id'"):
        read_responses([path, table])
    assert (read_responses([path, table], item="doc_id").counts().max(axis=1) == 2).all()
