"""From files of answers, in any mix of formats, to `Responses` for each question."""

import os
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.io.joining import Pool, check_same_items
from unsure_learn.io.output import PathLike
from unsure_learn.io.sources import Asked, Reading, Source, TableSource, open_source
from unsure_learn.io.tables import about, read_table, table_files
from unsure_learn.responses.answers import Responses, from_columns
from unsure_learn.responses.columns import Columns, coded, end_to_end
from unsure_learn.responses.ids import check_items, encode_ids, id_texts
from unsure_learn.responses.labels import LabelWarning, class_codes, label_key
from unsure_learn.responses.layout import GOLD, column_key, is_bookkeeping, role_of
from unsure_learn.responses.tags import several_tags, split_tags
from unsure_learn.responses.values import as_names, distinct_cells, filled, listed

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
            if gold := [file for file in found if column_key(_stem(file)) in GOLD]:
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
        header = reading.header or ()
        header = [
            name.strip() for name in (header.split(",") if isinstance(header, str) else header)
        ]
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
        for source in self.sources if pool is not None and join else ():
            with about(source.path):
                source.join(pool)
                if pool.table is not None and any(t.kind == "O" for t in pool.table.dtypes):
                    check_same_items(
                        source.content(), pool, "the features", bool(self.reading.item)
                    )
        if len(self.sources) > 1:
            self.content()  # which refuses files whose ids name different items
        asked = self._merged()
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

    def _merged(self) -> dict[Any, Asked]:
        """Each question's answers from all the files, in their order."""
        found = []
        for source, who in zip(
            self.sources, _owners([Path(s.path) for s in self.sources]), strict=True
        ):
            with about(source.path):
                for name, each in source.asked().items():
                    cells = _named_by_file(each.columns, who) if self._by_file else each.columns
                    found.append((source, name, each._replace(columns=cells)))
        if len({source.numbered_rows for source in self.sources}) > 1:
            raise ValueError(
                f"{self.name}: Files with no item column can only be matched row by row, but these "
                "do not have the same rows. Give each an item column."
            )
        # A column that is just called "label" answers the one question that other files name.
        spelt = {column_key(name): name for _, name, _ in reversed(found)}
        proper = [name for name in spelt.values() if role_of(name) != "label"]
        counts = Counter(id(source) for source, _, _ in found)
        parts: dict[Any, list[Asked]] = {}
        for source, name, each in found:
            if counts[id(source)] == 1 and role_of(name) == "label":
                if len(proper) > 1:
                    raise ValueError(
                        f"{source.path}: The file does not say which of {listed(proper)} it "
                        "answers. Call its column of labels so, or choose one, as in "
                        f"`label={proper[0]!r}`."
                    )
                name = proper[0] if proper else found[0][1]
            parts.setdefault(spelt[column_key(name)], []).append(each)
        with about(self.name):
            return {name: _concatenated(each) for name, each in parts.items()}

    def _split(
        self, name: str, asked: Asked, several: bool, items: Any, typed: bool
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
        for tag, cells in tags.items():
            y = from_columns(cells, items, reading.unsure, typed=typed)
            y.tally = {**asked.tally, **y.tally}
            self._check_classes(y)
            self._check_repeats(y)
            title = name if tag is None else f"{name}: {tag}" if several else tag
            yield Question(title, y, asked.gold, name, tag)

    def _check_repeats(self, y: Responses) -> None:
        """Refuses to drop most of a table's answers, unless a column tells when each was given."""
        source, repeated = self.sources[0], y.tally.get("repeated", 0)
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


def _stem(file: Path) -> str:
    name, _, sheet = file.name.partition("#") if not file.exists() else (file.name, "", "")
    return sheet or Path(name.removesuffix(".gz")).stem


def _owners(files: list[Path]) -> list[str]:
    """Whose each file is: by its name or, if all have one name, by its folder's."""
    stems = list(map(_stem, files))
    folders = [file.resolve().parent.name for file in files]
    return folders if len(set(stems)) == 1 < len(set(folders)) else stems


def _named_by_file(columns: Columns, who: str) -> Columns:
    """Unnamed answers as one person's, unless the file has several for many of its items."""
    if columns.annotator is not None and filled(columns.annotator).any():
        return columns
    rows = distinct_cells(columns.item)[0][columns.row_of_each()][filled(columns.label)]
    if len(np.unique(rows)) < 0.75 * len(rows):
        return columns
    return columns._replace(annotator=coded(np.zeros(len(columns.label), np.intp), [who]))


def _concatenated(parts: list[Asked]) -> Asked:
    if len(parts) == 1:
        return parts[0]
    each = [part.columns for part in parts]

    def joined(name: str) -> Any:
        cells = [getattr(columns, name) for columns in each]
        if all(part is None for part in cells):
            return None
        gaps = (np.full(len(columns.label), None) for columns in each)
        return end_to_end(
            [gap if part is None else part for part, gap in zip(cells, gaps, strict=True)]
        )

    starts = np.cumsum([0, *(len(columns.item) for columns in each)])
    rows = np.concatenate([c.row_of_each() + at for c, at in zip(each, starts, strict=False)])
    columns = Columns(
        joined("item"), joined("annotator"), joined("label"), rows, joined("confidence")
    )
    gold = {item: label for part in parts for item, label in part.gold.items()}
    return Asked(columns, sum((part.tally for part in parts), Counter()), gold)
