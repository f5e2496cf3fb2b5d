"""Ids of items and annotators. An id is its text: 7 and "7" are one id, and "007" is another."""

import re
from typing import Any, Final
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from unsure_learn._typing import Array
from unsure_learn.responses.values import as_array, factorize, fold, listed, text_of, texts_of

#: Stands for whoever gave the answers that name no annotator. Each of them is a separate answer.
ANONYMOUS: Final = "(unknown)"

_FLOAT = re.compile(
    r"(?P<digits>-?[0-9]+)(?:\.0)?|-?[0-9](?:\.(?P<decimals>[0-9]+))?[eE]\+(?P<power>[0-9]{2})"
)


def id_texts(ids: Array) -> Array:
    """Ids as text. Integers that were saved as floats, such as "7.0", are integers again."""
    texts = texts_of(ids)
    joined = "\0".join(texts.tolist()) + "\0"
    if joined.isascii() and "+" not in joined and ("." not in joined or ".0\0" not in joined):
        return texts
    return np.array(list(map(_whole, texts)), object)


def _whole(text: str) -> str:
    number = _FLOAT.fullmatch(normalize("NFKC", text))
    if number is None:
        return text
    if number["power"] is None:
        return number["digits"]
    if 10 < int(number["power"]) > len(number["decimals"] or ""):
        raise ValueError(
            f"The id {text!r} has lost digits, as long numbers do in a spreadsheet. Export the "
            "file again, with the ids as text."
        )
    return text_of(float(number[0]))


def as_integers(texts: Array) -> Array | None:
    """The ids as integers, if writing those out gives the same texts."""
    try:
        pa.array(texts[:1], pa.string()).cast(pa.int64())  # fails sooner than all of them would
        written = pa.array(texts, pa.string())
        numbers = written.cast(pa.int64())
    except (pa.ArrowException, UnicodeError):
        return None
    return np.array(numbers) if len(texts) and numbers.cast(pa.string()).equals(written) else None


def encode_ids(values: Any, *, typed: bool = True) -> tuple[Array, Array]:
    """Codes (-1 for a gap) and the distinct ids, sorted, so that row order does not matter.

    Without `typed` the values are a file's text, where "7" is a number.
    """
    codes, distinct = factorize(values)
    if distinct.dtype.kind in "iu":
        order = distinct.argsort()
        return _recode(codes, order, np.arange(len(order)), len(order)), distinct[order]
    texts = id_texts(distinct)
    present = np.flatnonzero(texts.astype(bool))
    keys: Any
    ids = keys = texts if len(present) == len(texts) else texts[present]
    if (numbers := as_integers(ids)) is not None:
        keep_text = typed and all(isinstance(value, str) for value in distinct[present])
        ids, keys = ids if keep_text else numbers, numbers
    keys = pa.array(keys, pa.large_string() if numbers is None else None)
    order = pc.sort_indices(keys).to_numpy().astype(np.intp)
    in_order = keys.take(order)
    new = np.append(True, pc.not_equal(in_order[1:], in_order[:-1]))[: len(ids)].astype(bool)
    return _recode(codes, present[order], new.cumsum() - 1, len(distinct)), ids[order[new]]


def _recode(codes: Array, old: Array, new: Array, size: int) -> Array:
    table = np.full(size + 1, -1, np.int32)
    table[old] = new
    return table.take(codes)


def encode_annotators(values: Any, *, typed: bool = True) -> tuple[Array, Array]:
    """As `encode_ids`, but a name is one person in any letter case, and a gap is ANONYMOUS."""
    codes, ids = encode_ids(values, typed=typed)
    if codes.min(initial=0) < 0:
        ids = np.append(texts_of(ids), ANONYMOUS)
        codes = np.where(codes < 0, len(ids) - 1, codes)
    if ids.dtype.kind == "O" and len(set(keys := [fold(name) for name in ids])) < len(ids):
        rarest_first = np.lexsort((-np.arange(len(ids)), np.bincount(codes)))
        commonest = {keys[j]: ids[j] for j in rarest_first}
        merged, ids = encode_ids(np.array([commonest[key] for key in keys], object))
        codes = merged[codes]
    return codes, ids


def _keys(ids: Array) -> Array:
    return ids if ids.dtype.kind in "iu" else id_texts(ids)


def check_items(items: Any) -> Array:
    """The ids of the rows of X as an array, each present and different."""
    ids = as_array(items if hasattr(items, "__array__") else list(items))
    if ids.ndim != 1:
        raise ValueError(f"items must be one id for each row of X, but has shape {ids.shape}.")
    keys = _keys(ids)
    if keys.dtype.kind == "O" and (gaps := np.flatnonzero(keys == "")).size:
        raise ValueError(f"Row {gaps[0] + 1} of the features has no item id.")
    index = pd.Index(keys, dtype=keys.dtype)
    if not index.is_unique:
        repeated = listed(index[index.duplicated()].unique())
        raise ValueError(f"An item id is repeated in the features: {repeated}.")
    return ids


def find_ids(wanted: Any, among: Any) -> Array:
    """The position of each wanted id among distinct ids, or -1.

    An id with no exact match takes the one id that differs from it only in letter case.
    """
    wanted, among = _keys(as_array(wanted)), _keys(as_array(among))
    if (wanted.dtype.kind == "O") != (among.dtype.kind == "O"):
        numbers = [as_integers(k) if k.dtype.kind == "O" else k for k in (wanted, among)]
        if numbers[0] is None or numbers[1] is None:
            wanted, among = texts_of(wanted), texts_of(among)
        else:
            wanted, among = numbers[0], numbers[1]
    found = pd.Index(among, dtype=among.dtype).get_indexer(pd.Index(wanted, dtype=wanted.dtype))
    if among.dtype.kind == "O" and (lost := np.flatnonzero(found < 0)).size:
        folded: dict[str, int] = {}
        for position, key in enumerate(map(fold, among)):
            folded[key] = -1 if key in folded else position
        found[lost] = [folded.get(fold(key), -1) for key in wanted[lost]]
    return found


def match_items(answered: Any, items: Any) -> Array:
    """The row of X for each answered item; an item with none is an error."""
    rows = find_ids(answered, items)
    if (lost := as_array(answered)[rows < 0]).size:
        raise ValueError(
            f"{len(lost):,} answered item{' has' if len(lost) == 1 else 's have'} no features: "
            f"{listed(lost)}. The features have ids such as {listed(as_array(items)[:3])}."
        )
    return rows
