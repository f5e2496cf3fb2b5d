"""Decides what each column of a table of items is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.features.images import image_name
from unsure_learn.features.items import Items
from unsure_learn.features.numbers import GAPS, NUMERIC, is_plain, share_of_numbers
from unsure_learn.responses.layout import GOLD, REMARKS, TEXTS, column_key
from unsure_learn.responses.values import texts_of

#: The kinds of feature that a person can read, and all of them.
KINDS = ("numbers", "category", "text", "image")
ALL_KINDS = (*KINDS, "vector")
_ANSWERS = (*GOLD, "label", "labels", "target", "annotator", "worker")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d"
    rf"|(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ]\d{{2,4}})([ T]\d\d?:.{{2,24}})?",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\u2e80-\u9fff\u0e00-\u0e7f]|\S+")
_SAMPLE = 2000


@dataclass(frozen=True)
class FeatureOptions:
    """Overrules what the columns are taken for.

    `text` and `category` name columns of those kinds, and `ignore` those that are no features.

    >>> from unsure_learn.features import Recipe
    >>> Recipe.fit({"zip": [10, 10, 20, 20]}, FeatureOptions(category=["zip"]))[0].feature_names()
    ['zip_10', 'zip_20']
    """

    text: Sequence[str] = ()
    category: Sequence[str] = ()
    #: Only these columns, and those named above, are features.
    use: Sequence[str] = ()
    ignore: Sequence[str] = ()
    #: A Hugging Face name or a local folder. It encodes the texts or, with none, the images.
    encoder: str | None = None
    #: "." or ",", where the numbers themselves do not tell.
    decimal: str | None = None
    #: Columns that hold answers, besides those with the usual names. No error if they are absent.
    answers: Sequence[str] = ()


def column_kinds(items: Items, options: FeatureOptions) -> dict[str, str]:
    """For each column one of ALL_KINDS, or else the reason why it is no feature."""
    text, category, use, ignore = (
        {column.name for column in items.columns(names)}
        for names in (options.text, options.category, options.use, options.ignore)
    )
    answers = {*_ANSWERS, *map(column_key, options.answers)}
    kinds = {}
    for name, column in [] if items.table is None else items.table.items():
        if name in ignore or (use and name not in use | text | category):
            kind = "not asked for"
        elif name in text | category:
            kind = "text" if name in text else "category"
        elif column_key(name) in answers and name not in use:
            kind = "would give the answer away"
        elif (
            column_key(name) in ("id", "item")
            and name not in use
            and column.dtype.kind in "iu"
            and column.is_unique
        ):
            kind = "every value differs"
        else:
            kind = _kind(column)
            if items.incidental and not use and kind in ("numbers", "category", "vector"):
                kind = "not a text, so it needs `use=`"
            elif kind == "category" and column_key(name) in REMARKS and name not in use:
                kind = "remarks"
        kinds[name] = kind
    if list(kinds.values()) == ["every value differs"] and not items.incidental:
        return dict.fromkeys(kinds, "text")  # a list of single words
    if options.encoder is None or "text" in kinds.values():
        why = "images need `encoder=`" if options.encoder is None else "the encoder takes the texts"
        kinds = {name: why if kind == "image" else kind for name, kind in kinds.items()}
    return kinds


def _kind(column: pd.Series) -> str:
    if is_plain(column):
        return "numbers" if pd.notna(column.array).any() else "empty"
    if column.dtype.kind in "mM":
        return "dates"
    values = column.iloc[:: 1 + len(column) // _SAMPLE].to_numpy(object)
    if not {list, dict, np.ndarray}.isdisjoint(map(type, values)):
        return "vector" if all(map(_is_vector, values[:20])) else "lists"
    cells = _filled(values)
    if len(cells) < _SAMPLE / 4 and len(values) < len(column):
        cells = _filled(column.to_numpy(object))[:_SAMPLE]
    if not cells:
        return "empty"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if column_key(column.name) in TEXTS:
        return "text"
    if share_of_numbers(cells[:: 1 + len(cells) // 200]) > 0.6:
        return "numbers"
    if all(map(image_name, cells)):
        return "image"
    if all(map(_DATE.fullmatch, cells)):
        return "dates"
    distinct = set(cells)
    words = np.mean([len(_WORD.findall(cell[:200])) for cell in distinct])
    if (words >= 3 and len(distinct) > min(len(cells) / 2, 50)) or (
        words >= 1.5 and len(distinct) > len(cells) / 2 > 5
    ):
        return "text"
    return "category" if len(distinct) < len(cells) else "every value differs"


def _is_vector(cell: Any) -> bool:
    return isinstance(cell, list | np.ndarray) and pd.api.types.infer_dtype(cell) in NUMERIC


def _filled(values: Array) -> list[str]:
    return [cell for cell in texts_of(values).tolist() if cell.lower() not in GAPS]
