"""From files of answers, in any mix of formats, to `Responses` for each question."""

import os
import warnings
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.io.joining import Pool, check_same_items, id_field_among
from unsure_learn.io.merging import merge, stem_of
from unsure_learn.io.output import PathLike
from unsure_learn.io.sources import (
    ExportSource,
    FileAnswers,
    Reading,
    Source,
    TableSource,
    open_source,
)
from unsure_learn.io.tables import about, read_table, table_files
from unsure_learn.responses.answers import Responses, from_columns
from unsure_learn.responses.columns import coded, end_to_end
from unsure_learn.responses.ids import check_items, encode_ids, id_texts
from unsure_learn.responses.labels import LabelWarning, class_codes, label_key
from unsure_learn.responses.layout import GOLD, column_key, is_bookkeeping
from unsure_learn.responses.tags import several_tags, split_tags
from unsure_learn.responses.values import as_names, distinct_cells, listed

_GAP_MARKS = ("na", "n/a", "#n/a", "nan", "null", "-", ".")


class Question(NamedTuple):
    name: str
    y: Responses
    #: Known labels, by item id.
    gold: dict[Any, Any]
    #: The column or field that it was read from; and its tag, if that holds tags.
    column: str = "label"
    tag: str | None = None


def read_responses(
    path: PathLike | Sequence[PathLike],
    items: Any = None,
    unsure_label: Any = None,
    format: str = "auto",
    **options: Any,
) -> Responses:
    """Read the answers to one question from tables or from the exports of labelling tools.

    Parameters
    ----------
    path : a file, a folder, or a list of those. Of one person's answers to an item, that in the
        later file stands. If one of several files names no annotator, the file's name does.
    items : the ids of the rows of X. Without them the rows are the files' ids, sorted.
    unsure_label : the label or labels that mean unsure, in place of the plain spellings.
    format : "auto"; a shape ("long", "wide", "transposed", "counts" or "lists"); or a tool
        ("label-studio", "prodigy", "mturk", "toloka", "argilla", "appen" or "doccano").
    item, annotator, label : names of columns that have none of the usual names. In an export,
        `label` is the question and `item` is a field to take the ids from. `item="a+b"` joins
        two columns, and a list of annotators picks the columns of a wide table.
    question_column : the column that says which question each row answers.
    header : names for the columns of a table that has none, such as "annotator,item,label".
    missing : the label or labels that mean "not asked", besides an empty cell.
    tag : where answers have several choices, the one to read as a yes-or-no question.
    tag_separator : what joins those choices, if the answers do not tell; "" if nothing does.
    no_tag : the label or labels that mean that no tag applies; "" is an empty answer.
    encoding : that of the text files.

    The result's `tally` counts the entries that were repeated, empty, skipped or rejected.

    >>> _ = Path("ann.csv").write_text("item,label\\n1,cat\\n2,dog\\n")
    >>> _ = Path("bob.jsonl").write_text('{"id": 1, "label": ["cat"]}')
    >>> read_responses(["ann.csv", "bob.jsonl"])
    <Responses: 3 answers (0 unsure), 2 items, 2 annotators, classes 'cat', 'dog'>
    """
    files = AnswerFiles(path, Reading(format, unsure=unsure_label, **options))
    questions = files.questions(None if items is None else Pool(check_items(items)))
    if len(questions) > 1:
        columns = list(dict.fromkeys(question.column for question in questions))
        with about(files.name):
            if len(columns) == 1:
                error = several_tags([question.tag for question in questions])
            else:
                error = ValueError(
                    f"There are several questions: {listed(columns, 12)}. Choose one, as in "
                    f"`label={columns[0]!r}`."
                )
            raise ValueError(f"{error} unsure_learn.read_questions reads them all.")
    return questions[0].y


def read_questions(
    path: PathLike | Sequence[PathLike],
    items: Any = None,
    unsure_label: Any = None,
    format: str = "auto",
    **options: Any,
) -> dict[str, Responses]:
    """Read the answers to every question, by its name. Each tag is a yes-or-no question.

    The arguments are those of `read_responses`, and `label` and `tag` may be lists. All the
    results have the same rows.

    >>> _ = Path("tags.csv").write_text("item,label\\n1,food|sport\\n2,food\\n3,sport\\n4,none\\n")
    >>> {name: y.to_frame()["label"].tolist() for name, y in read_questions("tags.csv").items()}
    {'food': ['yes', 'yes', 'no', 'no'], 'sport': ['yes', 'no', 'yes', 'no']}
    """
    files = AnswerFiles(path, Reading(format, unsure=unsure_label, **options))
    questions = files.questions(None if items is None else Pool(check_items(items)))
    return {question.name: question.y for question in questions}


def answer_files(paths: Any, skip: Collection[Path | None] = ()) -> list[Path]:
    """The files that some paths name, each once. `skip` is what a folder holds beside answers."""
    files: dict[Path, Path] = {}
    others = [path.resolve() for path in skip if path]
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        found = [path]
        if path.is_dir():
            found = [
                f for f in table_files(path) if not any(map(f.resolve().is_relative_to, others))
            ]
            if not found:
                raise ValueError(f"{path}: The folder holds no tables of answers.")
            if gold := [file for file in found if column_key(stem_of(file)) in GOLD]:
                raise ValueError(
                    f"{path}: {gold[0].name} would be read as an annotator's answers. Move it out "
                    "of the folder, or name the files of answers one by one."
                )
        for file in found:
            files.pop(file.resolve(), None)
            files[file.resolve()] = file
    return list(files.values())


class AnswerFiles:
    """Files of answers that have been read, but not yet matched to the rows of X.

    `item_elsewhere` says that only the features may have the item column that `reading` names.
    """

    def __init__(
        self,
        paths: Any,
        reading: Reading,
        skip: Collection[Path | None] = (),
        item_elsewhere: bool = False,
    ) -> None:
        given, files = as_names(paths), answer_files(paths, skip)
        if not files:
            raise ValueError("There are no files of answers.")
        self.reading = reading
        self.name = ", ".join(map(str, given[:3])) + ", ..." * (len(given) > 3)
        self._by_file = len(files) > 1 or Path(given[0]).is_dir()
        people, labels = as_names(reading.annotator), as_names(reading.label)
        names = list(filter(None, (reading.item, *people, *labels, reading.question_column)))
        header = [name.strip() for part in as_names(reading.header) for name in part.split(",")]
        self.sources: list[Source] = []
        nowhere = set(names)
        for file in files:
            frame = read_table(file, names=names, encoding=reading.encoding, header=header)
            with about(file):
                source, lacking = open_source(file, frame, reading, len(files) == 1, item_elsewhere)
            self.sources.append(source)
            nowhere &= lacking
        self._nowhere = nowhere
        self.check_item_column(reading.item if item_elsewhere else None)

    def check_item_column(self, id_column: Any) -> None:
        """Refuses a named column that no file has, unless it is the features' `id_column`."""
        if lost := sorted(n for n in self._nowhere if column_key(n) != column_key(id_column)):
            raise ValueError(f"{self.name}: There is no column {listed(lost)}.")

    @property
    def numbered(self) -> bool:
        """Whether the answers have no ids, so that their rows are numbered from 1."""
        return all(source.numbered_rows for source in self.sources)

    def settle_ids(self, others: Sequence[Any] = ()) -> None:
        """Where no features tell, makes the exports go by the ids of the tables and of `others`."""
        tables = [s.possible_ids()[0] for s in self.sources if isinstance(s, TableSource)]
        exports = [s for s in self.sources if isinstance(s, ExportSource)]
        for source in exports if tables or others else ():
            with about(source.path):
                if source.item is None and source.id_field is None:
                    ids = encode_ids(end_to_end([*tables, *others]), typed=False)[1]
                    source.id_field = id_field_among(source.export.items(None), ids)

    def own_ids(self) -> Array:
        """The ids of the items, as long as they are not joined to any features."""
        with about(self.name):
            columns = [source.possible_ids()[0] for source in self.sources]
            return encode_ids(end_to_end(columns), typed=False)[1]

    def possible_ids(self) -> Array:
        """Every id by which the features might know an item of these files."""
        with about(self.name):
            columns = [ids for source in self.sources for ids in source.possible_ids()]
            return encode_ids(end_to_end(columns), typed=False)[1]

    def content(self) -> pd.DataFrame:
        """What the files say about each item, such as its text, indexed by id."""
        known = pd.DataFrame()
        for source in self.sources:
            with about(source.path):
                part = source.content()
                if not len(known.columns):
                    known = part
                elif len(part.columns):
                    pool = Pool(known.index.to_numpy(), None, known)
                    check_same_items(part, pool, "an earlier file", bool(self.reading.item))
                    spelt = {column_key(name): name for name in known}
                    part = part.rename(columns=lambda n, spelt=spelt: spelt.get(column_key(n), n))
                    part = part.loc[:, ~part.columns.duplicated()]
                    both = pd.concat(
                        f.set_axis(id_texts(f.index.to_numpy())) for f in (known, part)
                    )
                    known = both.mask(both.map(lambda cell: isinstance(cell, str) and not cell))
                    known = known.groupby(level=0, sort=False).first().astype(object)
        return known

    def questions(self, pool: Pool | None = None, join: bool = True) -> list[Question]:
        """The answers to each question, with a row for each item of the pool or of the files.

        Without `join`, the pool was made from these files, and so has the right ids.
        """
        if pool is None:
            self.settle_ids()
        elif join:
            self._join(pool)
        if len(self.sources) > 1:
            self.content()  # which refuses files whose ids name different items
        asked = merge(self.sources, self._by_file, self.name)
        typed = all(source.typed for source in self.sources)
        with about(self.name):
            items = None if pool is None else pool.ids
            if items is None and len(asked) > 1:
                every = end_to_end([each.columns.item for each in asked.values()])
                items = encode_ids(every, typed=typed)[1]
            return [
                question
                for name, each in asked.items()
                for question in self._split(str(name), each, len(asked) > 1, items, typed)
            ]

    def _join(self, pool: Pool) -> None:
        for source in self.sources:
            with about(source.path):
                source.join(pool)
                if pool.table is not None and any(kind.kind == "O" for kind in pool.table.dtypes):
                    check_same_items(
                        source.content(), pool, "the features", bool(self.reading.item)
                    )

    def _split(
        self, name: str, asked: FileAnswers, several: bool, items: Any, typed: bool
    ) -> Iterator[Question]:
        reading, columns = self.reading, asked.columns
        if reading.missing is not None:
            codes, cells = distinct_cells(columns.label)
            gap = np.append(
                class_codes(list(map(label_key, cells)), as_names(reading.missing)) >= 0, True
            )
            columns = columns._replace(label=coded(np.where(gap[codes], -1, codes), cells))
        tags = split_tags(
            columns, reading.unsure, reading.tag, reading.tag_separator, reading.no_tag
        )
        for tag, answers in tags.items():
            y = from_columns(answers, items, reading.unsure, typed=typed)
            y.tally = {**asked.tally, **y.tally}
            self._check_classes(y)
            self._check_repeats(y)
            title = name if tag is None else f"{name}: {tag}" if several else tag
            yield Question(title, y, asked.gold, name, tag)

    def _check_repeats(self, y: Responses) -> None:
        """Refuses to drop most of a table's answers, unless a column tells when each was given."""
        source, repeated = self.sources[0], y.tally.get("repeated", 0)
        if len(self.sources) > 1 == len(y.annotators) and repeated > len(y.code) / 2:
            warnings.warn(
                f"The files all name the annotator {listed(y.annotators)}, so {repeated:,} answers "
                "were replaced by later ones. If each file is another person's, pass "
                "`annotator=''` to name them by the files.",
                stacklevel=3,
            )
        if (
            repeated > max(20, 1.5 * len(y.code))
            and len(self.sources) == 1
            and self.reading.item is None
            and isinstance(source, TableSource)
            and not any(map(is_bookkeeping, source.shape.table))
        ):
            raise ValueError(
                f"{repeated:,} of {repeated + len(y.code):,} answers repeat an earlier item and "
                "annotator, so the columns may not be what they are called. If they are, and the "
                f"last answer is to stand, pass `item={source.shape.item!r}`."
            )

    def _check_classes(self, y: Responses) -> None:
        answered = np.count_nonzero(np.bincount(y.row))
        if len(y.classes) > max(100, answered / 2):
            raise ValueError(
                f"There are {len(y.classes):,} classes ({listed(y.classes[:3])}, ...) for "
                f"{answered:,} items, so the labels look like ids or free text. Name the right "
                "column with `label=`."
            )
        marks = [str(name) for name in y.classes if label_key(name) in _GAP_MARKS]
        wide = any(source.format in ("wide", "transposed") for source in self.sources)
        if marks and wide and self.reading.missing is None:
            warnings.warn(
                f"{listed(marks)} was read as a class. If it means that the person was not asked, "
                f"pass `missing={marks[0]!r}`.",
                LabelWarning,
                stacklevel=3,
            )
