"""Gold: items whose right label is known."""

from typing import Any, NamedTuple

import numpy as np

from unsure_learn.io.output import PathLike
from unsure_learn.io.tables import about, read_table
from unsure_learn.responses.ids import encode_ids, find_ids
from unsure_learn.responses.labels import class_codes, encode_labels
from unsure_learn.responses.layout import GOLD, USUAL, column_key, find_column, no_column
from unsure_learn.responses.values import listed, text_of


class Gold(NamedTuple):
    #: By row of X.
    labels: dict[int, Any]
    explanations: dict[int, str]
    #: The ids in the file that are not among the items.
    unmatched: list[Any]


def read_gold(
    path: PathLike,
    items: Any,
    classes: Any = None,
    *,
    item: str | None = None,
    encoding: str = "utf-8",
    strict: bool = True,
) -> Gold:
    """Read a table with the columns item, label and, if wanted, explanation.

    Labels are spelt as in `classes`, if those are given. A row with no label is not gold. The
    ids are in the column `item` if there is one. An id that is not among `items` is an error,
    unless `strict` is false.
    """
    frame = read_table(path, names=[item] if item else [], encoding=encoding)
    with about(path):
        keys = {column_key(name): name for name in frame.columns}
        id_column = find_column(frame.columns, "item", keys.get(column_key(item or "item")))
        if id_column is None:
            raise no_column("item", frame.columns)
        why = next((keys[k] for k in ("explanation", "hint", "reason", "why") if k in keys), None)
        others = [name for name in frame.columns if name not in (id_column, why, "")]
        label = next((keys[key] for key in (*GOLD, *USUAL["label"]) if key in keys), None)
        if label is None and len(others) != 1:
            raise ValueError(
                f"There is no label column among {listed(frame.columns)}. Call it 'label'."
            )
        labels = frame[find_column(frame.columns, "label", label or others[0])]
        notes = None if why is None else frame[why]
        return match_gold(frame[id_column], labels, items, classes, notes, strict=strict)


def match_gold(
    ids: Any, labels: Any, items: Any, classes: Any, notes: Any = None, *, strict: bool = True
) -> Gold:
    """Gold from columns of ids, labels and explanations."""
    code, found, spellings, _ = encode_labels(labels, typed=False)
    given = np.flatnonzero(code >= 0)
    position, distinct = encode_ids(ids, typed=False)
    if not len(given):
        raise ValueError("There are no gold labels: every label is empty.")
    if (position[given] < 0).any():
        raise ValueError(f"Gold label {given[position[given].argmin()] + 1:,} has no item id.")
    if (unsure := code == len(found)).any():
        raise ValueError(
            f"Gold must be a class, but is {listed(spellings['unsure'])} for "
            f"{listed(distinct[position[unsure]])}."
        )
    if classes is not None:
        codes = class_codes(found, classes)
        if (codes < 0).any():
            raise ValueError(
                f"The gold label {listed(found[codes < 0])} is none of the classes, "
                f"{listed(classes, 12)}."
            )
        found = np.array(list(classes), object)[codes]
    rows = find_ids(distinct, items)[position]
    unmatched = distinct[np.unique(position[given[rows[given] < 0]])].tolist()
    if unmatched and (strict or (rows[given] < 0).all()):
        raise ValueError(f"Gold items are not among the items: {listed(unmatched)}.")

    gold = Gold({}, {}, unmatched)
    names = [name.item() if isinstance(name, np.generic) else name for name in found]
    notes = None if notes is None else list(notes)
    for k in given[rows[given] >= 0]:
        row, label = int(rows[k]), names[code[k]]
        if gold.labels.setdefault(row, label) != label:
            raise ValueError(
                f"Item {listed([distinct[position[k]]])} has two gold labels, "
                f"{listed([gold.labels[row], label])}."
            )
        if notes is not None and (note := text_of(notes[k])):
            gold.explanations[row] = note
    return gold
