"""Unpacks tables that hold several answers in a row: in lists, records or numbered columns."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.responses.layout import role_of
from unsure_learn.responses.values import mapped, text_of

_LITERAL = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.-]+""")
_NUMBERED = re.compile(r"(.*?)[-_ .]?(\d{1,4})(\D*)")


def parsed(cell: Any) -> Any:
    """A cell, or the list or record that it holds as JSON or as Python or NumPy print it."""
    if isinstance(cell, np.ndarray | tuple):
        return list(cell)
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] not in ("[]", "{}"):
        return cell
    with suppress(RecursionError, ValueError):
        return json.loads(text)
    if not _LITERAL.sub("", text[1:-1]).strip():  # NumPy prints no commas
        text = f"[{','.join(_LITERAL.findall(text))}]"
    with suppress(MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        value = ast.literal_eval(text)
        return sorted(value, key=str) if isinstance(value, set) else value
    return [part.strip() for part in text[1:-1].split(",")] if "," in cell else cell


def as_list(cell: Any, separator: str | None = None) -> list[Any]:
    """The values in a cell: none, one, those of its list, or its text's between separators."""
    value = parsed(cell)
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        return [value] if value else []
    if not (text := text_of(value)):
        return []
    return [part.strip() for part in text.split(separator)] if separator else [value]


def holds_records(column: pd.Series) -> bool:
    if column.dtype.kind != "O":
        return False
    cells = filter(None, map(as_list, column.dropna().head(200)))
    return isinstance(next(cells, [None])[0], dict)


def unpack_records(frame: pd.DataFrame, name: Any, keys_are: str) -> pd.DataFrame:
    """A row for each answer in a column of records, or of mappings from `keys_are` to labels."""
    found = [_answers(parsed(cell), keys_are) or [{}] for cell in frame[name].tolist()]
    inner = pd.DataFrame([answer for answers in found for answer in answers], dtype=object)
    outer = frame.drop(columns=name).iloc[np.repeat(range(len(frame)), list(map(len, found)))]
    # An id in both is the item's outside, and the answer's own inside.
    inner = inner.drop(columns=[n for n in inner if n in outer and role_of(n) == "item"])
    outer = outer.drop(columns=[n for n in inner if n in outer]).reset_index(drop=True)
    return pd.concat([outer, inner], axis=1)


def _answers(value: Any, keys_are: str) -> list[dict[Any, Any]]:
    if not isinstance(value, dict):
        return [part if isinstance(part, dict) else {"label": part} for part in as_list(value)]
    value = {k: list(v) if isinstance(v, np.ndarray) else v for k, v in value.items()}
    if "label" not in map(role_of, value):
        return [
            {keys_are: key, **(inner if isinstance(inner, dict) else {"label": inner})}
            for key, inner in value.items()
        ]
    if all(isinstance(part, list) for part in value.values()):
        return pd.DataFrame({k: pd.Series(v, dtype=object) for k, v in value.items()}).to_dict(
            "records"
        )
    return [value]


def unpack_lists(frame: pd.DataFrame, annotator: Any, others: Iterable[Any]) -> pd.DataFrame:
    """A row for each answer, if a list of annotators lies beside equally long lists of labels."""
    top = frame[annotator].head(200).tolist()
    real = any(isinstance(parsed(cell), list) for cell in top)
    for separator in ",;|":
        if not real and not any(separator in text_of(cell) for cell in top):
            continue
        lists = {
            name: mapped(frame[name], lambda cell, mark=separator: as_list(cell, mark))  # type: ignore[misc]
            for name in (annotator, *others)
        }
        sizes = {name: list(map(len, cells)) for name, cells in lists.items()}
        alike = [name for name in lists if sizes[name] == sizes[annotator]]
        if len(alike) > 1:
            frame = frame.copy()
            for name in alike:
                frame[name] = lists[name]
            return frame.explode(alike, ignore_index=True)
    if real:
        raise ValueError(
            f"The column {annotator!r} holds lists of annotators, but no column has as many labels "
            "in each row. Pass `annotator=''` to read the answers without their annotators."
        )
    return frame


def numbered(names: Iterable[Any]) -> dict[str, dict[int, Any]]:
    """The series among column names: {"image": {1: "image_1", 2: "image_2"}}."""
    series: dict[str, dict[int, Any]] = defaultdict(dict)
    for name in names:
        if found := _NUMBERED.fullmatch(text_of(name)):
            series[(found[1] + found[3]).strip("-_ .")][int(found[2])] = name
    return {stem: columns for stem, columns in series.items() if len(columns) > 1}


def unpack_numbered(frame: pd.DataFrame, series: Mapping[str, Mapping[int, Any]]) -> pd.DataFrame:
    """A row for each number of each row, in which a series is one column. They share numbers."""
    rest = frame.drop(columns=[name for columns in series.values() for name in columns.values()])
    parts = [
        rest.reset_index(drop=True).assign(
            **{stem: frame[columns[number]].to_numpy(object) for stem, columns in series.items()}
        )
        for number in sorted(next(iter(series.values())))
    ]
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
