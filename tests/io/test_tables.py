import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unsure_learn import read_responses
from unsure_learn.io import atomic_write, read_gold, read_table, write_csv
from unsure_learn.responses import LabelWarning

CLEAN = "item,annotator,label\n007,José,NA\n7,José,café\n7,Bo,café\n8,José,café\n8,Bo,Not sure\n"
ANSWERS = [
    ["007", "José", "NA"],
    ["7", "Bo", "café"],
    ["7", "José", "café"],
    ["8", "Bo", "unsure"],
    ["8", "José", "café"],
]
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def file(tmp_path):
    def write(content, name="answers.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def answers(path, **options):
    return read_responses(path, **options).to_frame().to_numpy(object).tolist()


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "mark and windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "quotes": '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "case": CLEAN.replace(HEADER, "Item,ANNOTATOR,Label").replace("8,José,café", "8,josé,Café"),
    "decomposed accents": CLEAN.replace("é", "e\u0301", 3),
    "empty rows": f"\n\n{HEADER}\n,,\n  \n{BODY}\n,,\n",
    "title": f"Answers, round 2\n\n{CLEAN}",
    "padded details": f"Task;Pets;\nExported;today;\n;;\n{CLEAN.replace(',', ';')}",
    "details with usual names": f"Task,Pets,\nAnnotator,all,\n\n{CLEAN}",
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "index column": "".join(f"{k or ''},{line}\n" for k, line in enumerate(CLEAN.splitlines())),
    "two files joined": CLEAN.replace("8,José", f"{HEADER}\n8,José"),
    "crowd-kit names": CLEAN.replace(HEADER, "task,worker,label"),
    "texts for ids": CLEAN.replace("item", "Text"),
    "wide": "item,José,Bo,Notes,Majority\n007,NA,,odd,NA\n7,café,café,,café\n8,café,Not sure,,\n",
}


@pytest.mark.filterwarnings("ignore:'NA' was read")
@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it(file, how):
    assert answers(file(SAVED[how])) == ANSWERS


def test_every_table_format(tmp_path, file):
    frame = pd.read_csv(file(CLEAN), dtype=str, na_filter=False)
    frame.set_index("item").to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "a.JSON", orient="records")
    frame.to_json(tmp_path / "by-column.json")
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    file(gzip.compress(CLEAN.encode()), "a.csv.gz")
    for path in tmp_path.iterdir():
        assert answers(path) == ANSWERS, path


def test_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    path = tmp_path / "book.xlsx"
    for title, label in (("one", "cat"), ("two", "dog")):
        sheet = book.create_sheet(title)
        for row in (["Round 1"], HEADER.split(","), [1, "a", label]):
            sheet.append(row)
        book.save(path)
        assert answers(f"{path}#two" if title == "two" else path) == [[1, "a", label]]
    with pytest.raises(ValueError, match=r"Several sheets.*'#one'"):
        answers(path)


def test_numbers_in_a_file_are_integers(file):
    y = read_responses(file("item,label\n10,1.0\n9.0,1\n2,-1\n3,?\n"))
    assert (y.items.tolist(), y.classes.tolist(), y.code.tolist()) == (
        [2, 3, 9, 10],
        [-1, 1],
        [0, 2, 1, 1],
    )


@pytest.mark.parametrize("odd", ["07", "+7", "-0", "1_0", "٧", "9" * 20])
def test_an_id_that_is_not_a_plain_integer_stays_text(file, odd):
    y = read_responses(file(f"item,label\n-10,a\n{odd},b\n"))
    assert y.items.tolist() == sorted(["-10", odd])


def test_a_long_cell_far_down_is_not_cut(file):
    ids = [*map(str, range(100)), "x" * 200 + "1", "x" * 200 + "2"]
    y = read_responses(file("item,label\n" + "".join(f"{item},a\n" for item in ids)))
    assert y.items.tolist() == sorted(ids)


def test_options_settle_what_is_unclear(file):
    path = file(CLEAN.replace(HEADER, "Bild,Wer,Urteil").encode("cp1252"))
    assert answers(path, item="bild", annotator="Wer", label="Urteil", encoding="cp1252") == ANSWERS
    path = file("item,label,second\n1,a,b\n2,b,b\n")
    assert [len(answers(path, format=name)) for name in ("long", "wide")] == [2, 4]
    path = file("item,a,b\n1,x,NA\n2,y,x\n")
    with pytest.warns(LabelWarning, match="missing='NA'"):
        answers(path)
    assert answers(path, missing="NA") == [[1, "a", "x"], [2, "a", "y"], [2, "b", "x"]]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "empty"),
        (HEADER, "a.csv", "empty"),
        (CLEAN.encode("cp1252"), "a.csv", "encoding="),
        (CLEAN.encode("utf-16"), "a.csv", "encoding="),
        (CLEAN + "9,Bo,big, red\n", "a.csv", "more cells than the header"),
        (CLEAN + "9,Bo,x\n" * 99 + "9,Bo,big, red\n", "a.csv", "Line 106 has more cells"),
        (CLEAN.replace("NA", '"NA'), "a.csv", "line 2 opens with a quotation mark"),
        (CLEAN.replace("NA", '"NA').replace("Not", '"Not'), "a.csv", "line 2 opens"),
        (CLEAN + "Total,,5\n", "a.csv", "row of totals"),
        ("item,label,Label\n1,a,b\n", "a.csv", "Two columns"),
        ("item,a,b,seconds\n1,x,x,31\n2,y,x,12\n3,y,y,45\n", "a.csv", "'seconds'.*format='wide'"),
        ("item,topic,mood\n1,x,a\n2,y,b\n", "a.csv", "no value in common"),
        ("item,who1,says1,who2,says2\n1,x,a,y,b\n2,y,b,x,a\n", "a.csv", "no value in common"),
        ("item,rater,reviewer\n1,a,b\n2,b,a\n", "a.csv", "same labels.*format='wide'"),
        ("item,label,second\n1,0,0\n2,1,0\n", "a.csv", "same labels.*format='wide'"),
        ("id,text,user,label\n1,t,x,a\n2,t,y,b\n3,u,x,a\n4,u,y,a\n", "a.csv", "item='text'"),
        ("item,label\n" + "".join(f"{k},id{k}\n" for k in range(300)), "a.csv", "look like ids"),
        ("item,label\n" + "".join(f"{k},id{k}\n" for k in range(3000)), "a.csv", "limit is 1,000"),
        ('{"item": 1, "label": "a"}\n{"item": 2,', "a.jsonl", "Line 2 is not valid JSON"),
        ("[1, 2]", "a.json", "one JSON object for each row"),
        (CLEAN, "a.xlsx", "damaged"),
        (CLEAN, "a.parquet", "damaged"),
        (CLEAN, "a.csv.gz", "damaged"),
        (CLEAN, "a.xls", "Save it as"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_the_cause(file, content, name, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        read_responses(file(content, name))


def test_gold(file):
    path = file("Gold set\n\nID;Label;Explanation\nb; DOG;It barks\na;cat;\nc;;\na;Cat;\n")
    assert read_gold(path, ["a", "b"], ["cat", "dog"]) == (
        {0: "cat", 1: "dog"},
        {1: "It barks"},
        [],
    )
    assert read_gold(file("item,truth\n1,0\n5,1.0\n"), [5], strict=False) == ({0: 1}, {}, [1])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,bird", "'bird' is none of the classes"),
        ("z,cat", "not among the items: 'z'"),
        ("a,cat\na,dog", "two gold labels"),
        ("a,unsure", "must be a class"),
        ("a,", "no gold labels"),
    ],
)
def test_bad_gold(file, rows, message):
    with pytest.raises(ValueError, match=message):
        read_gold(file(f"item,label\n{rows}\n"), ["a", "b"], ["cat", "dog"])


CELLS = st.text("='+-@\",;\n\tx1é ", min_size=1, max_size=5).filter(
    lambda cell: cell == cell.strip()
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(CELLS, min_size=1, max_size=5))
def test_written_cells_stay_text_and_read_back_unchanged(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_csv(pd.DataFrame({"item": cells, "=p": -0.5, "label": None}), path)
    assert read_table(path).to_dict("list") == {
        "item": cells,
        "=p": ["-0.5"] * len(cells),
        "label": [""] * len(cells),
    }
    for cell in pd.read_csv(path, dtype=str, na_filter=False)["item"]:
        assert cell[0] not in "=+-@" or set(cell[1:]) <= {"1"}


def test_written_numbers(tmp_path):
    frame = pd.DataFrame({"item": [2**62, -1], "p": [1 / 3, np.nan], "label": [True, False]})
    write_csv(frame, tmp_path / "a.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), frame, rtol=1e-11)


def test_a_failed_write_leaves_the_old_file(file):
    path = file("old")

    def fail():
        with atomic_write(path) as new:
            new.write(b"new")
            raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        fail()
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]
