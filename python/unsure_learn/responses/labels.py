"""The one reading of labels: which are the same class, which are unsure, which are gaps."""

import re
import warnings
from collections import Counter
from functools import lru_cache
from typing import Any, Final, NamedTuple

import numpy as np

from unsure_learn._typing import Array
from unsure_learn.responses.values import as_names, factorize, fold, listed, text_of

UNSURE: Final = "unsure"
MAX_CLASSES: Final = 1000
#: A longer text is no label, and is not worth a place in a cache.
_LONGEST = 10_000

_PLAIN = frozenset(
    {"?"}
    | {
        subject + words
        for subject in ("", "i ", "i'm ", "i am ")
        for words in (
            *(UNSURE, "not sure", "not_sure"),
            *("can't tell", "cant tell", "cannot tell"),
            *("don't know", "dont know", "do not know"),
        )
    }
)
_LOOKS_UNSURE = re.compile(
    r"\?+|(i|im|iam)?(unsure|notsure|ambiguous|unclear|notclear|uncertain|notcertain|undecided"
    r"|unknown|maybe|idk|dk|dunno|noidea|skip|skipped|abstain|indeterminate|undetermined"
    r"|inconclusive|equivocal|borderline|(hard|difficult|unable)to(say|tell|decide|judge)"
    r"|(cant|cannot|couldnt|dont|donot)(tell|say|know|decide|judge|determine))\?*"
)
_DECIMAL = re.compile(r"\+?(-?(?:0|[1-9][0-9]{0,99}))(?:\.0+|,00?|[.,]([0-9]+))?")
_EXPONENT = re.compile(r"-?[0-9](\.[0-9]+)?e[-+][0-9]{2}")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class LabelWarning(UserWarning):
    """A label may mean something other than what it was read as."""


class Labels(NamedTuple):
    #: Into `classes`; `len(classes)` is unsure and -1 is a gap.
    code: Array
    classes: Array
    #: The spellings read as UNSURE, and those of each class that has several.
    spellings: dict[Any, list[str]]
    has_gaps: bool


def label_key(label: Any) -> str:
    """Equal for two spellings of one label; "" for a gap."""
    text = text_of(label)
    return _key(text) if len(text) <= _LONGEST else text


@lru_cache(maxsize=4096)
def _key(text: str) -> str:
    text = fold(text)
    if _EXPONENT.fullmatch(text):
        text = text_of(float(text))
    if number := _DECIMAL.fullmatch(text.replace("−", "-")):
        return f"{number[1]}.{number[2]}" if number[2] else str(int(number[1]))
    return text[:-1] if text.endswith(".") and text[-2:-1].isalnum() else text


def _unsure_keys(unsure_label: Any) -> frozenset[str]:
    if unsure_label is None:
        return _PLAIN
    keys = frozenset(map(label_key, as_names(unsure_label)))
    if "" in keys:
        raise ValueError("A missing answer means 'not asked', so it cannot be the unsure label.")
    return keys | {UNSURE}


def is_unsure(label: Any, unsure_label: Any = None) -> bool:
    """Whether one label means unsure. `UNSURE` always does."""
    return label_key(label) in _unsure_keys(unsure_label)


def class_codes(labels: Any, classes: Any) -> Array:
    """The position in `classes` of each label, in any spelling; -1 where it is none of them."""
    position = {label_key(name): k for k, name in enumerate(classes)}
    codes, distinct = factorize(labels)
    return np.array([*(position.get(label_key(v), -1) for v in distinct), -1], np.int32)[codes]


def encode_labels(values: Any, unsure_label: Any = None, *, typed: bool = True) -> Labels:
    """Read a column of labels. Without `typed` it is a file's text, where "1" is a number."""
    codes, distinct = factorize(values)
    if len(distinct) > MAX_CLASSES and distinct.dtype.kind == "f":
        check_discrete(distinct[~np.isnan(distinct)])
    if len(distinct) > 10 * MAX_CLASSES:
        raise _too_many(distinct)
    if distinct.dtype.kind in "biu" and unsure_label is None and isinstance(values, np.ndarray):
        if len(distinct) > MAX_CLASSES:
            raise _too_many(distinct)
        order = distinct.argsort()
        return Labels(order.argsort().astype(np.int32).take(codes), distinct[order], {}, False)

    cells = distinct.tolist()
    if distinct.dtype.kind in "US" and {"nan", b"nan"}.intersection(cells):
        warnings.warn(
            "'nan', which NumPy writes for a gap among texts, was read as no answer. If it is a "
            "class, give the labels as a list or with the dtype object.",
            LabelWarning,
            stacklevel=4,
        )
        cells = [None if cell in ("nan", b"nan") else cell for cell in cells]
    groups: dict[str, list[int]] = {}
    for position, cell in enumerate(cells):
        groups.setdefault(label_key(cell), []).append(position)
    has_gaps = groups.pop("", None) is not None or bool(codes.min(initial=0) < 0)
    unsure_keys = _unsure_keys(unsure_label)
    unsure = [p for key in list(groups) if key in unsure_keys for p in groups.pop(key)]
    if len(groups) > MAX_CLASSES:
        raise _too_many(distinct)

    spellings = {UNSURE: sorted({text_of(cells[p]) for p in unsure})} if unsure else {}
    if merged := [group for group in groups.values() if len(group) > 1]:
        counts = np.bincount(codes + 1)[1:]
        for group in merged:
            uses: Counter[str] = Counter()
            for position in group:
                uses[text_of(cells[position])] += counts[position]
            group.sort(key=lambda p: (-uses[text_of(cells[p])], text_of(cells[p])))
            spellings[text_of(cells[group[0]])] = [str(cells[p]) for p in group]
    classes = _classes(groups, cells, distinct.dtype, typed, has_gaps)
    order = classes.argsort()
    table = [-1] * (len(cells) + 1)
    members = list(groups.values())
    for code, group in enumerate([*(members[k] for k in order.tolist()), unsure]):
        for position in group:
            table[position] = code
    if unsure_label is None or len(unsure_keys) > 1:
        _name_lookalikes(classes[order], spellings.get(UNSURE, []))
    return Labels(np.array(table, np.int32).take(codes), classes[order], spellings, has_gaps)


def _classes(
    groups: dict[str, list[int]], cells: list[Any], dtype: Any, typed: bool, has_gaps: bool
) -> Array:
    """One label for each group of spellings, commonest first, all of one type."""
    names = [cells[group[0]] for group in groups.values()]
    # Gaps force a column of integers into floats.
    if dtype.kind in "biu" or (dtype.kind == "f" and not has_gaps):
        return np.array(names, dtype)
    texts = [isinstance(cells[p], str | bytes) for group in groups.values() for p in group]
    if not (typed and all(texts)) and all(map(_INTEGER.fullmatch, groups)):
        return np.array([int(key) for key in groups], np.int64)
    if not any(texts) and (numbers := np.array(names)).dtype.kind in "bifc":
        return numbers
    return np.array([text_of(name) for name in names], object if dtype.kind == "O" else str)


def check_discrete(numbers: Array) -> None:
    if odd := [value for value in numbers.tolist() if not value.is_integer()]:
        raise ValueError(
            f"Unknown label type: continuous. y has values such as {odd[0]}, which are not classes."
        )


def _too_many(distinct: Array) -> ValueError:
    return ValueError(
        f"There are {len(distinct):,} different labels ({listed(distinct[:3])}, ...), and the "
        f"limit is {MAX_CLASSES:,} classes. If ids or free text were taken for the labels, name "
        "the right column with `label=`."
    )


@lru_cache(maxsize=4096)
def _looks_unsure(text: str) -> bool:
    return bool(_LOOKS_UNSURE.fullmatch(re.sub(r"[^\w?]|_", "", text.casefold())))


def _name_lookalikes(classes: Array, found: list[str]) -> None:
    if classes.dtype.kind in "UO" and (names := list(filter(_looks_unsure, classes.tolist()))):
        wanted = [*found, *names]
        warnings.warn(
            f"{listed(names)} looks like unsure but was read as a class. If it means unsure, pass "
            f"`unsure_label={wanted}`.",
            LabelWarning,
            stacklevel=4,
        )
