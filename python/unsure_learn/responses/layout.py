"""The usual names of columns, and the search for one of them."""

from typing import Any

from unsure_learn.responses.values import listed, text_of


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
    "",
    *CONTENT,
    *GOLD,
    "majority",
    "majorityvote",
    "consensus",
    "final",
    "finallabel",
    "confidence",
)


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


def no_column(role: str, columns: Any) -> ValueError:
    return ValueError(
        f"There is no {role} column among {listed(columns, 12)}. "
        f"Call it {role!r}, or name it with `{role}=`."
    )
