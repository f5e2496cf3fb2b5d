"""Writing files: whole or not at all, and safe to open in a spreadsheet."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from unsure_learn.responses.values import factorize

PathLike: TypeAlias = str | os.PathLike[str]

#: Text that a spreadsheet would run, and text that looks like such text once escaped.
FORMULA = r"'*(?:[=@\t\r]|[+-][0-9]*(?:[^0-9.]|\.[0-9]*[^0-9]))"
_NEEDS_QUOTES = r'[",;\t\r\n]'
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


def csv_chunks(frame: pd.DataFrame, header: bool = True) -> Iterator[bytes]:
    """The bytes that `write_csv` writes."""
    if header:
        yield (",".join(_cells(frame.columns).to_pylist()) + "\n").encode()
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        columns = (_cells(cells) for _, cells in frame.iloc[start : start + _ROWS_AT_ONCE].items())
        rows = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")
        yield text[0].as_buffer().to_pybytes() + b"\n"


def _cells(column: Any) -> pa.Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        values = column.to_numpy()
        if values.dtype == np.float64:  # a probability's last digits are noise
            values = np.where((values > 1e-4) & (values < 1), values.clip(0, 1).round(12), values)
        return pa.array(values, from_pandas=True).cast(pa.string())
    codes, distinct = factorize(column)
    texts = pa.array(list(map(str, distinct.tolist())), pa.string())
    if pc.any(pc.match_substring_regex(texts, f"{_NEEDS_QUOTES}|^{FORMULA}")).as_py():
        texts = pc.replace_substring_regex(texts, f"^({FORMULA})", r"'\1")
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        texts = pc.if_else(pc.match_substring_regex(texts, _NEEDS_QUOTES), quoted, texts)
    return texts.take(pa.array(codes, mask=codes < 0))
