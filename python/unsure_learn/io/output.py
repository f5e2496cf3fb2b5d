"""Writing files: whole or not at all, and safe to open in a spreadsheet."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
import pandas as pd

from unsure_core._digits import twelve_digits
from unsure_learn.responses.values import factorize

PathLike: TypeAlias = str | os.PathLike[str]

#: Text that a spreadsheet would run, and text that looks like such text once escaped.
FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?![0-9]*\.?[0-9]*\Z))")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_NEEDS_CARE = re.compile(r"""[",;\t\r\n]|\0['=@+-]""")
_ROWS_AT_ONCE = 20_000


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` once it is complete and on disk, or else never."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device is not replaced
        with open(path, "wb") as file:
            yield file
        return
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a frame atomically. A cell such as `=1+1` gains a `'`, which `read_table` removes."""
    with atomic_write(path) as file:
        file.writelines(csv_chunks(frame))


def csv_chunks(frame: pd.DataFrame) -> Iterator[bytes]:
    """The bytes that `write_csv` writes."""
    yield (",".join(_cell(str(name)) for name in frame.columns) + "\n").encode()
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        part = frame.iloc[start : start + _ROWS_AT_ONCE]
        rows = zip(*(_texts(column) for _, column in part.items()), strict=True)
        yield ("\n".join(map(",".join, rows)) + "\n").encode()


def _texts(column: pd.Series) -> list[str]:
    if column.dtype.kind == "f":
        return twelve_digits(column.to_numpy(np.float64, na_value=np.nan))
    if column.dtype.kind in "iub" and not column.hasnans:
        return list(map(str, column.tolist()))
    codes, distinct = factorize(column)
    texts = [f"{value:.12g}" if isinstance(value, float) else str(value) for value in distinct]
    if _NEEDS_CARE.search("\0" + "\0".join(texts)):
        texts = list(map(_cell, texts))
    return list(map([*texts, ""].__getitem__, codes.tolist()))


def _cell(text: str) -> str:
    if FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
