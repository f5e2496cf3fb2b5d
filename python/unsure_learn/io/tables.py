"""The one reader of tables: CSV, TSV, Excel, Parquet, JSON and JSON Lines."""

import csv
import gzip
import io
import json
import re
import warnings
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd

from unsure_learn.io.delimited import Chooser, read_delimited
from unsure_learn.io.header import SEARCHED_ROWS, find_header, known_names, tidy
from unsure_learn.io.output import PathLike
from unsure_learn.responses.values import listed, text_of


@contextmanager
def about(path: PathLike) -> Iterator[None]:
    """Puts the file's name before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(f"{path}: "):
            raise
        raise ValueError(f"{path}: {error}") from None


def read_table(
    path: PathLike,
    *,
    names: Collection[str] = (),
    encoding: str = "utf-8",
    numbers: Chooser | None = None,
) -> pd.DataFrame:
    """A table as it was written, without its title and its empty rows and unnamed columns.

    A cell of a CSV file is text, and a gap is "". Given the header, `numbers` may choose
    columns to be read as numbers where they can be. `names` are column names to expect, which
    help to find the header. `book.xlsx#name` reads one sheet of a workbook.
    `attrs["typed"]` says whether the format tells the number 1 from the text "1".
    """
    with about(path):
        file, sheet = Path(path), None
        if not file.exists() and (named := re.fullmatch(r"(?i)(.*\.xls[xm])#(.+)", str(path))):
            file, sheet = Path(named[1]), named[2]
        data = file.read_bytes()
        suffix = Path(file.name.lower().removesuffix(".gz")).suffix
        try:
            if file.suffix.lower() == ".gz":
                data = gzip.decompress(data)
            if suffix in (".xls", ".ods", ".numbers", ".npz", ".npy", ".zip"):
                raise ValueError(
                    f"A {suffix} file is not read as a table. Save it as .xlsx or CSV."
                )
            if suffix in (".xlsx", ".xlsm"):
                frame = _read_excel(data, sheet, names)
            elif suffix in (".parquet", ".pq"):
                frame = _read_parquet(data)
            elif suffix in (".json", ".jsonl", ".ndjson"):
                frame = _read_json(data.decode(encoding).lstrip("\ufeff"))
            else:
                frame = read_delimited(io.TextIOWrapper(io.BytesIO(data), encoding), names, numbers)
        except UnicodeError:
            raise ValueError(
                f"The file is not {encoding} text. Save it as 'CSV UTF-8', or name its encoding "
                "with `encoding=`, such as cp1252 or utf-16."
            ) from None
        except ImportError:
            raise ValueError(f"{suffix} needs: pip install 'unsure-learn[formats]'") from None
        except (BadZipFile, EOFError, KeyError, OSError, ParseError, zlib.error) as error:
            raise ValueError(f"The file is damaged, or is not a {suffix} file ({error}).") from None
        except (LookupError, RecursionError, csv.Error) as error:
            raise ValueError(str(error)) from None
        if not len(frame):
            raise ValueError("The table is empty: it has no rows.")
        return frame


def _read_excel(data: bytes, sheet: str | None, names: Collection[str]) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles and drop-down lists
        book = pd.ExcelFile(io.BytesIO(data), engine="openpyxl")
        shown = [page.title for page in book.book.worksheets if page.sheet_state == "visible"]
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"There is no sheet {sheet!r} among {listed(book.sheet_names)}.")
        pages = pd.read_excel(
            book, [sheet] if sheet else shown, header=None, dtype=object, na_filter=False
        )
    found = {}
    for title, page in pages.items():
        rows = page.iloc[:SEARCHED_ROWS].to_numpy().tolist()
        if (at := find_header(rows, names)) is not None:
            found[title] = at, list(map(text_of, rows[at]))
    if not found:
        raise ValueError("The table is empty: it has no header.")
    titles = [title for title in found if known_names(found[title][1], names)] or list(found)
    if len(titles) > 1:
        raise ValueError(
            f"Several sheets hold a table: {listed(titles)}. "
            f"Choose one by adding '#{titles[0]}' to the file's name."
        )
    at, header = found[titles[0]]
    frame = tidy(pages[titles[0]].iloc[at + 1 :].reset_index(drop=True), header)
    frame.attrs["typed"] = False
    return frame


def _read_parquet(data: bytes) -> pd.DataFrame:
    from pyarrow import ArrowException, BufferReader, parquet

    try:
        # Integers beside gaps would otherwise become floats, which cannot hold a long id.
        frame = parquet.read_table(BufferReader(data)).to_pandas(integer_object_nulls=True)
    except ArrowException as error:
        raise OSError(error) from None
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    return _typed(frame.reset_index(drop=True))


def _read_json(text: str) -> pd.DataFrame:
    records: list[Any] = []
    decode, skip = json.JSONDecoder().raw_decode, re.compile(r"[\s\ufeff]*").match
    at = 0
    try:
        while (at := skip(text, at).end()) < len(text):  # type: ignore[union-attr]
            record, at = decode(text, at)
            records.append(record)
    except json.JSONDecodeError as error:
        raise ValueError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
    if len(records) == 1:
        whole = records[0]
        if isinstance(whole, list):
            records = whole
        elif isinstance(whole, dict) and set(map(type, whole.values())) in ({list}, {dict}):
            if len(whole) > 1:  # by column, as Argilla's to_dict and pandas' to_json write
                return _typed(pd.DataFrame(whole, dtype=object))
            (records,) = whole.values()
    if not all(isinstance(record, dict) for record in records):
        raise ValueError('Expected one JSON object for each row, such as {"item": 1, ...}.')
    return _typed(pd.DataFrame(list(filter(None, records)), dtype=object))


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    frame.columns = pd.Index(list(map(text_of, frame.columns)), dtype=object)
    frame.attrs["typed"] = True
    return frame
