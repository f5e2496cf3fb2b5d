"""Checks that answers are joined to the right items, in the features and in other files."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.responses.ids import find_ids
from unsure_learn.responses.layout import ITSELF, column_key, names_an_id
from unsure_learn.responses.values import fold, listed, text_of, texts_of

_SAMPLE = 300


class Pool(NamedTuple):
    """The items that answers are joined to."""

    ids: Array
    #: The name of the column that held the ids, if that is known.
    id_column: str | None = None
    #: Their other columns, with a row for each id.
    table: pd.DataFrame | None = None


def choose_id_field(content: pd.DataFrame, pool: Pool) -> str | None:
    """The field of an export that holds the pool's ids; None if the tool's own numbers do.

    `content` has the fields of each task, indexed by the tool's id.
    """
    own = find_ids(content.index.to_numpy(), pool.ids)
    others = set(map(column_key, () if pool.table is None else pool.table.columns))
    for name in sorted(content, key=lambda name: column_key(name) != column_key(pool.id_column)):
        alike = bool(pool.id_column) and column_key(name) == column_key(pool.id_column)
        if not alike and column_key(name) in others:
            continue
        cells = content[name].to_numpy(object)
        if not all(isinstance(cell, str | int | float) for cell in cells[:_SAMPLE]):
            continue
        if not alike and (find_ids(cells[:_SAMPLE], pool.ids) < 0).mean() > 0.5:
            continue
        rows = find_ids(cells, pool.ids)
        matched = rows[rows >= 0]
        if (rows == own).all() or not (alike or len(set(matched)) > 0.9 * len(rows)):
            continue
        if (alike and len(matched)) or (own >= 0).sum() < len(matched):
            return name
        if alike or names_an_id(name) or len(rows) >= 20:
            raise _two_ids(name, "features")
    return None


def id_field_among(content: pd.DataFrame, ids: Array) -> str | None:
    """As `choose_id_field`, given only the ids of some items, such as those with a gold label."""
    own = content.index.to_numpy()
    for name in filter(names_an_id, content):
        cells = texts_of(content[name].to_numpy(object))
        distinct = pd.unique(cells)
        if len(distinct) > 0.9 * len(cells) and (cells != texts_of(own)).any():
            by_field, by_task = ((find_ids(ids, among) >= 0).sum() for among in (distinct, own))
            if by_field > by_task:
                return name
            if by_field == by_task > 0:
                raise _two_ids(name, "other files")
    return None


def _two_ids(field: str, others: str) -> ValueError:
    return ValueError(
        f"The tasks have a field {field!r} that looks like an id, and is not their number in the "
        f"tool. Say which one the {others} go by, with `item={field!r}` or `item='task'`."
    )


def check_same_items(content: pd.DataFrame, pool: Pool, other: str, trusted: bool = False) -> None:
    """Refuses a join by id if the texts or addresses on its two sides tell another story.

    `other` names the pool in the message. If the ids are `trusted`, the two sides may have
    wholly different texts, as translations are.
    """
    if pool.table is None or not len(content):
        return
    rows = find_ids(content.index.to_numpy(), pool.ids)
    picked = np.flatnonzero(rows >= 0)
    picked = picked[:: 1 + len(picked) // _SAMPLE]
    theirs = {name: cells for name, cells in pool.table.items() if _identifies(cells)}
    for name, cells in content.items():
        if not _identifies(cells):
            continue
        mine = texts_of(cells.to_numpy(object)[picked])
        for their_name, column in theirs.items():
            joined = texts_of(column.iloc[rows[picked]].to_numpy(object))
            both = (mine != "") & (joined != "")
            differ = both & (mine != joined)
            if not differ.any():
                continue
            same_name = column_key(name) == column_key(their_name)
            elsewhere = np.zeros(len(mine), bool)
            if same_name or not (both & ~differ).any() or differ.mean() > 0.5:
                present = set(column[column.isin(mine[differ].tolist())].tolist())
                elsewhere = differ & np.array([text in present for text in mine])
            strange = differ & ~np.array(list(map(_resemble, mine, joined)))
            if same_name:
                wrong = elsewhere | (strange & (not trusted and column_key(name) in ITSELF))
            else:  # a field such as "previous sentence" holds other items' texts by right
                wrong = elsewhere & (column_key(name) not in map(column_key, theirs))
                wrong &= len(theirs) == 1 and not trusted
            if wrong.sum() > both.sum() / 4:
                k = int(wrong.argmax())
                raise ValueError(
                    f"Item {listed([content.index[picked[k]]])} has the {name!r} "
                    f"{listed([mine[k]])} here, but {listed([joined[k]])} in {other}, so the ids "
                    "are not those of the same items. Join them by a column that both have, as in "
                    f"`item={name!r}`."
                    + ("" if elsewhere.any() else " If the ids are right, name their column.")
                )


def _identifies(cells: pd.Series) -> bool:
    """Whether a column holds texts of which most differ."""
    if cells.dtype.kind != "O":
        return False
    top = [cell for cell in cells.head(_SAMPLE).tolist() if isinstance(cell, str) and cell]
    words = {cell for cell in top if re.search(r"[^\W\d]", cell[:200])}
    return len(words) > max(len(top) / 2, 1)


def _resemble(one: Any, other: Any) -> bool:
    """Whether two texts or addresses could be one, before and after it was tidied or cut."""
    one, other = (fold(text_of(text)[:1000]) for text in (one, other))
    if "/" in one + other and " " not in one + other:
        one, other = (re.split(r"[?#]", text.rpartition("/")[2])[0] for text in (one, other))
        return one.endswith(other) or other.endswith(one)
    first, second = (set(re.findall(r"\w+", text)) for text in (one, other))
    numbers = [set(filter(str.isdigit, words)) for words in (first, second)]
    if all(numbers) and not (numbers[0] <= numbers[1] or numbers[1] <= numbers[0]):
        return False
    return len(first & second) >= 0.6 * min(len(first), len(second))
