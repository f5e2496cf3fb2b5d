"""From a file of answers, in whichever format, to `Responses`."""

import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.io.cells import text_codes
from unsure_learn.io.exports import argilla, label_studio, marketplaces, prodigy
from unsure_learn.io.exports.base import Export
from unsure_learn.io.output import PathLike
from unsure_learn.io.tables import about, read_table
from unsure_learn.responses.answers import Responses, from_columns
from unsure_learn.responses.columns import Columns, answer_columns
from unsure_learn.responses.ids import encode_ids
from unsure_learn.responses.labels import LabelWarning, class_codes, label_key
from unsure_learn.responses.layout import ITSELF, REMARKS, column_key
from unsure_learn.responses.values import listed

_READERS: dict[str, Callable[[pd.DataFrame], Export]] = {
    "label-studio": label_studio.read_label_studio,
    "prodigy": prodigy.read_prodigy,
    "mturk": marketplaces.read_mturk,
    "toloka": marketplaces.read_toloka,
    "argilla": argilla.read_argilla,
}
_GAP_MARKS = ("na", "n/a", "#n/a", "nan", "null", "-", ".")
FORMATS = ("auto", "long", "wide", *_READERS)


@dataclass
class Source:
    """A file of answers, read but not yet matched to the rows of X."""

    path: PathLike
    format: str
    columns: Columns
    typed: bool
    #: Gives a table of what the file says about each item, such as its text, indexed by id.
    content: Callable[[], pd.DataFrame]
    tally: Counter[str] = field(default_factory=Counter)
    #: Known labels, by item id.
    gold: dict[Any, Any] = field(default_factory=dict)

    def responses(
        self, items: Any = None, unsure_label: Any = None, missing: Any = None
    ) -> Responses:
        columns = self.columns
        with about(self.path):
            if missing is not None:
                marks = [missing] if np.isscalar(missing) else list(missing)
                gap = class_codes(columns.label, marks) >= 0
                columns = columns._replace(label=np.where(gap, np.array(None), columns.label))
            y = from_columns(columns, items, unsure_label, typed=self.typed)
            answered = np.count_nonzero(np.bincount(y.row))
            if len(y.classes) > max(100, answered / 2):
                raise ValueError(
                    f"There are {len(y.classes):,} classes ({listed(y.classes[:3])}, ...) for "
                    f"{answered:,} items, so the labels look like ids or free text. Name the right "
                    "column with `label=`."
                )
        marks = [name for name in y.classes if label_key(name) in _GAP_MARKS]
        if marks and missing is None and self.format == "wide":
            warnings.warn(
                f"{listed(marks)} was read as a class. If it means that the person was not asked, "
                f"pass `missing={marks[0]!r}`.",
                LabelWarning,
                stacklevel=3,
            )
        y.tally = {**self.tally, **y.tally}
        return y


def read_responses(
    path: PathLike,
    items: Any = None,
    unsure_label: Any = None,
    format: str = "auto",
    *,
    item: str | None = None,
    annotator: str | None = None,
    label: str | None = None,
    missing: Any = None,
    encoding: str = "utf-8",
) -> Responses:
    """Read a table of answers, long or wide, or the export of a labelling tool.

    Parameters
    ----------
    items : the ids of the rows of X. Without them the rows are the file's ids, sorted.
    unsure_label : the label or labels that mean unsure, in place of the plain spellings.
    format : "auto", "long", "wide", "label-studio", "prodigy", "mturk", "toloka" or "argilla".
    item, annotator, label : names of columns that have none of the usual names. In an export,
        `label` is the question and `item` is a field to take the ids from.
    missing : the label or labels that mean "not asked", besides an empty cell.

    The result's `tally` counts the entries that were repeated, empty, skipped or rejected.
    """
    source = read_source(
        path, format, item=item, annotator=annotator, label=label, encoding=encoding
    )
    return source.responses(items, unsure_label, missing)


def read_source(
    path: PathLike,
    format: str = "auto",
    *,
    item: str | None = None,
    annotator: str | None = None,
    label: str | None = None,
    encoding: str = "utf-8",
    strict: bool = True,
) -> Source:
    """The first half of `read_responses`, for those who also want the items' content.

    Unless `strict`, `item` may be the name of another file's column, which this one lacks.
    """
    known = {column_key(name): name for name in FORMATS}
    if column_key(format) not in known:
        raise ValueError(f"There is no format {format!r} among {listed(FORMATS, 9)}.")
    format = known[column_key(format)]
    names = list(filter(None, (item, annotator, label)))
    frame = read_table(path, names=names, encoding=encoding)
    typed = frame.attrs["typed"]
    with about(path):
        if format == "auto" and not (item and annotator and label):
            format = detect_export(frame) or format
        if format not in _READERS:
            item = item if strict or column_key(item) in map(column_key, frame.columns) else None
            columns = answer_columns(frame, item, annotator, label, format)
            format = "long" if columns.rows is None else "wide"
            return Source(path, format, columns, typed, lambda: _table_content(frame, columns))
        export = read_export(frame, format)
        item = item if strict or export.has_field(item) else None
        question = export.question(label)
        columns, tally = export.columns(question, item)

    def content() -> pd.DataFrame:
        return export.items(item).drop(columns=question, errors="ignore")

    return Source(path, format, columns, typed, content, tally, export.known(question, item))


def detect_export(frame: pd.DataFrame) -> str | None:
    """The tool that wrote a table, if one did."""
    keys = set(map(column_key, frame.columns))
    if "data" in frame and isinstance(frame["data"].iloc[0], dict):
        return "label-studio"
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
    return None


def read_export(frame: pd.DataFrame, format: str) -> Export:
    try:
        return _READERS[format](frame)
    except (AttributeError, KeyError, SyntaxError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(
            f"This is not a whole {format} export: {cause}. If it is another kind of file, say "
            f"which with `format=`: {', '.join(FORMATS[1:])}."
        ) from None


def _table_content(frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """The other columns of a table of answers that have one value for each item."""
    read = [n for role, n in columns.names.items() if role != "item" or column_key(n) not in ITSELF]
    others = [
        n for n in frame.columns[~frame.columns.duplicated(keep=False)] if n and n not in read
    ]
    if not others:
        return pd.DataFrame()
    row, ids = encode_ids(columns.item, typed=frame.attrs["typed"])
    content = {}
    for name in others:
        codes, texts = text_codes(frame[name])
        given = (codes >= 0) & (row >= 0)
        one = np.full(len(ids), -1)
        one[row[given]] = codes[given]
        # Remarks pass for content too where each item has one answer, or few have a remark.
        if (one[row[given]] == codes[given]).all() and (
            column_key(name) not in REMARKS or given.sum() > len(ids)
        ):
            content[name] = np.append(texts, "")[one]
    return pd.DataFrame(content, ids, dtype=object)
