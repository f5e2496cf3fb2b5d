"""The exports of labelling tools, with one module for each tool."""

from collections.abc import Callable

import pandas as pd

from unsure_learn.io.exports import appen, argilla, label_studio, mturk, prodigy, toloka
from unsure_learn.io.exports.base import Export
from unsure_learn.responses.layout import column_key

TOOLS: dict[str, Callable[[pd.DataFrame], Export]] = {
    "label-studio": label_studio.read_label_studio,
    "prodigy": prodigy.read_prodigy,
    "mturk": mturk.read_mturk,
    "toloka": toloka.read_toloka,
    "argilla": argilla.read_argilla,
    "appen": appen.read_appen,
}


def detect_export(frame: pd.DataFrame) -> str | None:
    """The tool that wrote a table, if one did."""
    keys = set(map(column_key, frame.columns))
    if list(frame.columns).count("data") == 1 and isinstance(frame["data"].iloc[0], dict):
        return "appen" if "results" in frame else "label-studio"
    if {"id", "annotator", "annotationid"} <= keys and keys & {"leadtime", "createdat"}:
        return "label-studio"
    if "_input_hash" in frame:
        return "prodigy"
    if {"hitid", "workerid"} <= keys and any(key.startswith("answer.") for key in keys):
        return "mturk"
    if any(key.startswith("input:") for key in keys):
        return "toloka"
    if {"fields", "responses"} <= keys or any(key.endswith(".responses.users") for key in keys):
        return "argilla"
    if "unitid" in keys and keys & {"tainted", "trust", "golden", "trustedjudgments"}:
        return "appen"
    return None


def read_export(frame: pd.DataFrame, tool: str) -> Export:
    try:
        if len(twice := frame.columns[frame.columns.duplicated()].drop("", errors="ignore")):
            raise ValueError(f"two columns are called {twice[0]!r}")
        return TOOLS[tool](frame)
    except (AttributeError, LookupError, SyntaxError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(
            f"This is not a whole {tool} export: {cause}. If it is a plain table, pass "
            "`format='long'` or `format='wide'`."
        ) from None
