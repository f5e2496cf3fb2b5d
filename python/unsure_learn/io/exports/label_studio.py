"""Label Studio's JSON, JSON-MIN, CSV and TSV exports."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.io.cells import records, without_batch_columns
from unsure_learn.io.exports.base import ANSWER, SKIPPED, UNASKED, Entry, Export
from unsure_learn.responses.layout import column_key
from unsure_learn.responses.values import filled, text_of

_BOOKKEEPING = (
    *("id", "annotator", "annotationid", "createdat", "updatedat", "leadtime"),
    *("agreement", "history"),
)


def read_label_studio(frame: pd.DataFrame) -> Export:
    return _read_tasks(frame) if "data" in frame and "annotator" not in frame else _read_flat(frame)


def _read_tasks(frame: pd.DataFrame) -> Export:
    entries, minor = [], set()
    for number, task in enumerate(records(frame), 1):
        item, data = task.get("id", number), dict(task["data"])
        entries += [
            Entry(item, data),
            *(Entry(item, data, "draft") for _ in task.get("drafts", ())),
        ]
        for annotation in task.get("annotations") or task.get("completions") or ():
            answers: dict[str, Any] = defaultdict(list)
            for result in annotation.get("result") or ():
                name, value = text_of(result.get("from_name")), result.get("value") or {}
                chosen = _chosen(value)
                answers[name] += [value] if chosen is None else chosen
                if chosen is None:
                    minor.add(name)
            reviews = sorted(annotation.get("reviews") or (), key=lambda r: r.get("id") or 0)
            status: str = ANSWER
            if annotation.get("was_cancelled") or annotation.get("skipped"):
                status = SKIPPED
            elif reviews and reviews[-1].get("accepted") is False:
                status = "rejected"
            who = annotation.get("completed_by")
            who = who.get("email") or who.get("id") if isinstance(who, dict) else who
            time = annotation.get("updated_at") or annotation.get("created_at")
            entries.append(Entry(item, data, status, who, answers, time))
    return Export.from_entries(entries, minor)


def _chosen(value: dict[str, Any]) -> list[Any] | None:
    """The classes in a result's value; None for a region, a comment and the like."""
    if "taxonomy" in value:
        return [" / ".join(path) for path in value["taxonomy"]]
    if "choices" in value:
        return list(value["choices"])
    return next(([value[kind]] for kind in ("rating", "number") if kind in value), None)


def _read_flat(frame: pd.DataFrame) -> Export:
    """These forms do not say which columns are the task's data and which are questions."""
    # The task's data may have an "ID" beside the tool's "id", which then comes last here.
    names = sorted(frame.columns, key=lambda name: name == name.lower())
    kept = {column_key(name): name for name in names if column_key(name) in _BOOKKEEPING}
    own = {key: frame[name] for key, name in kept.items()}
    worked = filled(own["annotationid"])
    others = [name for name in without_batch_columns(frame) if name and name not in kept.values()]
    # JSON-MIN has the data before the id, and the questions after it.
    order = list(frame.columns)
    start, end = order.index(kept["id"]), order.index(kept["annotator"])
    data = order[:start] if frame.attrs["typed"] and set(order[start:end]) & set(others) else []

    # Where the times are missing: the newest annotation of a task comes first.
    time = own.get("updatedat", own.get("createdat"))
    if time is None or (filled(time) != worked).any():
        time = -np.arange(len(frame))
    status = np.array([UNASKED, ANSWER], object)[worked.astype(np.intp)]
    export = Export(
        own["id"], frame[[]], status, own["annotator"], frame[others], time, decode=_flat_value
    )
    return export.with_questions_guessed(worked, [name for name in data if name in others])


def _flat_value(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(('{"', '[{"')):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return _chosen(value) or value if isinstance(value, dict) else value
