"""Refuses tables whose plain reading would lose or mistake answers without a sign."""

from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.responses.labels import is_unsure, label_key
from unsure_learn.responses.layout import ITSELF, NOBODY, USUAL, column_key
from unsure_learn.responses.values import factorize, filled, listed, mapped

_SAMPLE = 10_000


def _repeats(cells: Any) -> float:
    """The share of the first rows that are like an earlier one."""
    return float(cells.head(_SAMPLE).astype(str).duplicated().mean())


def check_not_wide(frame: pd.DataFrame, item: Any, label: Any, suspects: Any) -> None:
    """Refuses to pass over a second opinion, as in `label, label 2` or `rater, reviewer`."""
    top = frame.head(_SAMPLE // 10)
    ours = set(mapped(top[label], label_key)) - {""}
    for name, column in top.items() if _repeats(top[item]) < 0.25 else ():
        if name in suspects and name not in (item, label) and column_key(name) not in NOBODY:
            theirs = set(mapped(column, label_key)) - {""}
            if len(ours & theirs) > len(theirs) / 2:
                raise ValueError(
                    f"The columns {name!r} and {label!r} hold the same labels. If each column is "
                    "one annotator's, pass `format='wide'`. To read only "
                    f"{label!r}, pass `format='long'`."
                )


def check_ids_are_items(frame: pd.DataFrame, item: Any, annotator: Any) -> None:
    """Refuses an `id` that numbers the answers, beside a column that tells the items."""
    others = [] if _repeats(frame[item]) else frame.columns.drop_duplicates(keep=False).drop(item)
    for name in (name for name in others if column_key(name) in (*ITSELF, *USUAL["item"])):
        if _recurs_apart(_first_items(frame, name), name, annotator):
            raise ValueError(
                f"Each row has its own {item!r}, but several people answered for one {name!r}. "
                f"Say which is the item, with `item={name!r}` or `item={item!r}`."
            )


def check_nobody_is_named(frame: pd.DataFrame, item: Any, label: Any) -> None:
    """Refuses a column of names that recur from item to item, but hardly within one."""
    for name in frame.columns.drop_duplicates(keep=False):
        if name in (item, label) or column_key(name) in NOBODY:
            continue
        top = _first_items(frame[[item, name]], item)
        top = top[filled(top[name])]
        if (
            _recurs_apart(top, item, name)
            and _repeats(top[name]) > 0.25
            and (
                column_key(name).endswith(("id", "by"))
                or top[name].astype(str).str.match(r"\D").all()
            )
        ):
            raise ValueError(
                f"No column is called 'annotator', but {name!r} looks like one. Pass "
                f"`annotator={name!r}`, or `annotator=''` if the annotators are unknown."
            )


def _first_items(frame: pd.DataFrame, item: Any) -> pd.DataFrame:
    """All the rows of the first few items, wherever in the table they are."""
    codes = factorize(frame[item])[0]
    return frame[np.isin(codes, codes[: _SAMPLE // 20], kind="table")]


def _recurs_apart(frame: pd.DataFrame, item: Any, annotator: Any) -> bool:
    """Whether items recur, but hardly with the same annotator."""
    return _repeats(frame[item]) > 0.25 and _repeats(frame[[item, annotator]]) < 0.1


def check_answers_alike(names: Any, used: list[Any], values: Any, items: pd.Series) -> None:
    """Columns of ids, times or remarks give themselves away: the others do not use their values.

    `used` has, for each column, the positions in `values` of what it holds.
    """
    telling = np.array([*("" if is_unsure(v) else label_key(v) for v in values), ""], object)
    groups: list[tuple[set[str], list[Any]]] = []
    for name, positions in zip(names, used, strict=True):
        keys = set(telling[positions]) - {""}
        alike = [group for group in groups if group[0] & keys]
        groups = [group for group in groups if not group[0] & keys]
        members = [member for group in alike for member in group[1]]
        groups += [(keys.union(*(group[0] for group in alike)), [*members, name])] if keys else []
    groups.sort(key=lambda group: (-len(group[1]), len(group[0])))
    # Two or three people may simply disagree throughout, each with a class of their own.
    lone = all(len(keys) == len(members) == 1 for keys, members in groups)
    if len(groups) > 1 and (not lone or _repeats(items) > 0.25):
        (_, main), (keys, members) = groups[:2]
        raise ValueError(
            "With no annotator or label column, each column is read as one annotator's "
            f"answers, but {listed(members)} ({listed(sorted(keys), 3)}) and {listed(main)} "
            "have no value in common. Remove what is no answer or, if each row is one answer, "
            "name the columns with `annotator=` and `label=`. "
            "If all are annotators', pass `format='wide'`."
        )
