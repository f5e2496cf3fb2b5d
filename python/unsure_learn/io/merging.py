"""Puts the answers of several files together, question by question."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from unsure_learn.io.sources import FileAnswers, Source
from unsure_learn.io.tables import about
from unsure_learn.responses.columns import Columns, coded, end_to_end
from unsure_learn.responses.layout import column_key, role_of
from unsure_learn.responses.values import distinct_cells, filled, listed


def merge(sources: list[Source], by_file: bool, name: str) -> dict[Any, FileAnswers]:
    """Each question's answers, in the order of the files, which are together called `name`.

    With `by_file`, a file that names no annotator is one person's.
    """
    if len({source.numbered_rows for source in sources}) > 1:
        raise ValueError(
            f"{name}: Files with no item column can only be matched row by row, but these do not "
            "have the same rows. Give each an item column."
        )
    found = []
    for source in sources:
        with about(source.path):
            found.append(source.asked())
    spelt = {column_key(key): key for asked in reversed(found) for key in asked}
    proper = sorted(key for key in spelt.values() if role_of(key) != "label")
    parts: dict[Any, list[FileAnswers]] = {}
    owners = _owners([Path(source.path) for source in sources])
    for source, asked, who in zip(sources, found, owners, strict=True):
        for key, each in asked.items():
            # A column that is just called "label" answers the one question that other files name.
            if len(asked) == 1 and role_of(key) == "label":
                if len(proper) > 1:
                    raise ValueError(
                        f"{source.path}: The file does not say which of {listed(proper)} it "
                        "answers. Call its column of labels so, or choose one, as in "
                        f"`label={proper[0]!r}`."
                    )
                key = proper[0] if proper else next(iter(found[0]))
            with about(source.path):
                columns = _named_by_file(each.columns, who) if by_file else each.columns
            parts.setdefault(spelt[column_key(key)], []).append(each._replace(columns=columns))
    return {key: _concatenated(each) for key, each in parts.items()}


def stem_of(file: Path) -> str:
    """A file's name without its suffixes, or the name of the sheet in `book.xlsx#sheet`."""
    name, _, sheet = file.name.partition("#") if not file.exists() else (file.name, "", "")
    return sheet or Path(name.removesuffix(".gz")).stem


def _owners(files: list[Path]) -> list[str]:
    """Whose each file is: by its name or, if all have one name, by its folder's."""
    stems = list(map(stem_of, files))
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


def _concatenated(parts: list[FileAnswers]) -> FileAnswers:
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
    return FileAnswers(columns, sum((part.tally for part in parts), Counter()), gold)
