"""Answers with several choices. Each tag is a yes-or-no question of its own."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from unsure_learn.responses.columns import Columns, coded
from unsure_learn.responses.labels import MAX_CLASSES, is_unsure, label_key
from unsure_learn.responses.nested import as_list, parsed
from unsure_learn.responses.values import as_names, distinct_cells, listed, text_of

NO, YES = "no", "yes"
SEPARATORS = "|#;\n,"
#: Marks that the name of a class often holds. They never split a label unasked.
_WEAK_SEPARATORS = "+/& "
_NO_TAG = ("none", "none of the above", "none of these", "no tag", "no tags", "nothing")
_HALF = re.compile(r"\d+,[05]0?")


def find_separator(cells: Sequence[Any], refuse: bool = True) -> str | None:
    """The mark that joins labels, if some of the distinct cells are lists of other cells."""
    texts = [text_of(cell) for cell in cells if not isinstance(parsed(cell), list | dict)]
    for mark in SEPARATORS + _WEAK_SEPARATORS:
        joined = [text for text in texts if mark in text and not _HALF.fullmatch(text)]
        lists = [[key for key in map(label_key, text.split(mark, 1000)) if key] for text in joined]
        if not (lists := [keys for keys in lists if len(keys) > 1]):
            continue
        alone = {label_key(text.strip(mark)) for text in texts}
        known = sum(alone.issuperset(keys) or len(set(keys)) == 1 for keys in lists)
        if mark in SEPARATORS:
            if known:
                return mark
            # "Yes, surely" and "Yes, maybe" are classes: their parts keep their places.
            first = alone.union(keys[0] for keys in lists)
            likely = any(first.intersection(keys[1:]) for keys in lists)
            likely |= mark != "," and any(keys[0] in alone for keys in lists)
        else:  # "pop rock" may be a class beside "pop" and "rock"
            twice = sum(len(set(keys)) < len(keys) for keys in lists)
            likely = max(known, twice * (known > 0)) >= max(len(lists) / 2, 1 + (mark == " "))
        if likely and not refuse:
            return mark
        if likely:
            raise ValueError(
                f"Labels such as {listed(joined, 2)} may be lists of tags. If they are, pass "
                f"`tag_separator={mark!r}`. If each is one class, pass `tag_separator=''`."
            )
    return None


def choices(cell: Any, separator: str | None) -> list[Any]:
    """The labels in one answer."""
    whole = separator == "" and isinstance(cell, str)
    parts = [cell] if whole else as_list(cell, separator)
    if any(isinstance(part, dict | list | tuple | np.ndarray) for part in parts):
        raise ValueError(
            f"The answer {listed([cell])} is not a class. Spans, boxes and other records cannot "
            "be read; name a column of classes with `label=`."
        )
    return [part for part in parts if text_of(part)]


def split_tags(
    columns: Columns,
    unsure_label: Any = None,
    tag: Any = None,
    separator: str | None = None,
    no_tag: Any = None,
) -> dict[str | None, Columns]:
    """The answers about each tag (or those in `tag`); or all, under None, if each is one class."""
    codes, cells = distinct_cells(columns.label)
    if cells.dtype.kind in "biuf" and tag is None:
        return {None: columns}
    if separator is None and len(cells) <= 100 * MAX_CLASSES:
        separator = find_separator(cells.tolist())
    lists = [choices(cell, separator) for cell in cells.tolist()]
    if tag is None and max(map(len, lists), default=0) < 2:
        single = [parts[0] if parts else None for parts in lists]
        same = all(new is old for new, old in zip(single, cells.tolist(), strict=True))
        return {None: columns if same else columns._replace(label=coded(codes, single))}

    nothing = set(map(label_key, _NO_TAG if no_tag is None else as_names(no_tag)))
    holders: dict[str, list[int]] = {}
    spellings: dict[str, str] = {}
    otherwise = np.array([NO if parts or "" in nothing else None for parts in lists], object)
    for position, parts in enumerate(lists):
        for part in parts:
            if is_unsure(part, unsure_label):
                otherwise[position] = part
            elif (key := label_key(part)) not in nothing:
                holders.setdefault(key, []).append(position)
                spellings[key] = max(spellings.get(key, ""), text_of(part))
    if not 0 < len(holders) <= MAX_CLASSES:
        raise ValueError(
            f"There are {len(holders):,} tags, and there may be from 1 to {MAX_CLASSES:,}. If "
            "free text was taken for the labels, name the right column with `label=`."
        )
    if "" in nothing:
        codes, otherwise = np.where(codes < 0, len(cells), codes), np.append(otherwise, NO)
    wanted = sorted(holders) if tag is None else list(map(label_key, as_names(tag)))
    questions: dict[str | None, Columns] = {}
    for key in wanted:
        if key not in holders:
            raise ValueError(
                f"There is no tag {key!r} among {listed(sorted(spellings.values()), 12)}."
            )
        labels = otherwise.copy()
        labels[holders[key]] = YES
        questions[spellings[key]] = columns._replace(label=coded(codes, labels))
    return questions


def several_tags(tags: Sequence[Any]) -> ValueError:
    return ValueError(
        f"Answers have several choices, so each of {listed(tags, 12)} is a yes-or-no question. "
        f"Choose one with `tag={tags[0]!r}`, or pass `tag_separator=''` if each text is one class."
    )
