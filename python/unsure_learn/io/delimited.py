"""CSV and TSV files, with whichever separator and decimal mark they were saved with."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Collection
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from unsure_core._factorize import decode, number_values, recode
from unsure_learn.io.header import (
    SEARCHED_ROWS,
    extent,
    find_header,
    known_names,
    tidy,
    too_wide,
)
from unsure_learn.io.output import FORMULA
from unsure_learn.responses.values import text_of

#: Given the header, chooses the columns to read as numbers where they can be.
Chooser: TypeAlias = Callable[[list[str]], Collection[str]]

_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MARKED = re.compile(r"[-+]?\d[\d.,]*([.,])\d+(?:[eE][-+]?\d+)?")
_ESCAPED = re.compile(rb"'[=@+\-\t\n]")
_LONGEST_CELL = 100_000_000
_WIDEST_CODED = 96


def read_delimited(
    data: bytes, names: Collection[str], numbers: Chooser | None, coded: bool
) -> pd.DataFrame:
    """A table from UTF-8 text. `attrs["decimal"]` is its decimal mark, "?" or None."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    _, separator, rows, skipped = max(_try_separator(data, mark, names) for mark in "|\t;,")
    if not rows:
        raise ValueError("The table is empty: it has no header.")
    header = [_unescape(text_of(cell)) for cell in rows[0]]
    header += [""] * (max(map(len, rows)) - len(header))
    sample = [[row[k] for row in rows[1:] if k < len(row)] for k in range(len(header))]
    chosen = set(numbers(header)) - {""} if numbers else set()
    numeric = [k for k, name in enumerate(header) if name in chosen]
    decimal = None
    if separator != ",":
        decimal = _decimal_mark([cell for k in numeric[:200] for cell in sample[k]], separator)
    numeric = [] if decimal == "?" else numeric

    def parse(widths: dict[int, int]) -> pd.DataFrame:
        body = io.BytesIO(data)
        for _ in range(skipped):
            body.readline()
        texts = set(range(len(header))) - set(numeric)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                return pd.read_csv(
                    body,
                    sep=separator,
                    names=range(len(header)),
                    header=None,
                    dtype={k: f"S{widths[k]}" if k in widths else object for k in texts},
                    skipinitialspace=True,
                    decimal="," if decimal == "," else ".",
                    na_filter=bool(numeric),
                    keep_default_na=False,
                    na_values={k: [""] for k in numeric},
                )
        except pd.errors.ParserError as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise too_wide(f"Line {int(line[1]) + skipped}") from None
            _check_quotes(data, separator)
            raise ValueError(f"The table cannot be read: {error}") from None

    frame = _parse_as_bytes(parse, sample, numeric, coded) if len(rows) > 1 else parse({})
    if b'"' in data and data.count(b"\n") > skipped + len(frame):
        _check_quotes(data, separator)
    if b"'" in data and _ESCAPED.search(data):
        for k in frame.select_dtypes(exclude=["number", "bool"]):
            frame[k] = frame[k].astype(object).map(_unescape).astype(object)
    frame = tidy(frame, header)
    frame.attrs.update(typed=False, decimal=decimal)
    return frame


def _parse_as_bytes(
    parse: Callable[[dict[int, int]], pd.DataFrame],
    sample: list[list[str]],
    numeric: list[int],
    coded: bool,
) -> pd.DataFrame:
    """Reads columns of short cells as bytes, and makes an object only for each distinct cell."""
    texts = sorted(set(range(len(sample))) - set(numeric))
    longest = {k: max((len(cell.encode()) for cell in sample[k]), default=0) for k in texts}
    widths = {k: (size + 15) // 8 * 8 for k, size in longest.items() if size < _WIDEST_CODED}
    frame = parse(widths)
    if not len(frame):
        return frame
    cut = []
    for k, width in widths.items():
        codes, distinct = number_values(np.ascontiguousarray(frame[k], f"S{width}"))
        if distinct.view(np.uint8)[width - 1 :: width].any():
            cut.append(k)
            continue
        if not coded:
            frame[k] = pd.Series(decode(distinct)[codes], dtype=object, copy=False)
            continue
        # Sorting here, as integers, leaves little to do for the later sort of the ids as text.
        words = distinct.view(">u8").reshape(len(distinct), -1).T
        order = np.lexsort([words[-1], *(word for word in words[::-1] if word.any())])
        place = np.empty(len(order), np.int32)
        place[order] = np.arange(len(order))
        cells = pd.Index(decode(distinct[order]), dtype=object, copy=False)
        frame[k] = pd.Categorical.from_codes(recode(codes, place), cells, validate=False)
    if cut:
        frame[cut] = parse({k: 8 for k in widths if k not in cut})[cut]
    return frame


def _try_separator(
    data: bytes, separator: str, names: Collection[str]
) -> tuple[tuple[Any, ...], str, list[list[str]], int]:
    """How well a separator fits; the first rows from the header on; the lines to its end."""
    reader = _reader(data, separator)
    read = [(row, reader.line_num) for row in islice(reader, SEARCHED_ROWS)]
    at = find_header([row for row, _ in read], names)
    if at is None:
        return (), separator, [], 0
    rows = [row for row, _ in read[at:] if row]
    even = sum(len(row) == len(rows[0]) for row in rows) / len(rows)
    fit = known_names(rows[0], names), extent(rows[0]) > 1 and even > 0.5, -at, extent(rows[0])
    return (*fit, separator == ","), separator, rows, read[at][1]


def _reader(data: bytes, separator: str, strict: bool = False) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="\n")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _check_quotes(data: bytes, separator: str) -> None:
    """A stray quotation mark at the start of a cell would swallow the rows below it."""
    reader, end = _reader(data, separator, strict=True), 0
    while True:
        try:
            for _ in reader:
                end = reader.line_num
            return
        except csv.Error as error:
            if reader.line_num > end + 1 or "end of data" in str(error):
                raise ValueError(
                    f'A cell on line {end + 1} opens with a quotation mark (") that is not closed. '
                    "Put the whole cell in quotation marks, and double those inside it."
                ) from None
            end = reader.line_num


def _decimal_mark(cells: list[str], separator: str) -> str | None:
    marked = [found for found in map(_MARKED.fullmatch, cells) if found]
    # A mark that occurs twice, as in 1.000.000 or 31.12.2024, is no decimal mark.
    telling = [m[1] for m in marked if m[0].count(m[1]) == 1 and not _EITHER_MARK.fullmatch(m[0])]
    if telling:
        return max(".,", key=telling.count)
    # Where semicolons separate, 1.250 is often a thousand and a quarter.
    return "?" if separator == ";" and any(map(_EITHER_MARK.fullmatch, cells)) else None


def _unescape(cell: Any) -> Any:
    escaped = isinstance(cell, str) and cell.startswith("'") and FORMULA.match(cell)
    return cell[1:] if escaped else cell
