"""Finds the table in a sheet: its header, below any title, and the rows that are data."""

import re
from collections.abc import Collection, Iterator, Sequence
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.responses.layout import USUAL, column_key
from unsure_learn.responses.values import filled, listed, text_of, texts_of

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
