"""Tables in JSON: records in a list or one a line, or an object keyed by column or by item."""

import json
import re
from typing import Any

import pandas as pd

from unsure_learn.responses.layout import ITSELF, column_key, role_of


def read_json(text: str) -> pd.DataFrame:
    """`attrs["keyed"]` is set if the column "item" holds the keys of an object."""
    records: list[Any] = []
    decode, skip = json.JSONDecoder().raw_decode, re.compile(r"[\s\ufeff]*").match
    at = 0
    try:
        while (at := skip(text, at).end()) < len(text):  # type: ignore[union-attr]
            record, at = decode(text, at)
            records.append(record)
    except json.JSONDecodeError as error:
        raise ValueError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
    return _table(records[0] if len(records) == 1 else records)


def _table(whole: Any) -> pd.DataFrame:
    if not isinstance(whole, dict):
        if not isinstance(whole, list) or not all(isinstance(row, dict) for row in whole):
            raise ValueError('Expected one JSON object for each row, such as {"item": 1, ...}.')
        return pd.DataFrame(list(filter(None, whole)), dtype=object)

    values, kinds = list(whole.values()), set(map(type, whole.values())) - {type(None)}
    # A few of very many ids may happen to be words such as "text".
    named = sum(map(_is_usual, whole)) > len(whole) / 200
    tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(whole) == 1 and (tables or kinds == {dict}) and not _by_position(values[0]):
        return _table(values[0])
    if (
        len(tables) == 1
        and list(map(type, values)).count(list) == 1
        and not any(role_of(key) == "item" for key in whole)
    ):
        return _table(tables[0])  # beside it are the version, the date and the like
    if (
        kinds == {list}
        and len(sizes := {len(v or ()) for v in values}) == 1
        and (named or (not tables and sizes.pop() > len(whole)))
    ):
        return pd.DataFrame(whole, dtype=object)  # by column, as Argilla's to_dict writes
    if kinds == {dict} and (named or all(map(_by_position, values))):
        frame = pd.DataFrame(whole, dtype=object)  # by column, as pandas writes
        has_ids = _by_position(values[0]) or "item" in map(role_of, whole)
        return frame.reset_index(drop=has_ids, names="item")
    if named:
        return pd.DataFrame([whole], dtype=object)

    fields = {key for value in values if isinstance(value, dict) for key in value}
    cells = sum(len(value) for value in values if isinstance(value, dict))
    if kinds == {dict} and len(fields) * len(values) <= max(20 * cells, 10_000):
        frame = pd.DataFrame([value or {} for value in values], dtype=object)
    else:  # a column for each of many occasional annotators would be nearly empty
        frame = pd.DataFrame({"label": pd.Series(values, dtype=object)})
    if not {"item", "id"} & set(map(column_key, frame.columns)):
        frame.insert(0, "item", pd.Series(list(whole), dtype=object))
        frame.attrs["keyed"] = True
    return frame


def _is_usual(key: str) -> bool:
    return role_of(key) is not None or column_key(key) in ITSELF


def _by_position(column: Any) -> bool:
    """Whether an object holds single values under "0", "1", "2" and so on."""
    return (
        isinstance(column, dict)
        and list(column) == list(map(str, range(len(column))))
        and not any(isinstance(value, dict) for value in column.values())
    )
