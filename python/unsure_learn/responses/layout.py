"""The usual names of columns, and the search for one of them."""

import re
from functools import lru_cache
from typing import Any

import pandas as pd

from unsure_learn.responses.values import listed, mapped, text_of


def _with_ids(*names: str) -> tuple[str, ...]:
    return tuple(name + suffix for name in names for suffix in ("", "id", "name"))


#: The usual names of each column, as `column_key` writes them. The first that is there wins.
USUAL = {
    "item": (
        *_with_ids("item", "task", "example", "instance", "sample"),
        *("imageid", "docid", "documentid", "textid", "questionid", "unitid", "objectid", "id"),
        *_with_ids("image", "file", "document", "question", "object", "subject"),
    ),
    "annotator": _with_ids(
        *("annotator", "worker", "rater", "labeller", "labeler", "coder", "performer", "judge"),
        *("reviewer", "reader", "contributor", "participant", "user", "person"),
    ),
    "label": (
        *("label", "answer", "response", "annotation", "rating", "judgment", "judgement"),
        *("vote", "choice", "class", "category", "labels"),
    ),
    "confidence": ("confidence", "certainty", "probability"),
}
_ROLES = {key: role for role, usual in USUAL.items() for key in usual}
REMARKS = (
    *("comment", "comments", "note", "notes", "remark", "remarks"),
    *("feedback", "reason", "rationale", "explanation"),
)
TEXTS = ("text", "content", "sentence", "title", "body", "review", "message", "tweet")
#: Columns that hold the item itself.
ITSELF = (*TEXTS, "url", "image")
CONTENT = (*ITSELF, *REMARKS)
GOLD = ("gold", "truth", "groundtruth", "goldlabel", "truelabel")
#: Columns that are nobody's answers.
NOBODY = (
    *("", *CONTENT, *GOLD, "majority", "majorityvote", "majoritylabel", "consensus", "final"),
    *("finallabel", "confidence", "total", "totalvotes", "count"),
)
#: Columns that say which question a row answers.
QUESTIONS = ("question", "questionname", "aspect", "attribute", "criterion", "dimension")
_BOOKKEEPING = re.compile(
    r"(?<!sen)time|^date|date$|duration|seconds|minutes|elapsed|edat$|confidence|trust$|status"
    r"|^(assignment|round|attempt|version|revision|step|phase|trial|session|batch|order|position)"
)
_ID = re.compile(r".*(?:[-_ .:][iI][dD]|[a-z]I[dD])|(?i:g?uid|uuid)")


@lru_cache(maxsize=1 << 16, typed=True)
def column_key(name: Any) -> str:
    """Equal for `Worker ID`, `worker_id` and `WorkerId`."""
    return "".join(text_of(name).casefold().replace("_", "").replace("-", "").split())


def find_column(columns: Any, role: str, name: Any = None, taken: Any = ()) -> Any:
    """The column called `name`, or else the one with a usual name for `role`, or else None."""
    free = [column for column in columns if column not in taken]
    if name is not None and free.count(name) == 1:
        return name
    keys = [column_key(column) for column in free]
    for key in USUAL[role] if name is None else [column_key(name)]:
        if keys.count(key) > 1:
            raise ValueError(f"Two columns are called {free[keys.index(key)]!r}. Rename one.")
        if key in keys:
            return free[keys.index(key)]
    if name is not None:
        raise ValueError(f"There is no {role} column {name!r} among {listed(columns, 12)}.")
    return None


def role_of(name: Any, loosely: bool = False) -> str | None:
    """What a column of this name usually holds; `loosely`, also in lists, as `rater_ids` does."""
    key = column_key(name)
    keys = [key]
    if (
        loosely
        and key.endswith("s")
        and not re.match(r"(?i)(n|num|number|total)[-_ .]", text_of(name))
    ):
        keys += [key[:-1], column_key(re.split(r"[-_ .]", text_of(name))[-1])[:-1]]
    return next(filter(None, map(_ROLES.get, keys)), None)


def is_bookkeeping(name: Any) -> bool:
    """Whether a column says when or how an answer was given."""
    return bool(_BOOKKEEPING.search(column_key(name)))


def names_an_id(name: Any) -> bool:
    """Whether a column is called as the ids of items might be, such as `pair_id`."""
    if role_of(name) is not None:
        return role_of(name) == "item"
    return bool(_ID.fullmatch(text_of(name))) and not is_bookkeeping(name)


def with_joined(frame: pd.DataFrame, name: Any) -> pd.DataFrame:
    """With a column called "a+b", if `name` is that and the table has the columns a and b."""
    keys = column_key(name).split("+")
    if len(keys) < 2:
        return frame
    known = {column_key(column): column for column in frame.columns.drop_duplicates(keep=False)}
    if column_key(name) in known or not known.keys() >= set(keys):
        return frame
    cells = [mapped(frame[known[key]], text_of) for key in keys]
    return frame.assign(**{name: list(map("+".join, zip(*cells, strict=True)))})


def no_column(role: str, columns: Any, likely: Any = None) -> ValueError:
    value = "" if likely is None else repr(likely)
    return ValueError(
        f"There is no {role} column among {listed(columns, 12)}. Call it {role!r}, or name it "
        f"with `{role}={value}`."
    )
