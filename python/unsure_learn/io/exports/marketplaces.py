"""The results that Mechanical Turk and Toloka give to download."""

import json
from collections import defaultdict
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.io.exports.base import ANSWER, Export
from unsure_learn.responses.labels import label_key
from unsure_learn.responses.layout import column_key
from unsure_learn.responses.values import factorize, filled, mapped, text_of

_FATES = {
    "rejected": "rejected",
    "skipped": "skipped page",
    "expired": "unfinished",
    "active": "unfinished",
}


def read_mturk(frame: pd.DataFrame) -> Export:
    own = {column_key(name): column for name, column in frame.items()}
    status = _status(own.get("assignmentstatus"), len(frame))
    if "reject" in own:  # where a requester marks the rows to reject
        status[filled(own["reject"])] = "rejected"
    given: dict[str, Any] = {}
    for name, column in _prefixed(frame, "answer.").items():
        given.update(_unpacked(column) if column_key(name) == "taskanswers" else {name: column})
    answers = pd.DataFrame(_mturk_answers(given), copy=False)
    return Export(own["hitid"], _prefixed(frame, "input."), status, own["workerid"], answers)


def read_toloka(frame: pd.DataFrame) -> Export:
    inputs, outputs, gold = (_prefixed(frame, p) for p in ("input:", "output:", "golden:"))
    own = {column_key(name): column for name, column in _prefixed(frame, "assignment:").items()}
    item = own.get("taskid")
    if item is None:
        item = reduce(
            lambda left, right: mapped(left, text_of) + " | " + mapped(right, text_of),
            (column for _, column in inputs.items()),
        )
    status = _status(own.get("status"), len(frame))
    return Export(item, inputs, status, own.get("workerid"), outputs, own.get("started"), gold=gold)


def _prefixed(frame: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """The columns that start with a prefix, under the rest of their name."""
    part = frame.loc[:, [name.lower().startswith(prefix) for name in frame.columns]]
    return part.rename(columns=lambda name: name[len(prefix) :])


def _status(column: pd.Series | None, size: int) -> Array:
    if column is None:
        return np.full(size, ANSWER, object)
    return mapped(column, lambda cell: _FATES.get(label_key(cell), ANSWER))


def _unpacked(column: pd.Series) -> dict[str, Array]:
    """A column of forms in JSON, as the columns that MTurk otherwise writes."""
    codes, cells = factorize(column)
    rows: list[dict[str, Any]] = [{} for _ in range(len(cells) + 1)]
    for row, cell in zip(rows, cells, strict=False):
        for form in json.loads(text_of(cell) or "[]"):
            for name, value in form.items():
                parts = value.items() if isinstance(value, dict) else [("", value)]
                row.update({f"{name}.{part}".rstrip("."): inner for part, inner in parts})
    return {
        name: cells.to_numpy()[codes] for name, cells in pd.DataFrame(rows, dtype=object).items()
    }


def _mturk_answers(given: dict[str, Any]) -> dict[str, Any]:
    """`name.label` holds a class. Radio buttons give a true-or-false `name.option` each or, if
    each has a name of its own, `option.on`."""
    answers = {}
    buttons: dict[str, dict[str, Array]] = defaultdict(dict)
    several_on = sum(column.endswith(".on") for column in given) > 1
    for column, cells in given.items():
        name, _, part = column.rpartition(".")
        if name and part.lower() == "label":
            answers[name] = cells
        elif name and part.lower() == "labels":
            answers[name] = mapped(cells, lambda c: c.split("|") if isinstance(c, str) else c)
        elif name and (part != "on" or several_on) and _all_ticks(keys := mapped(cells, label_key)):
            question, option = ("choice", name) if part == "on" else (name, part)
            buttons[question][option] = keys == "true"
        else:
            answers[column] = cells
    for question, options in buttons.items():
        names, ticks = np.array(list(options), object), np.column_stack(list(options.values()))
        answers[question] = np.where(ticks.any(axis=1), names[ticks.argmax(axis=1)], np.array(None))
        for row in np.flatnonzero(ticks.sum(axis=1) > 1):
            answers[question][row] = names[ticks[row]]
    return answers


def _all_ticks(keys: Array) -> bool:
    return set(keys) <= {"true", "false", ""}
