"""Finds the table in a sheet: its header, below any title, and the rows that are data."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import permutations
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.responses.ambiguity import agreement
from unsure_learn.responses.labels import label_key
from unsure_learn.responses.layout import ITSELF, USUAL, column_key, role_of
from unsure_learn.responses.values import filled, listed, mapped, text_of, texts_of

SEARCHED_ROWS = 60
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
#: Rows of these alone are ornament: a gap, a rule below the header, a code fence.
_ORNAMENTS = ("", "-", "--", "---", "```")
# Names such as "image" and "person" are left out, since they may as well be labels.
_TELLING = frozenset(
    {"item", "task", "annotator", "worker", "label", "text", "hitid"}
    | {name for name in USUAL["item"] if name.endswith("id")}
)


def extent(row: Sequence[Any]) -> int:
    """The number of cells up to the last that is filled."""
    return next((k for k in range(len(row), 0, -1) if text_of(row[k - 1])), 0)


def known_names(row: Sequence[Any], names: Collection[str]) -> int:
    """How many cells are usual column names, or are among `names`."""
    return len({column_key(cell) for cell in row if cell} & {*_TELLING, *map(column_key, names)})


def find_header(rows: Sequence[Sequence[Any]], names: Collection[str]) -> int | None:
    """The row with the most known column names, or else the first as wide as those below it."""
    extents = [extent(row) for row in rows]
    used = [k for k, size in enumerate(extents) if size]
    wide = [
        k
        for k in used
        if extents[k] >= median_low([extents[j] for j in used if j > k] or [extents[k]])
    ]
    # Rows above the header are set off from it, or do not fill the table's width.
    dense, best, most = 0, None, 0
    for k in used:
        if (known := known_names(rows[k], names)) > max(most, k not in wide):
            best, most = k, known
        full = k in wide and all(map(text_of, rows[k][: extents[k]])) and extents[k] > 1
        dense = dense + full if k - 1 in used else int(full)
        if dense > 5:
            break
    if best is not None:
        return best
    if used and extents[used[0]] == 1 and known_names(rows[used[0]], names):
        return used[0]
    return wide[0] if wide else None


def find_table(
    rows: Sequence[Sequence[Any]], names: Collection[str], given: list[str]
) -> tuple[list[str], int] | None:
    """The names of the columns, and the first row of data. `given` stands in for no header."""
    if (at := find_header(rows, names)) is None:
        return None
    if given and not known_names(rows[at], ()):
        return list(given), next((k for k in range(at) if extent(rows[k]) > 1), at)
    return list(map(text_of, rows[at])), at + 1


def check_has_header(frame: pd.DataFrame) -> None:
    """Refuses a table of answers whose column names recur as values: they are its first row."""
    names, top = list(frame.columns), frame.head(2000)
    if len(names) > 200 or known_names(names, ()):
        return
    cells = [mapped(column, label_key) for _, column in top.items()]
    recur = [
        bool(name) and label_key(name) in set(own) for name, own in zip(names, cells, strict=True)
    ]
    called = [role_of(name) or column_key(name) in ITSELF for name in names]
    # Annotators or classes may be numbered, as ratings are.
    counting = any(
        names[skip:] == list(map(str, range(start, start + len(names) - skip)))
        for skip in ((0, 1) if len(names) > 2 and not re.search(r"\d", names[0]) else (0,))
        for start in (0, 1)
    )
    if (
        any(recur)
        and not counting
        and not any(c and not r for c, r in zip(called, recur, strict=True))
    ):
        raise ValueError(
            f"The table seems to have no header: its first row, {listed(names)}, is like the "
            f"others. Name its columns in their order, as in `header={_likely_header(cells)!r}`."
        )


def _likely_header(cells: list[Array]) -> str:
    """Names for columns. Each person answers an item once, and answers to one item agree most."""
    codes = [pd.factorize(column)[0] for column in cells]
    if len(cells) == 1:
        return "label"
    ids = len(set(cells[0])) == len(cells[0])
    rest = [set(column) - {""} for column in cells[ids:]]
    if len(rest) > 1 and all(len(rest[0] & each) >= len(rest[0] | each) / 2 for each in rest):
        return ",".join(["item"] * ids + [f"annotator{k + 1}" for k in range(len(rest))])

    def fit(order: tuple[int, ...]) -> tuple[float, ...]:
        item, label, *who = (codes[k] for k in order)
        once = 1 - pd.DataFrame(np.transpose([item, *who])).duplicated().mean() if who else 1
        across = agreement(item, label)[0]
        # A column on which all always agree is more likely the truth than the answers.
        beyond_chance = across > agreement(0 * item, label)[0] + 0.1
        few = label.max() < max(2, len(label) / 2)
        return few and label.any(), round(once, 1), beyond_chance and across < 1, across, item.max()

    order = max(permutations(range(min(len(cells), 6)), min(len(cells), 3)), key=fit)
    roles = dict(zip(order, ("item", "label", "annotator"), strict=False))
    return ",".join(roles.get(k, f"column{k + 1}") for k in range(len(cells)))


def too_wide(where: str) -> ValueError:
    return ValueError(
        f"{where} has more cells than the header has names. Name every column, and put quotation "
        "marks around a cell that holds the separator."
    )


def _rows(frame: pd.DataFrame, rows: Any) -> Iterator[tuple[int, list[str]]]:
    if len(rows):
        columns = [texts_of(np.asarray(cells.array[rows], object)) for _, cells in frame.items()]
        yield from zip(rows, np.column_stack(columns).tolist(), strict=True)


def tidy(frame: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    """Names the columns, and drops what is not data: empty rows, and the header repeated."""
    unused = []
    for k in (k for k, name in enumerate(header) if not name):
        if not (given := filled(frame[k])).any():
            unused.append(k)
        elif k >= extent(header):
            cells = filter(None, map(text_of, frame.iloc[given.argmax()]))
            raise too_wide(f"The row {listed(cells)}")
    frame = frame.drop(columns=unused)
    header = [header[k] for k in frame.columns]
    frame.columns = pd.Index(header, dtype=object)

    first, signs = frame.iloc[:, 0], [*_ORNAMENTS, header[0], "\ufeff" + header[0]]
    odd = first.isna() if first.dtype.kind in "iuf" else first.isin(signs) | first.isna()
    blank = [
        k
        for k, row in _rows(frame, np.flatnonzero(odd))
        if (row == header and len(row) > 1) or set(row) <= set(_ORNAMENTS)
    ]
    if blank:
        frame = frame.drop(index=frame.index[blank]).reset_index(drop=True)
    if len(frame) > 1 and len(header) > 1 and _TOTAL.fullmatch(name := text_of(frame.iat[-1, 0])):
        rest = "".join(map(text_of, frame.iloc[-1, 1:]))
        if not re.search(r"[^\d\s.,eE+-]", rest):
            raise ValueError(
                f"The last row, {name!r}, is a row of totals and not an item. Remove it."
            )
    return frame
