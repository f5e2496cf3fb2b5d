"""Refuses a reading of a table that the table's own content speaks against.

Each message gives the argument for every reading that is still possible.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.responses.columns import Columns
from unsure_learn.responses.labels import MAX_CLASSES, is_unsure, label_key
from unsure_learn.responses.layout import (
    ITSELF,
    NOBODY,
    QUESTIONS,
    column_key,
    is_bookkeeping,
    names_an_id,
    role_of,
)
from unsure_learn.responses.values import distinct_cells, listed, mapped

_ITEMS, _ROWS = 500, 20_000


def sample(frame: pd.DataFrame, item: Any) -> pd.DataFrame:
    """The rows of the first few items, wherever in the table they are, with cells as label keys."""
    frame = frame.loc[:, ~frame.columns.duplicated(keep=False)]
    if len(frame) > _ITEMS:
        codes = distinct_cells(frame[item])[0]
        frame = frame.iloc[np.flatnonzero(np.isin(codes, codes[:_ITEMS], kind="table"))[:_ROWS]]
    return pd.DataFrame(
        {name: mapped(cells, label_key) for name, cells in frame.items()}, dtype=object
    )


def repeats(top: pd.DataFrame, *names: Any) -> float:
    """The share of the rows that are like an earlier one in these columns. None is no column."""
    return (
        float(top.duplicated([name for name in names if name is not None]).mean())
        if len(top)
        else 0
    )


def varies(top: pd.DataFrame, name: Any, within: Any) -> float:
    """The share of the values of one column that go with several values of another."""
    kinds = top[top[name] != ""].groupby(within)[name].nunique()
    return float((kinds > 1).mean()) if len(kinds) else 0


def agreement(group: Array, label: Array) -> tuple[float, int]:
    """The share of the pairs within a group that have one label, and the number of pairs."""
    pairs, alike = (
        int((sizes * (sizes - 1)).sum()) // 2
        for keys in (group, group.astype(np.int64) * (label.max(initial=0) + 1) + label)
        for sizes in [np.unique(keys, return_counts=True)[1]]
    )
    return alike / max(pairs, 1), pairs


def check_not_wide(top: pd.DataFrame, item: Any, label: Any, suspects: Any) -> None:
    """Refuses to pass over a second opinion, as in `label, label 2` or `rater, reviewer`."""
    ours = set(top[label]) - {""}
    for name in suspects if repeats(top, item) < 0.25 else ():
        if name in top and name not in (item, label) and column_key(name) not in NOBODY:
            theirs = set(top[name]) - {""}
            if len(ours & theirs) > len(theirs) / 2:
                raise ValueError(
                    f"The columns {name!r} and {label!r} hold the same labels. If each column is "
                    f"one annotator's, pass `format='wide'`. To read only {label!r}, pass "
                    "`format='long'`. If the columns count votes, pass `format='counts'`."
                )
    counting = [n for n in top if label_key(n) in ours and top[n].str.fullmatch(r"\d*").all()]
    if len(counting) > 1 and not repeats(top, item):
        raise ValueError(
            f"The columns {listed(counting)} seem to count the votes behind {label!r}. To read the "
            f"votes, pass `format='counts'`. To read only {label!r}, pass `format='long'`."
        )


def likely_items(frame: pd.DataFrame, annotator: Any, taken: Any) -> Any:
    """A column, if there is one, whose values each annotator answers once."""
    top = frame.head(_ROWS).loc[:, ~frame.columns.duplicated(keep=False)]
    top = sample(top, annotator) if annotator in top else top.iloc[:, :0]
    fits = [
        n
        for n in top
        if n not in taken and not is_bookkeeping(n) and repeats(top, n, annotator) < 0.1
    ]
    return max(fits, key=lambda name: (repeats(top, name) > 0, names_an_id(name)), default=None)


def likely_labels(top: pd.DataFrame, item: Any, names: list[Any]) -> Any:
    """Those of some columns, if any, whose few values differ among the answers to an item."""
    few = [n for n in names if n in top and top[n].nunique() <= 20 and not is_bookkeeping(n)]
    found = [name for name in few if varies(top, name, item)]
    return found[0] if len(found) == 1 else found or None


def check_one_label(top: pd.DataFrame, item: Any, annotator: Any, label: Any) -> None:
    """Refuses a label column chosen by its name, if another column has as good a claim.

    What differs among the people who saw one item is an answer, and what never does may have
    come with the item.
    """
    several = repeats(top, item) > 0.25
    ours = varies(top, label, item)
    for name in top.columns.drop([n for n in (item, annotator, label) if n is not None]):
        given = top[name][top[name] != ""]
        if (
            column_key(name) in NOBODY
            or is_bookkeeping(name)
            or names_an_id(name)
            or not 1 < given.nunique() <= max(2, len(given) / 2)
            or (annotator is not None and not varies(top, name, annotator))
        ):
            continue
        usual = role_of(name) == "label"
        if several:
            rival = varies(top, name, item) > 0 and (usual or (not ours and given.nunique() <= 20))
        else:
            rival = usual and (column_key(label), column_key(name)) != ("label", "category")
        if rival:
            raise ValueError(
                f"The columns {label!r} and {name!r} could each hold the answers. Say which with "
                f"`label={label!r}` or `label={name!r}`, or name both as two questions."
            )


def question_column(top: pd.DataFrame, item: Any, annotator: Any) -> Any:
    """The column that says which question a row answers, if it has a usual name."""
    for name in top.columns.drop(item):
        if column_key(name) in QUESTIONS and _tells_apart(top, item, annotator, name):
            return name if varies(top, item, name) else None
    return None


def _tells_apart(top: pd.DataFrame, item: Any, annotator: Any, name: Any) -> bool:
    before = repeats(top, item, annotator)
    if annotator is None:  # unnamed answers do not replace each other
        return varies(top, name, item) > 0.25 and repeats(top, name) > 0.25
    return before > 0.25 and repeats(top, item, annotator, name) < before / 5


def check_items_are_not_groups(top: pd.DataFrame, item: Any, annotator: Any, taken: Any) -> None:
    """Refuses an item column whose "repeated" answers another column tells apart."""
    others = [n for n in top if n not in (item, annotator, *taken) and not is_bookkeeping(n)]
    for name in sorted(others, key=lambda name: (not names_an_id(name), repeats(top, name) == 0)):
        names_items = names_an_id(name) or column_key(name) in ITSELF
        lone = annotator is None and column_key(name) in ITSELF and varies(top, name, item) > 0.25
        if not lone and not _tells_apart(top, item, annotator, name):
            continue
        if varies(top, item, name) < 0.1:  # each of its values belongs to one item
            # A value for each row may number the answers, of which some were given again.
            if not (names_items or annotator) or not (
                lone or repeats(top, name) > 0.25 or repeats(top, item, annotator) > 0.6
            ):
                continue
            remedy = f"If that is the item, pass `item={name!r}`."
        elif annotator is not None and (names_items or top[name].nunique() <= 50):
            remedy = (
                f"If the two make one item, pass `item={f'{item}+{name}'!r}`. If {name!r} says "
                f"which question was asked, pass `question_column={name!r}`."
            )
        else:
            continue
        raise ValueError(
            f"Many answers have the same {item!r}{' and annotator' * bool(annotator)}, but another "
            f"{name!r}. {remedy} If {item!r} alone is the item, pass `item={item!r}`."
        )


def check_ids_are_items(frame: pd.DataFrame, item: Any, annotator: Any) -> None:
    """Refuses an `id` that numbers the answers, beside a column that tells the items."""
    for name in frame.columns.drop_duplicates(keep=False).drop([item, annotator]):
        if (names_an_id(name) or column_key(name) in ITSELF) and _recurs_apart(
            sample(frame[[name, annotator]], name), name, annotator
        ):
            raise ValueError(
                f"Each row has its own {item!r}, but several people answered for one {name!r}. "
                f"Say which is the item, with `item={name!r}` or `item={item!r}`."
            )


def check_nobody_is_named(top: pd.DataFrame, item: Any, taken: Any) -> None:
    """Refuses a column of names that recur from item to item, but hardly within one."""
    for name in top:
        if name == item or name in taken or column_key(name) in NOBODY:
            continue
        given = top[top[name] != ""]
        if (
            _recurs_apart(given, item, name)
            and repeats(given, name) > 0.25
            and (column_key(name).endswith(("id", "by")) or given[name].str.match(r"\D").all())
        ):
            raise ValueError(
                f"No column is called 'annotator', but {name!r} looks like one. Pass "
                f"`annotator={name!r}`, or `annotator=''` if the annotators are unknown."
            )


def _recurs_apart(top: pd.DataFrame, item: Any, annotator: Any) -> bool:
    """Whether items recur, but hardly with the same annotator."""
    return repeats(top, item) > 0.25 and repeats(top, item, annotator) < 0.1


def odd_columns(frame: pd.DataFrame, names: Collection[Any]) -> list[Any]:
    """Columns of ids, times or remarks give themselves away: others do not use their values."""
    used = {}
    for name in names:
        cells = distinct_cells(frame[name].head(_ROWS))[1][: 10 * MAX_CLASSES].tolist()
        if keys := {label_key(cell) for cell in cells if not is_unsure(cell)} - {""}:
            used[name] = keys
    users = pd.Series([key for keys in used.values() for key in keys]).value_counts()
    groups: list[tuple[set[str], list[Any]]] = []
    for name, keys in used.items():
        many = len(keys) > 10 or len(keys) == len(frame) > 4
        if many and (users[list(keys)] == 1).mean() > 0.5:
            groups.append((set(), [name]))
            continue
        alike = [group for group in groups if group[0] & keys]
        groups = [group for group in groups if not group[0] & keys]
        members = [member for group in alike for member in group[1]]
        groups.append((keys.union(*(group[0] for group in alike)), [*members, name]))
    if all(len(keys) == 1 for keys in used.values()):  # as with rules that each give one class
        return []
    groups.sort(key=lambda group: (-len(group[1]), len(group[0]) or np.inf))
    return [name for _, members in groups[1:] for name in members]


def not_alike(odd: list[Any], names: list[Any]) -> ValueError:
    main = [name for name in names if name not in odd]
    return ValueError(
        "With no annotator or label column, each column is read as one annotator's answers, but "
        f"{listed(odd)} and {listed(main)} have few values or no value in common. "
        + (f"If only the latter are annotators, pass `annotator={main}`. " * (1 < len(main) <= 30))
        + "If each row is one answer, name its columns with `label=` and any `annotator=`. If "
        "all are annotators, pass `format='wide'`."
    )


def check_orientation(cells: Columns, row: Array, named: bool) -> None:
    """Refuses annotators taken for items: answers to one item agree more than one person's do.

    `named` says whether the column of items has a usual name.
    """
    (column, people), label = distinct_cells(cells.annotator), distinct_cells(cells.label)[0]
    wider = len(people) / max(len(np.unique(row)), 1)
    if len(people) < 3 or (named and wider <= 1):
        return
    (across, pairs), (down, others) = agreement(row, label), agreement(column, label)
    margin = 0 if wider > 2 and not named else 0.25
    if min(pairs, others) >= 10 and down > across + margin:
        raise ValueError(
            f"{listed(people, 3)} would be the annotators, but look like items. If they are items, "
            "pass `format='transposed'`. If they are annotators, pass `format='wide'`."
        )
