"""What Prodigy's `db-out` writes."""

from typing import Any

import pandas as pd

from unsure_learn.io.cells import records
from unsure_learn.io.exports.base import ANSWER, SKIPPED, Entry, Export
from unsure_learn.responses.labels import UNSURE, is_unsure, label_key
from unsure_learn.responses.values import text_of

_FIELDS: tuple[str, ...] = ("text", "image", "html", "id")
_FATES = {"accept": ANSWER, "reject": ANSWER, "ignore": SKIPPED}


def read_prodigy(frame: pd.DataFrame) -> Export:
    entries = []
    for task in records(frame):
        content = {key: task[key] for key in _FIELDS if key in task}
        button = label_key(task.get("answer"))
        status = _FATES.get(button, "unfinished")
        value: Any
        if "options" in task or "accept" in task:
            unsure = [o["id"] for o in task.get("options", ()) if is_unsure(o.get("text"))]
            question = "accept"
            value = [UNSURE if id_ in unsure else id_ for id_ in task.get("accept", ())]
            status = "rejected" if button == "reject" else status
        else:
            name = text_of(task.get("label"))
            question = name or "answer"
            value = ((name, f"not {name}") if name else ("accept", "reject"))[button == "reject"]
        item = task["_input_hash"]
        if spans := task.get("spans"):  # each suggested span of a text is judged by itself
            item, text = task.get("_task_hash", item), task.get("text", "")
            marked = (text[span.get("start", 0) : span.get("end", 0)] for span in spans)
            kinds = (text_of(span.get("label")) for span in spans)
            content |= {"span": " ".join(marked), "span_label": " ".join(kinds)}
        entries.append(
            Entry(
                item,
                {**task.get("meta", {}), **content},
                status,
                task.get("_annotator_id") or task.get("_session_id"),
                {question: value},
                task.get("_timestamp"),
                only=question,
            )
        )
    return Export.from_entries(entries)
