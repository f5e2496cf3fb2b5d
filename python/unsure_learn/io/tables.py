"""The one reader of tables: CSV, TSV, Excel, Parquet, JSON and JSON Lines."""

import csv
import gzip
import io
import re
import warnings
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa

from unsure_learn.io.delimited import BLOCK_BYTES, Chooser, read_delimited
from unsure_learn.io.header import SEARCHED_ROWS, find_table, known_names, tidy
from unsure_learn.io.json_tables import read_json
from unsure_learn.io.output import PathLike
from unsure_learn.responses.values import listed, text_of

_EXCEL, _PARQUET, _JSON = (".xlsx", ".xlsm"), (".parquet", ".pq"), (".json", ".jsonl", ".ndjson")
_UNREAD = (".xls", ".ods", ".numbers", ".npz", ".npy", ".zip", ".bz2", ".xz", ".7z")
#: A compressed file may expand to this many bytes, or else to this many times its size.
_SAFE_BYTES, _SAFE_RATIO = 100_000_000, 200


@contextmanager
def about(path: PathLike) -> Iterator[None]:
    """Puts the file's name before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(str(path)):
            raise
        raise ValueError(f"{path}: {error}") from None


def table_files(folder: Path) -> list[Path]:
    """The tables in a folder or, if it has none, in the folders below it; `2` comes before `10`."""
    known = (".csv", ".tsv", ".tab", ".txt", *_EXCEL, *_PARQUET, *_JSON, ".xls", ".ods")
    for found in (folder.glob("*"), folder.rglob("*")):
        files = [
            file
            for file in found
            if _suffix(file) in known
            and file.is_file()
            and file.stem.lower() not in ("readme", "license", "licence")
            and not any(part[0] in "._~" for part in file.relative_to(folder).parts)
        ]
        if files:
            return sorted(
                files, key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), str(f).lower())
            )
    return []


def _suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def _most_bytes(file: Path) -> int:
    return max(_SAFE_BYTES, _SAFE_RATIO * file.stat().st_size)


def check_expansion(file: Path, size: float) -> None:
    """Refuses a small file that would fill the memory."""
    if size > _most_bytes(file):
        raise ValueError(
            f"The file expands to more than {_SAFE_BYTES // 10**6} MB and {_SAFE_RATIO} times its "
            "size, which is the limit. If it really holds so much, save it without compression."
        )


def check_archive(file: Path, content: Any) -> None:
    with ZipFile(content) as archive:
        check_expansion(file, sum(member.file_size for member in archive.infolist()))
    content.seek(0)


def read_table(
    path: PathLike,
    *,
    names: Collection[str] = (),
    encoding: str = "utf-8",
    numbers: Chooser | None = None,
    header: Collection[str] = (),
) -> pd.DataFrame:
    """A table as it was written, without its title and its empty rows and unnamed columns.

    A cell of a CSV file is text, and a gap is "". Given the header, `numbers` may choose
    columns to be read as numbers where they can be. `names` are column names to expect, which
    help to find the header, and `header` names the columns of a table that has none.
    `book.xlsx#name` reads one sheet of a workbook. `attrs["typed"]` says whether the format tells
    the number 1 from the text "1".

    >>> _ = Path("pets.csv").write_text("Our pets\\n\\nitem;label\\n007;cat\\n")
    >>> read_table("pets.csv").to_dict("records")
    [{'item': '007', 'label': 'cat'}]
    """
    ((frame, _),) = read_blocks(path, names, encoding, numbers, header, whole=True)
    return frame


def read_blocks(
    path: PathLike,
    names: Collection[str] = (),
    encoding: str = "utf-8",
    numbers: Chooser | None = None,
    header: Collection[str] = (),
    whole: bool = False,
) -> Iterator[tuple[pd.DataFrame, float]]:
    """`read_table` in blocks of rows, each with the share of the file that is done.

    Only CSV and Parquet files come in more than one block.
    """
    file, sheet = Path(path), None
    if not file.exists() and (named := re.fullmatch(r"(?i)(.*\.xls[xm])#(.+)", str(path))):
        file, sheet = Path(named[1]), named[2]
    suffix, rows = _suffix(file), 0
    with about(path), file.open("rb") as raw, _plain_errors(suffix, encoding):
        if suffix in _UNREAD:
            raise ValueError(
                f"A {suffix} file is not read as a table. Save it as .xlsx or CSV, or unpack it."
            )
        content: Any = raw
        if file.suffix.lower() == ".gz":
            content = gzip.GzipFile(fileobj=raw)
            check_expansion(file, content.seek(_most_bytes(file) + 1))
            content.seek(0)
        if suffix in _EXCEL:
            content = io.BytesIO(content.read())
            check_archive(file, content)
            blocks = iter([(_read_excel(content, sheet, names, list(header)), 1.0)])
        elif suffix in _PARQUET:
            blocks = _read_parquet(file, content, whole)
        elif suffix in _JSON:
            blocks = iter([(_typed(read_json(content.read().decode(encoding))), 1.0)])
        else:
            text, size = io.TextIOWrapper(content, encoding), file.stat().st_size
            frames = read_delimited(text, names, numbers, list(header), whole)
            blocks = (
                (frame, raw.tell() / size if size and raw.seekable() else 1.0) for frame in frames
            )
        for frame, share in blocks:
            if len(frame):
                rows += len(frame)
                yield frame, share
        if not rows:
            raise ValueError("The table is empty: it has no rows.")


@contextmanager
def _plain_errors(suffix: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"The file is not {encoding} text. Save it as 'CSV UTF-8', or name its encoding with "
            "`encoding=`, such as cp1252 or utf-16."
        ) from None
    except ImportError:
        raise ValueError(f"{suffix} needs: pip install 'unsure-learn[formats]'") from None
    except MemoryError:
        raise
    except (
        *(BadZipFile, EOFError, KeyError, OSError, ParseError, TypeError, zlib.error),
        *(RuntimeError, pa.ArrowException, csv.Error),
    ) as error:
        raise ValueError(f"The file is damaged, or is not a {suffix} file ({error}).") from None
    except LookupError as error:
        raise ValueError(f"The file cannot be read ({error}).") from None


def _read_excel(
    content: Any, sheet: str | None, names: Collection[str], given: list[str]
) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles and drop-down lists
        book = pd.ExcelFile(content, engine="openpyxl")
        shown = [page.title for page in book.book.worksheets if page.sheet_state == "visible"]
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"There is no sheet {sheet!r} among {listed(book.sheet_names)}.")
        pages = pd.read_excel(
            book, [sheet] if sheet else shown, header=None, dtype=object, na_filter=False
        )
    found = {}
    for title, page in pages.items():
        if table := find_table(page.iloc[:SEARCHED_ROWS].to_numpy().tolist(), names, given):
            found[title] = table
    if not found:
        raise ValueError("The table is empty: it has no header.")
    titles = [title for title in found if known_names(found[title][0], names)] or list(found)
    if len(titles) > 1:
        raise ValueError(
            f"Several sheets hold a table: {listed(titles)}. "
            f"Choose one by adding '#{titles[0]}' to the file's name."
        )
    (header, start), page = found[titles[0]], pages[titles[0]]
    header += [""] * (page.shape[1] - len(header))
    frame = tidy(
        page.iloc[start:].reindex(columns=range(len(header))).reset_index(drop=True), header
    )
    frame.attrs["typed"] = False
    return frame


def _read_parquet(file: Path, content: Any, whole: bool) -> Iterator[tuple[pd.DataFrame, float]]:
    from pyarrow import parquet

    source = parquet.ParquetFile(content, pre_buffer=False, buffer_size=1 << 20)
    about_rows, first = source.metadata, next(source.iter_batches(16, use_threads=False), None)
    if first is None:
        return
    groups = map(about_rows.row_group, range(about_rows.num_row_groups))
    check_expansion(file, sum(group.total_byte_size for group in groups))
    row_bytes, done, held = max(first.nbytes / len(first), 1), 0, []
    # What a block holds does not pile up, so only a table that is read whole can be too large.
    check_expansion(file, row_bytes * (about_rows.num_rows if whole else 1))
    for batch in source.iter_batches(int(1 + BLOCK_BYTES // row_bytes), use_threads=False):
        held.append(batch)
        done += len(batch)
        check_expansion(file, sum(part.nbytes for part in held))
        if not whole or done == about_rows.num_rows:
            # Integers beside gaps would otherwise become floats, which cannot hold a long id.
            frame = pa.Table.from_batches(held).to_pandas(integer_object_nulls=True)
            if isinstance(frame.index, pd.RangeIndex) and not whole:
                frame.index = _range_index(source, done - len(frame), done)
            frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
            yield _typed(frame), done / about_rows.num_rows
            held = []


def _range_index(source: Any, start: int, stop: int) -> Any:
    """The part of a named index that pandas stored as a range, and so in no column."""
    stored = (source.schema_arrow.pandas_metadata or {}).get("index_columns", ())
    for index in stored:
        if isinstance(index, dict):
            whole = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
            return whole[start:stop]
    return pd.RangeIndex(start, stop)


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    frame.columns = pd.Index(list(map(text_of, frame.columns)), dtype=object)
    frame.attrs["typed"] = True
    return frame
