"""The reports of Appen, formerly CrowdFlower and Figure Eight: full, aggregated and JSON."""

import numpy as np
import pandas as pd

from unsure_learn.io.cells import records
from unsure_learn.io.exports.base import ANSWER, Entry, Export
from unsure_learn.responses.labels import label_key
from unsure_learn.responses.layout import column_key
from unsure_learn.responses.values import filled, mapped

_OWN = ("unitid", "workerid", "tainted")
_MARKS = ("gold", "goldreason", ":confidence", ":variance", ":stddev")


def read_appen(frame: pd.DataFrame) -> Export:
    if "results" in frame:
        return _read_units(frame)
    own = {column_key(name): cells for name, cells in frame.items() if column_key(name) in _OWN}
    names = [
        n for n in frame if n and not n.startswith(("_", "orig__")) and column_key(n) not in own
    ]
    keys = {column_key(name): name for name in names}
    # Only a question has a column for its gold, or for the confidence in its aggregate.
    marks = {key + mark: keys[key] for key in keys for mark in _MARKS if key + mark in keys}
    others = frame[[name for name in names if column_key(name) not in marks]]
    asked = list(dict.fromkeys(marks.values()))
    status = np.full(len(frame), ANSWER, object)
    if "tainted" in own:  # the work of someone who later failed the test questions
        status[mapped(own["tainted"], label_key) == "true"] = "tainted"
    gold = {name: frame[keys[key]] for key, name in marks.items() if key.endswith("gold")}
    export = Export(
        own["unitid"], others.drop(columns=asked), status, own.get("workerid"), others,
        gold=pd.DataFrame({name: cells for name, cells in gold.items() if filled(cells).any()}),
        minor=set(others) - set(asked),
    )  # fmt: skip
    return export if asked else export.with_questions_guessed(np.ones(len(frame), bool))


def _read_units(frame: pd.DataFrame) -> Export:
    entries = []
    for unit in records(frame):
        entries.append(Entry(unit["id"], unit["data"]))
        for given in unit.get("results", {}).get("judgments") or ():
            status = "tainted" if given.get("tainted") or given.get("rejected") else ANSWER
            entries.append(
                Entry(unit["id"], unit["data"], status, given["worker_id"], given["data"])
            )
    return Export.from_entries(entries)
