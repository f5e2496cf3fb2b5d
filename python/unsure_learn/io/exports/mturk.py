"""The batch results of Mechanical Turk."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.io.exports.base import ANSWER, Export, prefixed, statuses
from unsure_learn.responses.labels import label_key
from unsure_learn.responses.layout import column_key, names_an_id
from unsure_learn.responses.nested import numbered, unpack_numbered
from unsure_learn.responses.tags import NO, YES
from unsure_learn.responses.values import factorize, filled, mapped, text_of


def read_mturk(frame: pd.DataFrame) -> Export:
    own = {column_key(name): column for name, column in frame.items()}
    status = statuses(own.get("assignmentstatus"), len(frame))
    if "reject" in own:  # where a requester marks the rows to reject
        status[filled(own["reject"])] = "rejected"
    given: dict[str, Any] = {}
    for name, column in prefixed(frame, "answer.").items():
        given.update(_unpacked(column) if column_key(name) == "taskanswers" else {name: column})
    answers = pd.DataFrame(_answers(given, status == ANSWER), copy=False)
    export = Export(own["hitid"], prefixed(frame, "input."), status, own["workerid"], answers)
    return _one_item_a_row(export)


def _one_item_a_row(export: Export) -> Export:
    """A HIT may show several items, with inputs and answers that are numbered alike."""
    inputs, answers = numbered(export.content), numbered(export.answers)
    shown = [set(columns) for columns in inputs.values()]
    numbers = next((set(c) for c in answers.values() if set(c) in shown), None)
    if numbers is None:
        return export
    inputs, answers = ({k: c for k, c in s.items() if set(c) == numbers} for s in (inputs, answers))
    content = unpack_numbered(export.content, inputs)
    given = unpack_numbered(export.answers, {stem or "label": c for stem, c in answers.items()})
    rows = np.repeat(np.arange(len(export.status)), len(numbers))
    # The same item may be in several HITs, so it goes by its own id, or else by what it shows.
    keys = [stem for stem in inputs if names_an_id(stem)]
    cells = (mapped(content[stem], text_of) for stem in (keys if len(keys) == 1 else inputs))
    ids = np.array(
        [" | ".join(row) if any(row) else "" for row in zip(*cells, strict=True)], object
    )
    minor = set(given) - {stem or "label" for stem in answers}
    status = np.where(ids == "", "unused", export.status[rows])
    return Export(ids, content, status, export.annotator.take(rows), given, minor=minor)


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


def _answers(given: dict[str, Any], stands: Array) -> dict[str, Any]:
    """`name.label` holds a class. Radio buttons and check boxes give a true-or-false
    `name.option` each or, if each has a name of its own, `option.on`."""
    answers = {}
    buttons: dict[str, dict[str, Array]] = defaultdict(dict)
    for column, cells in given.items():
        name, _, part = column.rpartition(".")
        if name and part.lower() in ("label", "labels"):
            answers[name] = cells
        elif name and set(keys := mapped(cells, label_key)) <= {"true", "false", ""}:
            question, option = ("choice", name) if part.lower() == "on" else (name, part)
            buttons[question][option] = keys
        else:
            answers[column] = cells
    for question, options in buttons.items():
        names, keys = np.array(list(options), object), np.column_stack(list(options.values()))
        ticks, put = keys == "true", (keys != "").any(axis=1)
        number = ticks.sum(axis=1)[stands & put]
        own_names = question == "choice"
        if (
            (number > 1).any()
            or len(names) == 1
            or (own_names and (number == 0).sum() > len(number) / 10)
        ):
            for k, option in enumerate(names):
                said = np.where(put, np.where(ticks[:, k], YES, NO), np.array(None))
                answers[option if own_names or len(buttons) == 1 else f"{question}: {option}"] = (
                    said
                )
        else:
            answers[question] = np.where(
                ticks.any(axis=1), names[ticks.argmax(axis=1)], np.array(None)
            )
    return answers
