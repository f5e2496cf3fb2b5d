"""One file of answers: a plain table or a tool's export."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unsure_learn.io.cells import text_codes, without_batch_columns
from unsure_learn.io.exports import TOOLS, detect_export, read_export
from unsure_learn.io.exports.base import Export, named
from unsure_learn.io.header import check_has_header
from unsure_learn.io.joining import Pool, choose_id_field
from unsure_learn.io.output import PathLike
from unsure_learn.responses.columns import Columns
from unsure_learn.responses.ids import encode_ids
from unsure_learn.responses.layout import ITSELF, REMARKS, USUAL, column_key, names_an_id, role_of
from unsure_learn.responses.shapes import SHAPES, find_shape
from unsure_learn.responses.tables import ROW, Shape
from unsure_learn.responses.values import as_names, listed

FORMATS = ("auto", *SHAPES, *TOOLS, "doccano")


@dataclass(frozen=True)
class Reading:
    """How to read files of answers. `read_responses` describes the fields."""

    format: str = "auto"
    item: str | None = None
    annotator: Any = None
    label: Any = None
    question_column: str | None = None
    header: str | None = None
    unsure: Any = None
    missing: Any = None
    tag: Any = None
    tag_separator: str | None = None
    no_tag: Any = None
    encoding: str = "utf-8"


class FileAnswers(NamedTuple):
    """What one file holds about one question."""

    columns: Columns
    #: The entries that are no answers, by their fate.
    tally: Counter[str]
    #: Known labels, by item id.
    gold: dict[Any, Any]


@dataclass
class TableSource:
    path: PathLike
    typed: bool
    shape: Shape

    @property
    def format(self) -> str:
        return self.shape.format

    @property
    def numbered_rows(self) -> int:
        """How many items were numbered for want of ids."""
        return int(self.shape.table[ROW].max()) if self.shape.item == ROW else 0

    def roles(self) -> dict[str, Any]:
        """The column that was read for each role."""
        names = list(self.shape.questions) if self.format in ("long", "lists") else []
        label = names[0] if len(names) == 1 else None
        return {"item": self.shape.item, "annotator": self.shape.annotator, "label": label}

    def possible_ids(self) -> list[Any]:
        return [next(iter(self.shape.questions.values())).item]

    def join(self, pool: Pool) -> None:
        self.shape.check_numbering(pool.ids)

    def asked(self) -> dict[Any, FileAnswers]:
        return {
            name: FileAnswers(cells, Counter(), {}) for name, cells in self.shape.questions.items()
        }

    def content(self) -> pd.DataFrame:
        """The columns that have one value for each item, indexed by id."""
        frame, item = self.shape.table, self.shape.item
        read = {*self.shape.answers, "", ROW, None if column_key(item) in ITSELF else item}
        others = [name for name in frame.columns.drop_duplicates(keep=False) if name not in read]
        if not others:
            return pd.DataFrame()
        row, ids = encode_ids(frame[item], typed=self.typed)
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


@dataclass
class ExportSource:
    path: PathLike
    typed: bool
    format: str
    export: Export
    item: str | None
    labels: list[str]
    #: The columns that the features have, which are therefore no questions.
    data: list[str] = field(default_factory=list)
    numbered_rows = 0

    def __post_init__(self) -> None:
        self.id_field = self.export.id_field(self.item)

    def roles(self) -> dict[str, Any]:
        questions = self.export.questions(self.labels, self.data)
        return {"item": self.id_field, "label": questions[0] if len(questions) == 1 else None}

    def possible_ids(self) -> list[Any]:
        fields = [] if self.item or self.id_field else filter(names_an_id, self.export.content)
        return [self.export.ids(name) for name in (self.id_field, *fields)]

    def join(self, pool: Pool) -> None:
        self.data = [] if pool.table is None else list(pool.table.columns)
        if self.item is None and self.id_field is None:
            self.id_field = choose_id_field(self.export.items(None), pool)

    def asked(self) -> dict[Any, FileAnswers]:
        return {
            name: FileAnswers(
                *self.export.columns(name, self.id_field), self.export.known(name, self.id_field)
            )
            for name in self.export.questions(self.labels, self.data)
        }

    def content(self) -> pd.DataFrame:
        questions = [named(name, list(self.export.answers)) for name in self.labels]
        return self.export.items(self.id_field).drop(columns=questions, errors="ignore")


Source = TableSource | ExportSource


def open_source(
    path: PathLike, frame: pd.DataFrame, reading: Reading, alone: bool, optional: bool
) -> tuple[Source, set[str]]:
    """The source of a table that was read, and those of the named columns that it lacks.

    Unless it is `alone`, a file need not have every column that `reading` names. `optional`
    says that the features have the item column, so that this file need not.
    """
    known = {column_key(name): name for name in FORMATS} | {"crowdflower": "appen"}
    if (format := known.get(column_key(reading.format))) is None:
        raise ValueError(f"There is no format {reading.format!r} among {listed(FORMATS, 20)}.")
    tool, typed = detect_export(frame), frame.attrs["typed"]
    item, people, labels = reading.item, as_names(reading.annotator), as_names(reading.label)
    plain = {"item", "annotator", "label"} <= set(map(role_of, frame.columns))
    if format == "doccano" or (not alone and (tool or plain)):
        format = "auto"
    if format == "auto" and tool and not (item and any(people) and labels):
        format = tool
    export = read_export(frame, format) if format in TOOLS else None

    def lacks(name: str) -> bool:
        if export is not None:
            return named(name, [*export.content, *export.answers, "task", "id"]) is None
        keys = set(map(column_key, frame.columns))
        return column_key(name) not in keys and not set(column_key(name).split("+")) <= keys

    asked = [item] * (optional or not alone) + [*people, *labels, reading.question_column] * (
        not alone
    )
    lacking = {name for name in asked if name and lacks(name)}
    item, question = (None if name in lacking else name for name in (item, reading.question_column))
    people, labels = ([name for name in names if name not in lacking] for names in (people, labels))
    if export is not None:
        if people == [""]:
            export.annotator = None
        return ExportSource(path, typed, format, export, item, labels), lacking

    if not typed and not reading.header:
        check_has_header(frame)
    table = without_batch_columns(frame)
    if table is not frame and not people and "annotator" not in map(role_of, table.columns):
        people = [""]  # a batch that someone has filled in
        labels = labels or [name for name in table if column_key(name) == USUAL["label"][0]]
    shape = find_shape(table, format, item, people or None, labels or None, question)
    return TableSource(path, typed, shape), lacking
