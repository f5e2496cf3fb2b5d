"""Argilla 2's records, nested or flattened."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from unsure_learn.io.cells import records
from unsure_learn.io.exports.base import ANSWER, SKIPPED, Entry, Export
from unsure_learn.responses.nested import as_list

_FATES = {"discarded": SKIPPED, "draft": "draft"}
_NO_FIELD = re.compile(
    r"(id|status|_server_id|inserted_at|updated_at|.*\.(responses|suggestion).*)?"
)


def read_argilla(frame: pd.DataFrame) -> Export:
    questions = [name.removesuffix(".responses") for name in frame if name.endswith(".responses")]
    fields = [name for name in frame if not _NO_FIELD.fullmatch(name)]
    entries = []
    for record in records(frame):
        if questions:
            content = {name: record.get(name) for name in fields}
        else:
            content = {**record.get("metadata", {}), **record["fields"]}
        entries.append(Entry(record["id"], content))
        # One person's responses to a record share their status, and are one entry.
        by_user: dict[Any, dict[str, Any]] = {}
        for question, value, user, state in _responses(record, questions):
            if user not in by_user or question in by_user[user]:
                by_user[user], who = {}, None if user == "None" else user
                status = _FATES.get(state, ANSWER)
                entries.append(Entry(record["id"], content, status, who, by_user[user]))
            by_user[user][question] = value
    return Export.from_entries(entries)


def _responses(record: dict[str, Any], flattened: list[str]) -> Iterator[tuple[str, Any, Any, Any]]:
    """Question, value, user and status."""
    for question in flattened:
        values, users, states = (
            as_list(record.get(f"{question}.responses{part}")) for part in ("", ".users", ".status")
        )
        for response in zip(values, users, states or [None] * len(values), strict=True):
            yield question, *response
    for question, responses in ({} if flattened else record.get("responses", {})).items():
        for given in as_list(responses):
            yield question, given.get("value"), given.get("user_id"), given.get("status")
