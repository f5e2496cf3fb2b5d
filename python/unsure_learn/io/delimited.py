"""CSV and TSV files, with whichever separator and decimal mark they were saved with."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any, TextIO, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from unsure_learn.io.header import (
    SEARCHED_ROWS,
    extent,
    find_header,
    find_table,
    known_names,
    tidy,
    too_wide,
)
from unsure_learn.io.output import FORMULA

#: Given the header, chooses the columns to read as numbers where they can be.
Chooser: TypeAlias = Callable[[list[str]], Collection[str]]

BLOCK_BYTES = 1 << 23
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MARKED = re.compile(r"[-+]?\d[\d.,]*([.,])\d+(?:[eE][-+]?\d+)?")
_LONGEST_CELL = 100_000_000


def read_delimited(
    file: TextIO, names: Collection[str], numbers: Chooser | None, given: list[str], whole: bool
) -> Iterator[pd.DataFrame]:
    """A table from text, whole or in blocks. `attrs["decimal"]` is its decimal mark, "?" or None.

    `given` names the columns of a table with no header.
    """
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    top: list[str] = []
    size = 0
    while len(top) < 20 * SEARCHED_ROWS and size < BLOCK_BYTES and (line := file.readline()):
        top.append(line)
        size += len(line)
    top[:1] = [line.lstrip("\ufeff") for line in top[:1]]
    _, separator, read = max(_try_separator(top, mark, names) for mark in "|\t;,")
    if all(len(row) < 2 for row, _ in read):  # one column, or columns with spaces between them
        spaced = _try_separator(top, " ", names)
        if len(sizes := {extent(row) for row, _ in spaced[2]} - {0}) == 1 and 2 < sizes.pop() < 7:
            _, separator, read = spaced
    if (found := find_table([row for row, _ in read], names, given)) is None:
        raise ValueError("The table is empty: it has no header.")
    header = [re.sub(f"^'({FORMULA})", r"\1", name) for name in found[0]]
    rows, skipped = [row for row, _ in read[found[1] :]], read[found[1] - 1][1] if found[1] else 0
    header += [""] * (max(map(len, rows), default=0) - len(header))
    chosen = set(numbers(header)) - {""} if numbers else set()
    numeric = [k for k, name in enumerate(header) if name in chosen]
    sample = [row[k] for row in rows for k in numeric[:200] if k < len(row)]
    decimal = None if separator == "," else _decimal_mark(sample, separator)

    blocks = _blocks("".join(top[skipped:]), file, separator, len(header), skipped)
    for block in [pa.concat_tables(blocks)] if whole else blocks:
        columns = block.columns
        for k in numeric if decimal != "?" else ():
            columns[k] = _numbers(columns[k], decimal)
        columns = [c.cast(pa.large_string()) if c.type == pa.string() else c for c in columns]
        if len(columns) > len(block) and not numeric:  # pandas is slow over each such column
            cells = pa.chunked_array(
                [part for column in columns for part in column.chunks], pa.large_string()
            )
            frame = pd.DataFrame(cells.to_numpy().reshape(len(columns), -1).T, dtype=object)
        else:
            texts = {pa.large_string(): pd.StringDtype("pyarrow")}
            frame = pa.table(columns, block.column_names).to_pandas(types_mapper=texts.get)
        frame = tidy(frame.set_axis(range(len(header)), axis=1), header)
        frame.attrs.update(typed=False, decimal=decimal)
        yield frame


def _blocks(text: str, file: TextIO, separator: str, width: int, line: int) -> Iterator[pa.Table]:
    """The rows of `text` and then of the file, as columns of text."""
    while True:
        more = file.read(max(BLOCK_BYTES, len(text)))
        text += more + file.readline()
        if '"' in text and text.count('"') % 2:  # most likely the block ends within a cell
            for rest in islice(file, 1000):
                text += rest
                if rest.count('"') % 2:
                    break
        last = len(more) < BLOCK_BYTES
        columns, rest = _regular(text, separator, width), ""
        if not columns or len(columns) > width:
            columns, rest = _irregular(text, separator, width, line, last)
        columns += [pa.repeat("", len(columns[0]))] * (width - len(columns))
        if f"{separator} " in text or "\n " in text or text.startswith(" "):
            columns = [pc.ascii_ltrim(column, " ") for column in columns]
        if "'" in text and re.search(r"'[=@+\-\t\n]", text):
            columns = [pc.replace_substring_regex(c, f"^'({FORMULA})", r"\1") for c in columns]
        yield pa.table(columns, list(map(str, range(width))))
        if last:
            return
        text, line = rest, line + text.count("\n") - rest.count("\n")


def _regular(text: str, separator: str, width: int) -> list[Any] | None:
    """The columns, if all rows have as many cells and every quotation mark is where it belongs."""
    data = text.encode() + b"\n" * (not text.endswith("\n"))
    plain = f'[^" {separator}\n][^{separator}\n]*'
    cell = f'(?:"(?:[^"]|"")*"| *(?:{plain})?)[{separator}\n]'
    if separator == " " or (
        b'"' in data and not pc.match_substring_regex(data, f"^(?:{cell})*$").as_py()
    ):
        return None
    with suppress(pa.ArrowInvalid):
        return pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(use_threads=False, autogenerate_column_names=True),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in data),
            pyarrow.csv.ConvertOptions(column_types={f"f{k}": pa.string() for k in range(width)}),
        ).columns
    return None


def _irregular(
    text: str, separator: str, width: int, line: int, last: bool
) -> tuple[list[Any], str]:
    """The columns of rows that are short or span lines, and the text of an unfinished last row."""
    lines = io.StringIO(text).readlines()
    reader, rows, end = _reader(lines, separator, strict=True), [], 0
    while end < len(lines):
        try:
            row = next(reader)
        except csv.Error as error:
            if "limit" in str(error):
                raise ValueError(
                    f"A cell on line {line + end + 1} is past the limit of {_LONGEST_CELL:,} "
                    "characters."
                ) from None
            if "end of data" in str(error) and not last:
                break
            # A stray quotation mark at the start of a cell would swallow the rows below it.
            if "end of data" in str(error) or reader.line_num > end + 1:
                raise ValueError(
                    f'A cell on line {line + end + 1} opens with a quotation mark (") that is not '
                    "closed. Put the whole cell in quotation marks, and double those inside it."
                ) from None
            row = next(_reader([lines[end].rstrip("\n")], separator))
        if len(row) > width and any(row[width:]):
            raise too_wide(f"Line {line + end + 1}")
        rows.append(row)
        end = reader.line_num
    columns = list(zip_longest(*rows, fillvalue=""))[:width] or [()]
    return [pa.array(column, pa.string()) for column in columns], "".join(lines[end:])


def _numbers(column: Any, decimal: str | None) -> Any:
    """A column as numbers, if each cell is a plain number or empty."""
    if decimal == "," and pc.any(pc.match_substring(column, ".")).as_py():
        return column
    cells = pc.replace_substring(column, ",", ".") if decimal == "," else column
    if pc.any(empty := pc.equal(pc.binary_length(cells), 0)).as_py():
        cells = pc.if_else(empty, None, cells)
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(pa.float64())  # fails sooner than the whole column would
        column = cells.cast(pa.float64())
        cells[:100].cast(pa.int64())
        column = cells.cast(pa.int64())
    return column


def _try_separator(
    lines: list[str], separator: str, names: Collection[str]
) -> tuple[tuple[Any, ...], str, list[tuple[list[str], int]]]:
    """How well a separator fits, and the first rows with the line on which each ends."""
    reader = _reader(lines, separator)
    read = [(row, reader.line_num) for row in islice(reader, SEARCHED_ROWS)]
    at = find_header([row for row, _ in read], names)
    if at is None:
        return (), separator, []
    rows = [row for row, _ in read[at:] if row]
    even = sum(len(row) == len(rows[0]) for row in rows) / len(rows)
    fit = known_names(rows[0], names), extent(rows[0]) > 1 and even > 0.5, -at, extent(rows[0])
    return (*fit, separator == ","), separator, read


def _reader(lines: list[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _decimal_mark(cells: list[str], separator: str) -> str | None:
    marked = [found for found in map(_MARKED.fullmatch, cells) if found]
    # A mark that occurs twice, as in 1.000.000 or 31.12.2024, is no decimal mark.
    telling = [m[1] for m in marked if m[0].count(m[1]) == 1 and not _EITHER_MARK.fullmatch(m[0])]
    if telling:
        return max(".,", key=telling.count)
    # Where semicolons separate, 1.250 is often a thousand and a quarter.
    return "?" if separator == ";" and any(map(_EITHER_MARK.fullmatch, cells)) else None
