"""Numbers as people type them."""

import re
from collections import Counter
from math import isnan
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from unsure_learn._typing import Array, Floats
from unsure_learn.responses.values import factorize, listed, text_of

GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "-", "–", "?", "."}
)
#: What pandas calls a column of objects that are all numbers.
NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal")
_DECORATION = re.compile(r"^[$€£¥] ?|(?<=^-)[$€£¥]| ?[%$€£¥]$|(?<=\d)[ '’](?=\d{3}(?!\d))")
_FORMS = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[-+]?\d+)?|[-+]?inf(?:inity)?"
    )
    for mark, other in (".,", ",.")
}


class Readings:
    """What each distinct cell of a column is worth with a decimal point, and a decimal comma."""

    def __init__(self, column: pd.Series) -> None:
        self.name = column.name
        self.codes, self.cells = factorize(column)
        read = np.array([*map(_read, self.cells), (np.nan, np.nan, True)], np.float64)
        self.values = {".": read[:, 0], ",": read[:, 1]}
        self.gap = read[:, 2].astype(bool)
        self.point, self.comma = (~np.isnan(values) for values in self.values.values())

    def decimal(self) -> str | None:
        """The decimal mark, if some cell makes sense only with it."""
        votes = [
            np.count_nonzero(self.point & ~self.comma),
            np.count_nonzero(self.comma & ~self.point),
        ]
        return ".,"[int(np.argmax(votes))] if any(votes) else None

    def numbers(self, decimal: str | None, ids: Array) -> Floats:
        """The column, with NaN for a gap. `decimal` settles what its own cells leave open."""
        decimal = self.decimal() or decimal
        differ = self.point & self.comma & (self.values["."] != self.values[","])
        if decimal in (None, "?"):
            unclear = differ & np.array([*("," in str(cell) for cell in self.cells), False])
            unclear = differ if decimal == "?" else unclear
            self._refuse(
                unclear,
                ids,
                "whose mark may be for decimals or for thousands",
                "Say which with `decimal=','` or `decimal='.'`.",
            )
        values = self.values["," if decimal == "," else "."]
        self._refuse(
            np.isnan(values) & ~self.gap,
            ids,
            "which is not a number like the others",
            f"Correct or empty it, or pass `category={[self.name]}` or `ignore={[self.name]}`.",
        )
        return values[self.codes]

    def _refuse(self, wrong: Array, ids: Array, why: str, remedy: str) -> None:
        if wrong.any():
            row = wrong[self.codes].argmax()
            raise ValueError(
                f"Column {self.name!r} has {listed([self.cells[self.codes[row]]])} for item "
                f"{listed([ids[row]])}, {why}. {remedy}"
            )


def _read(cell: Any) -> tuple[float, float, bool]:
    if isinstance(cell, int | float | np.number) and not isinstance(cell, bool):
        return float(cell), float(cell), bool(cell != cell)
    text = normalize("NFKC", text_of(cell)).lower().replace("−", "-")
    if text in GAPS:
        return np.nan, np.nan, True
    if text.endswith("-") or (text.startswith("(") and text.endswith(")")):  # as accountants do
        text = "-" + text[:-1].removeprefix("(")
    text = _DECORATION.sub("", text)
    point = float(text.replace(",", "")) if _FORMS["."].fullmatch(text) else np.nan
    comma = (
        float(text.replace(".", "").replace(",", ".")) if _FORMS[","].fullmatch(text) else np.nan
    )
    return point, comma, False


def share_of_numbers(cells: list[str]) -> float:
    uses = Counter(cells)
    return sum(n for cell, n in uses.items() if not all(map(isnan, _read(cell)[:2]))) / len(cells)


def is_plain(column: pd.Series) -> bool:
    """Whether a column holds numbers already."""
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in NUMERIC
    return column.dtype.kind in "iuf"


def read_numbers(columns: list[pd.Series], ids: Array, decimal: str | None) -> Floats:
    """Columns of numbers as a matrix, with NaN for a gap.

    `decimal` is the mark, or None if unknown, or "?" if even a point is in doubt.
    """
    X = np.empty((len(ids), len(columns)), order="F")
    written = {}
    for k, column in enumerate(columns):
        if is_plain(column):
            X[:, k] = column.to_numpy(np.float64, na_value=np.nan)
        else:
            written[k] = Readings(column)
    if written and decimal in (None, "?"):
        marks = {reading.decimal() for reading in written.values()} - {None}
        plain = np.delete(X, list(written), axis=1)
        if not marks and (np.nan_to_num(plain) % 1).any():
            marks = {"."}
        decimal = marks.pop() if len(marks) == 1 else decimal
    for k, reading in written.items():
        X[:, k] = reading.numbers(decimal, ids)
    if (infinite := np.isinf(X)).any():
        row, k = np.argwhere(infinite)[0]
        raise ValueError(f"Column {columns[k].name!r} has infinity for item {listed([ids[row]])}.")
    return X
