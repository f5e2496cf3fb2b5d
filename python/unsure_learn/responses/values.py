"""Columns as codes into their distinct values, so that text is examined once per value."""

from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from unsure_learn._typing import Array

ZERO_WIDTH = "\u200b\ufeff"


def is_frame(table: Any) -> bool:
    return hasattr(table, "columns") and not isinstance(table, np.ndarray)


def as_frame(table: Any) -> pd.DataFrame:
    """A pandas frame from a pandas or Polars frame, a dict of columns or a list of records."""
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(
        table, "get_columns"
    ):  # Polars, whose own conversion makes floats of ids beside gaps
        return pd.DataFrame({column.name: _from_polars(column) for column in table.get_columns()})
    return pd.DataFrame(table)


def _from_polars(column: Any) -> Any:
    values = as_array(column)
    if values.ndim > 1:
        return list(values)
    return pd.Categorical(values) if str(column.dtype).startswith(("Cat", "Enum")) else values


def as_array(values: Any) -> Array:
    """Like np.asarray, but numbers beside text or gaps stay what they are."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), None, values.data.astype(object))  # type: ignore[call-overload]
    if isinstance(values, np.ndarray):
        return np.asarray(values)
    if hasattr(values, "null_count") and values.dtype.is_integer() and values.null_count():
        values = values.to_list()
    elif isinstance(getattr(values, "dtype", None), pd.api.extensions.ExtensionDtype):
        return np.asarray(values.astype(object))
    array = np.asarray(values)
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.array(values, dtype=object)
    return array


def factorize(values: Any) -> tuple[Array, Array]:
    """New int32 codes, and the distinct values. A gap is -1, or a value whose `text_of` is ""."""
    if not isinstance(getattr(values, "dtype", None), pd.api.extensions.ExtensionDtype):
        values = as_array(values).ravel()
        if values.dtype.kind in "US" and values.size:  # pandas would make an object of each
            cells = [None, pa.py_buffer(values.view(np.uint8))]
            coded = pa.Array.from_buffers(pa.binary(values.itemsize), len(values), cells)
            coded = coded.dictionary_encode()
            distinct = np.frombuffer(b"".join(coded.dictionary.to_pylist()), values.dtype)
            return np.array(coded.indices), distinct
    elif isinstance(values.dtype, pd.CategoricalDtype):
        values = getattr(values, "array", values)
        used = np.zeros(len(values.categories) + 1, bool)
        used[values.codes] = True
        codes = values.codes.astype(np.int32)
        if not used[:-1].all():
            codes = np.append(used[:-1].cumsum() - 1, -1).astype(np.int32).take(codes)
        return codes, np.asarray(values.categories)[used[:-1]]
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:
        odd = islice((cell for cell in values if not isinstance(cell, Hashable)), 1)
        raise ValueError(
            f"An id or a label must be one text or number, not {listed(odd)}."
        ) from None
    return codes.astype(np.int32), np.asarray(distinct)


def text_of(value: Any) -> str:
    """A cell as text, without stray spaces and with composed accents; "" for a gap."""
    if isinstance(value, str):
        if value.isascii():
            return value.strip()
        return normalize("NFC", value).strip().strip(ZERO_WIDTH).strip()
    if isinstance(value, float | np.floating):
        return "" if value != value else str(int(value) if float(value).is_integer() else value)
    if isinstance(value, bytes):
        return text_of(value.decode(errors="replace"))
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def distinct_cells(column: Any) -> tuple[Array, Array]:
    """As `factorize`, but a cell may be a list or a record. An empty one is a gap."""
    try:
        return factorize(column)
    except ValueError:
        cells = np.fromiter(column.tolist() if hasattr(column, "tolist") else column, object)
        codes = pd.factorize(np.fromiter(map(_identity, cells), object, len(cells)))[0]
        found, first = np.unique(codes, return_index=True)
        return codes.astype(np.int32), cells[first[found >= 0]]


def _identity(cell: Any) -> Hashable:
    if not isinstance(cell, list | dict | set | tuple | np.ndarray):
        return cell
    return (repr(cell.tolist() if isinstance(cell, np.ndarray) else cell),) if len(cell) else None


def mapped(column: Any, function: Callable[[Any], Any]) -> Array:
    """`function` of each cell, called once for each distinct one."""
    codes, distinct = distinct_cells(column)
    return np.fromiter(map(function, [*distinct, None]), object, len(distinct) + 1)[codes]


def filled(column: Any) -> Array:
    """Whether each cell is more than a gap."""
    codes, distinct = distinct_cells(column)
    given = texts_of(distinct) != ""
    return codes >= 0 if given.all() else np.append(given, False).take(codes)


def texts_of(values: Array) -> Array:
    cells = values.tolist() if values.dtype.kind in "biuUSO" else list(values)
    try:
        plain = "".join(cells).isascii()
    except TypeError:
        plain = False
    return np.array(list(map(str.strip if plain else text_of, cells)), dtype=object)


def fold(text: str) -> str:
    """What two typings of one name have in common."""
    text = text if text.isascii() else normalize("NFKC", text)
    return " ".join(text.casefold().replace("’", "'").replace("‘", "'").split())


def as_names(names: Any) -> list[Any]:
    """An argument that takes None, one value or several, as a list."""
    several = isinstance(names, Iterable) and not isinstance(names, str | bytes)
    return list(names) if several else [] if names is None else [names]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(values: Iterable[Any], most: int = 5) -> str:
    """The first few values, quoted, for a message."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 40 else text[:37] + "...") for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
