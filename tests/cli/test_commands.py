import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from unsure_learn.cli import main
from unsure_learn.cli.console import with_options
from unsure_learn.cli.fit import METHODS
from unsure_learn.io import question_folders, read_table

RNG = np.random.default_rng(0)
TRUTH = np.array(["=cat", "dog", "NA"] * 20)
ITEMS = pd.DataFrame(
    {
        "item": [f"{k:03}" for k in range(60)],
        "weight": 1000 * (TRUTH == "dog") + RNG.normal(0, 100, 60),
        "height": 0.01 * (TRUTH == "NA") + RNG.normal(0, 0.001, 60),
    }
)
ANSWERS = pd.DataFrame(
    [(ITEMS["item"][k], who, TRUTH[k]) for k in range(50) for who in "abc"],
    columns=["item", "annotator", "label"],
)
ANSWERS.loc[[0, 1, 2, 9], "label"] = "Not sure"  # nobody is sure of item 000
ANSWERS.loc[14, "label"] = "NA"  # c is wrong about item 004
FIT = "fit answers.csv --features items.csv --out run"
PREDICT = "predict run/model.npz --features items.csv --out predictions.csv"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command beside the files above, checks its status, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    ITEMS.to_csv("items.csv", index=False)
    ANSWERS.to_csv("answers.csv", index=False)

    def command(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        printed = "".join(capsys.readouterr())
        assert (stop.value.code or 0) == status, printed
        return printed

    return command


@pytest.mark.parametrize("method", METHODS)
def test_fit_and_predict(run, method):
    said = run(f"{FIT} --method {method}")
    assert "150 answers from 3 annotators on 50 items" in said
    assert "'=cat' (47), 'NA' (49), 'dog' (50)" in said
    assert "4 answers (2.7%), spelt 'Not sure'" in said
    assert read_table("run/consensus.csv")["label"].tolist() == TRUTH[:50].tolist()
    assert read_table("run/issues.csv").iloc[:, :4].to_numpy().tolist() == [
        ["004", "c", "NA", "dog"]
    ]
    assert sorted(read_table("run/annotators.csv")["annotator"]) == ["a", "b", "c"]

    run(PREDICT)
    table = read_table("predictions.csv")
    assert list(table) == ["item", "label", "p_=cat", "p_NA", "p_dog"]
    assert (table["item"].tolist(), table["label"].tolist()) == (list(ITEMS["item"]), list(TRUTH))
    np.testing.assert_allclose(table.iloc[:, 2:].astype(float).sum(axis=1), 1)
    assert ",=cat" not in Path("predictions.csv").read_text()


@pytest.mark.parametrize("method", ["crowd", "dawid-skene", "MajorityVote"])
def test_without_features(run, method):
    run(f"fit answers.csv --out run --method {method}")
    assert read_table("run/consensus.csv")["label"].tolist() == ["", *TRUTH[1:50]]
    assert not Path("run/model.npz").exists()


def test_the_order_of_rows_and_columns_changes_nothing(run):
    def results():
        return run(FIT), [Path(f"run/{name}.csv").read_text() for name in ("consensus", "issues")]

    first = results()
    ITEMS.iloc[::-1, ::-1].to_csv("items.csv", index=False, sep=";", decimal=",")
    ANSWERS.sample(frac=1, random_state=0).to_csv("answers.csv", index=False)
    assert results() == first


def test_gold_overrules_the_answers(run):
    Path("gold.csv").write_text("item,label\n001,na\n059,NA\n")
    assert "Gold:       2 items" in run(f"{FIT} --gold gold.csv")
    labels = read_table("run/consensus.csv").set_index("item")["label"]
    assert labels[["001", "059"]].tolist() == ["NA", "NA"]
    assert "1 more have no answers" in run("fit answers.csv --out run --gold gold.csv")


def test_texts_beside_the_answers_are_the_features(run):
    sounds = {"=cat": "it purrs a lot", "dog": "it barks at night", "NA": "no sound at all"}
    texts = [f"{sounds[TRUTH[int(item)]]} {item}" for item in ANSWERS["item"]]
    ANSWERS.assign(text=texts, seconds=range(150), batch=1).to_csv("answers.csv", index=False)
    assert "columns from text 'text'\n" in run("fit answers.csv --out run")
    Path("items.csv").write_text("text\nShe PURRS\nbarks!\n")
    run(PREDICT)
    assert read_table("predictions.csv")["label"].tolist() == ["=cat", "dog"]


def test_one_file_of_texts_and_labels(run):
    rows = [
        f"it {sound} {k},{pet}" for k in range(9) for sound, pet in (("purrs", 1), ("barks", 2))
    ]
    Path("answers.csv").write_text("\n".join(["review,pet", *rows]))
    run("fit answers.csv --out run")
    Path("items.csv").write_text("review\nbarks\npurrs\n")
    run(PREDICT)
    assert read_table("predictions.csv")["label"].tolist() == ["2", "1"]


@pytest.mark.parametrize(("file", "table"), [("items", ITEMS), ("answers", ANSWERS)])
def test_the_item_column_may_be_named_for_one_file_only(run, file, table):
    table.rename(columns={"item": "key"}).to_csv(f"{file}.csv", index=False)
    assert "--item-column" in run(FIT, status=1)
    assert "on 50 items" in run(f"{FIT} --item-column key --no-report")
    assert "Error" in run(f"{FIT} --item-column typo", status=1)


def test_the_answers_column_is_no_feature(run):
    ITEMS.assign(pet=TRUTH).to_csv("items.csv", index=False)
    said = run("fit items.csv --features items.csv --label-column pet --out run")
    assert "left out 'pet' (would give the answer away)" in said


def test_an_export_s_control_tasks_are_gold(run):
    columns = {"item": "INPUT:id", "annotator": "ASSIGNMENT:worker_id", "label": "OUTPUT:pet"}
    gold = ANSWERS["item"].map({"001": "NA", "002": "unsure"})
    table = ANSWERS.rename(columns=columns).assign(**{"GOLDEN:pet": gold})
    table.to_csv("answers.csv", index=False, sep="\t")
    assert "Gold:       1 item, from the export" in run(FIT)
    assert read_table("run/consensus.csv")["label"][1] == "NA"


def test_it_says_what_became_of_every_answer(run):
    extra = "001,a,Dog \n002,d,\n003,d,Unclear\n"
    Path("answers.csv").write_text(ANSWERS.to_csv(index=False) + extra)
    said = run("fit answers.csv --out run")
    for part in ("1 repeated", "1 empty", "'dog', 'Dog ' are one class", "--unsure Unclear"):
        assert part in said
    assert "No answer is 'Vague'" in run("fit answers.csv --out run --unsure Vague")


@pytest.mark.parametrize(
    ("file", "table", "options", "message"),
    [
        ("answers", ANSWERS.assign(label="?"), "", "no sure answers"),
        ("answers", ANSWERS.assign(label="dog"), "", "only one class, 'dog'"),
        ("answers", ANSWERS[:0], "", "empty"),
        ("answers", ANSWERS.assign(label=range(150)), "", "look like ids"),
        ("items", ITEMS[1:], "", "no features: '000'"),
        ("items", ITEMS.iloc[[*range(60), 7]], "", "repeated in the features: '007'"),
        ("items", ITEMS.assign(weight=np.inf), "", "infinity"),
        ("items", ITEMS, "--method svm", "no method 'svm'"),
        ("items", ITEMS, "--features absent.csv", "absent.csv: No such file"),
        ("items", ITEMS, "--out items.csv", "must be a folder"),
        ("items", ITEMS, "--text story", "no column 'story'"),
        ("gold", ANSWERS[3:4], "--gold gold.csv --method leur", "cannot use --gold"),
    ],
)
def test_bad_input_to_fit(run, file, table, options, message):
    table.to_csv(f"{file}.csv", index=False)
    assert message in run(f"{FIT} {options}", status=1).partition("Error: ")[2]
    assert not Path("run").exists()


def test_annotators_taken_for_labels_are_past_the_limit(run):
    k = np.arange(4000)
    pd.DataFrame({"item": k, "annotator": k % 200, "label": k % 900}).to_csv("answers.csv")
    assert "900 classes, 200 annotators" in run("fit answers.csv --out run", status=1)


def test_bad_input_to_predict(run):
    run(FIT)
    assert "would be overwritten" in run(f"{PREDICT} --out items.csv", status=1)
    ITEMS.drop(columns="height").to_csv("items.csv", index=False)
    assert "items.csv: The items have no column 'height'" in run(PREDICT, status=1)
    Path("run/model.npz").write_bytes(Path("run/model.npz").read_bytes()[:-40])
    assert "damaged" in run(PREDICT, status=1)
    assert not Path("predictions.csv").exists()


@pytest.mark.parametrize(
    ("line", "unused"),
    [("--help", ["numpy", "rich.console"]), (PREDICT, ["sklearn", "matplotlib"])],
)
def test_commands_load_only_what_they_need(run, line, unused):
    run(FIT)
    command = [sys.executable, "-X", "importtime", "-m", "unsure_learn", *line.split()]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in loaded
    assert set(unused).isdisjoint(loaded)


@pytest.mark.parametrize("method", ["crowd", "leur", "majority-vote"])
def test_labels_cover_every_item_in_the_features_order(run, method):
    ITEMS[::-1].to_csv("items.csv", index=False)
    run(f"{FIT} --no-report --method {method}")
    table = read_table("run/labels.csv")[::-1]
    assert list(table) == ["item", "label", "confidence", "answers", "p_=cat", "p_NA", "p_dog"]
    assert (list(table["item"]), list(table["label"])) == (list(ITEMS["item"]), list(TRUTH))
    assert list(table["answers"]) == ["3"] * 50 + ["0"] * 10
    proba = table.iloc[:, 4:].astype(float)
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    np.testing.assert_allclose(proba.max(axis=1), table["confidence"].astype(float))


def test_a_folder_of_answers_may_hold_the_features(run):
    Path("in").mkdir()
    Path("items.csv").rename("in/items.csv")
    for who, part in ANSWERS.groupby("annotator"):
        part.drop(columns="annotator").to_csv(f"in/{who}.csv", index=False)
    for _ in range(2):
        said = run("fit in --features in/items.csv --out in/run --no-report")
        assert "150 answers from 3 annotators on 50 items" in said
    assert "Choose another --out" in run("fit in --out in", status=1)


def test_tags_and_questions_get_a_folder_each(run):
    tags = ANSWERS["label"].map({"=cat": "a/b|Soft", "dog": "soft", "NA": "none"}).fillna("?")
    ANSWERS.assign(tags=tags, same="x").to_csv("answers.csv", index=False)
    Path("gold.csv").write_text("item,tags\n059,soft|a/b\n")
    said = run(
        f"{FIT} --question label --question tags --question same --tag-separator | "
        "--gold gold.csv --no-report"
    )
    assert (said.count("Features:"), "'same' is left out" in said) == (1, True)
    folders = question_folders("run")
    assert {name: folder.name for name, folder in folders.items()} == {
        "label": "label",
        "tags: a/b": "tags-a-b",
        "tags: soft": "tags-soft",
    }
    soft = read_table(folders["tags: soft"] / "labels.csv")["label"]
    assert list(soft == "yes") == [*(TRUTH[:59] != "NA"), True]
    run(f"{FIT} --question label --no-report")
    assert not question_folders("run")


@pytest.mark.parametrize("form", ["json", "min.json", "csv"])
def test_an_export_of_a_batch_joins_back_with_no_option(run, form):
    tasks = []
    for number, k in enumerate([*RNG.permutation(50).tolist(), 7], 1):
        data = {
            "item": ITEMS["item"][k],
            "weight": k % 2,
            "kind": "new",
            "answered_by": "a" * (k % 2),
        }
        result = [{"from_name": "pet", "value": {"choices": [TRUTH[k]]}}]
        flat = {"id": number, "pet": TRUTH[k], "annotator": number % 2, "annotation_id": number}
        whole = {"id": number, "data": data, "annotations": [{"completed_by": 1, "result": result}]}
        tasks.append(whole if form == "json" else {**data, **flat, "lead_time": 1})
    Path(f"export.{form}").write_text(
        pd.DataFrame(tasks).sort_index(axis=1).to_csv(index=False)
        if form == "csv"
        else json.dumps(tasks)
    )
    run(f"fit export.{form} --features items.csv --out run --no-report")
    assert read_table("run/consensus.csv")["label"].tolist() == TRUTH[:50].tolist()


@pytest.mark.parametrize("file", ["ls_ids.csv", "ls_ids.json"])
def test_an_export_goes_by_the_field_that_is_called_as_the_features_ids(run, file):
    shutil.copytree(Path(__file__).parents[1] / "io" / "cases", ".", dirs_exist_ok=True)
    run(f"fit {file} --features ls_ids_features.csv --out run --no-report")
    assert read_table("run/labels.csv")["label"].tolist() == ["small"] * 20 + ["big"] * 20


def test_an_annotator_named_like_a_language_model(run):
    ANSWERS.replace({"annotator": {"b": "GPT-4o", "c": "Gemma Llamas"}}).to_csv("answers.csv")
    assert "pass --machine GPT-4o." in run(f"{FIT} --no-report")
    assert "--machine names 'gpt-5'" in run(f"{FIT} --machine gpt-5", status=1)
    assert "cannot use --machine" in run(f"{FIT} --machine gpt-4o --method leur", status=1)


def test_the_report_can_leave_the_items_out(run):
    ANSWERS.assign(text="secret text of " + ANSWERS["item"]).to_csv("answers.csv")
    for option, shown in {"": True, "--no-show-items": False}.items():
        run(f"fit answers.csv --out run {option}")
        assert ("secret text" in Path("run/report.html").read_text("utf-8")) == shown


def test_a_message_s_arguments_become_options():
    message = "Pass `item=`, `annotator=''`, `unsure_label=['a b', 1]` or `report=False`, not a=1."
    assert with_options(message) == (
        "Pass --item-column, --annotator-column '', --unsure 'a b' --unsure 1 or --no-report, "
        "not a=1."
    )


def test_a_machine_s_answers_are_a_prior_for_items_that_no_person_answered(run):
    ITEMS[["item"]].assign(label=TRUTH, confidence="90%").to_csv("gpt-4o.csv", index=False)
    said = run("fit answers.csv gpt-4o.csv --machine GPT-4O --out run")
    assert ("Machines:   'gpt-4o'" in said, "language model" in said) == (True, False)
    table = read_table("run/labels.csv")
    assert (list(table["label"][1:]), table["answers"].iloc[-1]) == (list(TRUTH[1:]), "0")
    assert sorted(read_table("run/annotators.csv")["annotator"]) == ["a", "b", "c"]
    assert "gpt-4o" in set(read_table("run/machines.csv")["machine"])
    ANSWERS[["item", "label"]][::3].assign(annotator="llm").to_csv("llm.csv", index=False)
    for features in ("", "--features items.csv"):
        assert "nothing has checked" in run(f"fit llm.csv --machine llm --out alone {features}")
