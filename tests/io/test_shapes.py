"""Random answers are written in each shape and read back, whole and damaged."""

import gzip
import json
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from unsure_learn.io import read_questions, read_responses
from unsure_learn.responses import LabelWarning


def crowd(seed):
    """Items by annotators, with gaps. The first two people answer everything."""
    rng = np.random.default_rng(seed)
    n, m = rng.integers(25, 60), rng.integers(3, 7)
    classes = np.array([["cat", "dog", "red fox"], ["0", "1"], list("12345")][seed % 3], object)
    truth, noise = rng.integers(len(classes), size=(n, 1)), rng.integers(len(classes), size=(n, m))
    cells = classes[np.where(rng.random((n, m)) < 0.7, truth, noise)]
    cells[:, 2:][rng.random((n, m - 2)) < 0.3 * (seed % 2)] = None
    return pd.DataFrame(cells, [f"p{k}" for k in range(n)], [f"w{j}" for j in range(m)], object)


def by_item(table):
    return {item: row.dropna().to_dict() for item, row in table.iterrows()}


def long(table):
    rows = [(i, who, label) for i, said in by_item(table).items() for who, label in said.items()]
    return pd.DataFrame(rows, columns=["item", "annotator", "label"])


def lines(records):
    return "\n".join(map(json.dumps, records))


def several_to_a_hit(table):
    rows = [
        {"HITId": f"H{start}", "WorkerId": who}
        | {f"Input.id_{k}": item for k, item in enumerate(part.index, 1)}
        | {f"Answer.pet_{k}.label": label for k, label in enumerate(part, 1)}
        for start in range(0, len(table), 4)
        for who, part in table[start : start + 4].items()
    ]
    return pd.DataFrame(rows).to_csv(index=False)


def appen(table, **more):
    names = {"item": "_unit_id", "annotator": "_worker_id", "label": "pet"}
    frame = long(table).rename(columns=names).assign(_tainted="false", **more)
    return frame.assign(category=frame["_unit_id"].str.len()).to_csv(index=False)


def paired(table):
    people = {f"worker{j}": who for j, who in enumerate(table)}
    labels = table.set_axis([f"label{j}" for j in range(table.shape[1])], axis=1)
    return labels.assign(**people).to_csv(index_label="id")


NAMED = {
    "long.csv": lambda t: long(t).to_csv(index=False),
    "spaces.txt": lambda t: long(t).to_csv(index=False, sep=" "),
    "no_header.tsv": lambda t: long(t).to_csv(index=False, header=False, sep="\t"),
    "wide.csv": lambda t: t.to_csv(index_label="photo"),
    "transposed.csv": lambda t: t.T.to_csv(index_label="rater"),
    "paired.csv": paired,
    "keyed.json": lambda t: json.dumps(by_item(t)),
    "nested.json": lambda t: json.dumps({i: {"votes": said} for i, said in by_item(t).items()}),
    "records.jsonl": lambda t: lines(
        {"id": i, "annotations": [{"id": 7, "user": w, "label": a} for w, a in said.items()]}
        for i, said in by_item(t).items()
    ),
    "by_annotator.jsonl": lambda t: lines(
        {"rater": w, "answers": s} for w, s in by_item(t.T).items()
    ),
    "parallel.jsonl": lambda t: lines(
        {"id": i, "annotators": ",".join(said), "labels": ",".join(said.values())}
        for i, said in by_item(t).items()
    ),
    "mturk.csv": several_to_a_hit,
    "appen.csv": appen,
    "appen_gold.csv": lambda t: appen(t, pet_gold=""),
    "appen.json": lambda t: lines(
        {
            "id": i,
            "data": {},
            "results": {"judgments": [{"worker_id": w, "data": {"q": a}} for w, a in said.items()]},
        }
        for i, said in by_item(t).items()
    ),
}
UNNAMED = {
    "counts.csv": lambda t: pd.crosstab(long(t)["item"], long(t)["label"]).to_csv(),
    "lists.json": lambda t: json.dumps({i: list(said.values()) for i, said in by_item(t).items()}),
    "lists.csv": lambda t: pd.Series(
        {i: "; ".join(said.values()) for i, said in by_item(t).items()}, name="labels"
    ).to_csv(index_label="id"),
}
SHAPES = NAMED | UNNAMED


def read(path):
    """With the one argument that a refusal may ask for."""
    try:
        return read_responses(path)
    except ValueError as error:
        advice = (
            {"header": "item,annotator,label"} if "header" in path.name else {"format": "counts"}
        )
        if "`{}={!r}`".format(*next(iter(advice.items()))) not in str(error) or path.name in (
            NAMED.keys() - {"no_header.tsv"}
        ):
            raise
        return read_responses(path, **advice)


@pytest.mark.parametrize("name", SHAPES)
def test_random_answers_read_back(tmp_path, name):
    for seed in range(6):
        table = crowd(seed)
        (tmp_path / name).write_text(SHAPES[name](table))
        got, expected = read(tmp_path / name).to_frame().astype(str), long(table)
        if name in UNNAMED:
            expected["annotator"] = "(unknown)"
        assert Counter(map(tuple, got.to_numpy())) == Counter(map(tuple, expected.to_numpy())), seed


@pytest.mark.parametrize("mark", ["|", "#", ";", ", ", "\n", None])
def test_random_tags_read_back(tmp_path, mark):
    ticks = np.random.default_rng(0).random((60, 3)) < 0.4
    tags = [np.array(["a", "b c", "d"])[row].tolist() or ["None"] for row in ticks]
    labels = [*(tags if mark is None else map(mark.join, tags)), "Not sure"]
    pd.DataFrame({"item": range(61), "label": labels}).to_csv(tmp_path / "a.csv", index=False)
    questions = read_questions(tmp_path / "a.csv")
    assert list(questions) == ["a", "b c", "d"]
    assert [y.code.tolist() for y in questions.values()] == [[*t, 2] for t in ticks.T.tolist()]


def damage(data, rng):
    at, size = rng.integers(len(data)), rng.integers(1, 40)
    junk = rng.choice([b'"', b",", b"\n", b"[", b"{}", b"null", b"\0", b"\xff", b"-1", b"1e999"])
    return [
        data[:at],
        data[at:],
        data[:at] + data[at + size :],
        data[:at] + bytes(junk) + data[at:],
        data[:at] + rng.bytes(4) + data[at + 4 :],
    ][rng.integers(5)]


def mutated(value, rng):
    """JSON with one part, at a random depth, replaced by something of another type."""
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        keys = list(value) if isinstance(value, dict) else range(len(value))
        key, value = keys[rng.integers(len(keys)) * rng.integers(2)], value.copy()
        value[key] = mutated(value[key], rng)
        return value
    return [None, 3, 1.5, True, "x", [], {}, [[1]], ["a", None], {"a": {}}, [{}]][rng.integers(11)]


def survives(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LabelWarning)
        try:
            return all(len(y.code) for y in read_questions(path).values())
        except ValueError as error:
            return str(error).startswith(str(path)) and str(error).endswith((".", "'"))


@pytest.mark.parametrize("name", [*SHAPES, "a.parquet", "a.xlsx", "a.csv.gz"])
def test_a_damaged_file_gives_a_result_or_a_message(tmp_path, name):
    rng, path, table = np.random.default_rng(0), tmp_path / name, crowd(0)[:9]
    if name in SHAPES:
        path.write_text(SHAPES[name](table))
    else:
        getattr(long(table), {"t": "to_parquet", "x": "to_excel", "z": "to_csv"}[name[-1]])(path)
    data = path.read_bytes()
    for _ in range(10):
        path.write_bytes(damage(data, rng))
        assert survives(path), path.read_bytes()
        if ".json" in name:
            records = mutated([*map(json.loads, data.splitlines())], rng)
            path.write_text(lines(records if isinstance(records, list) else [records]))
            assert survives(path), path.read_text()


@pytest.mark.parametrize("name", ["a.csv.gz", "a.json.gz", "a.xlsx", "a.parquet"])
def test_a_small_file_that_expands_without_bound_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr("unsure_learn.io.tables._SAFE_BYTES", 10_000)
    frame, path = pd.DataFrame({"item": range(100), "label": "x" * 30_000}), tmp_path / name
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(frame.to_csv().encode()))
    else:
        frame["label"] += frame["item"].astype(str) if name == "a.xlsx" else ""
        (frame.to_excel if name == "a.xlsx" else frame.to_parquet)(path)
    with pytest.raises(ValueError, match=r"expands to more than .* 200 times its size"):
        read_responses(path)
