"""What a journal says of its settings, answers and gold. None of this needs the features."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unsure_learn.active.evidence import KINDS, annotator_ids
from unsure_learn.active.inputs import Classes
from unsure_learn.active.queries import Annotator
from unsure_learn.active.storage.store import Store


class SessionSettings(NamedTuple):
    """The arguments that a session was made with. Format 1 lacks those that have a default."""

    classes: list[Any]
    columns: list[str] | None
    strategy: dict[str, Any]
    seed: int
    refit_every: int | None
    expire_after: float | None
    overlap: int = 1
    audit: bool | None = None


def settings_of(db: sqlite3.Connection) -> SessionSettings:
    return SessionSettings(**json.loads(db.execute("SELECT settings FROM project").fetchone()[0]))


def annotators_of(db: sqlite3.Connection) -> list[Annotator]:
    return [json.loads(name) for (name,) in db.execute("SELECT id FROM annotators")]


def history_of(db: sqlite3.Connection, *, times: bool, aside: bool) -> pd.DataFrame:
    cells = db.execute(
        "SELECT item, annotator, kind, code, aside, machine, seconds, time, confidence "
        "FROM answers JOIN annotators USING (annotator) "
        "WHERE undone IS NULL AND aside <= ? ORDER BY version",
        (aside,),
    ).fetchall()
    table = np.array(cells, np.float64).reshape(-1, 9).T
    item, annotator, kind, code, is_aside, machine = table[:6].astype(np.int64)
    frame = pd.DataFrame(
        {
            "item": item,
            "annotator": annotator_ids(annotators_of(db))[annotator],
            "kind": np.array(KINDS)[kind],
            "label": Classes(settings_of(db).classes).labels_of(code),
        }
    )
    if times:
        frame["seconds"] = table[6]
        frame["time"] = pd.to_datetime(table[7], unit="s", utc=True).round("ms")
    return (
        frame.assign(aside=is_aside > 0, machine=machine > 0, confidence=table[8])
        if aside
        else frame
    )


def gold_of(db: sqlite3.Connection) -> dict[int, tuple[Any, str | None]]:
    labels = settings_of(db).classes
    rows = db.execute("SELECT item, code, text FROM gold LEFT JOIN explanations USING (item)")
    return {item: (labels[code], text) for item, code, text in rows}


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[sqlite3.Connection]:
    with closing(Store(Path(path))) as store, store.transaction(write=False):
        yield store.db


def read_history(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Every answer of the project in the folder `path`, even if its features are damaged.

    The frame is that of `Session.history(times=True, aside=True)`.

    >>> from unsure_learn import Session
    >>> with Session([[0.0]], ["cat", "dog"], path="pets") as session:
    ...     _ = session.tell(session.ask("ann"), "dog")
    >>> read_history("pets")["label"].tolist()
    ['dog']
    """
    with _opened(path) as db:
        return history_of(db, times=True, aside=True)


def read_gold_labels(path: str | os.PathLike[str]) -> dict[int, tuple[Any, str | None]]:
    """`Session.gold()` of the project in the folder `path`, even if its features are damaged.

    >>> from unsure_learn import Session
    >>> Session([[0.0]], ["cat", "dog"], {0: "cat"}, path="known").close()
    >>> read_gold_labels("known")
    {0: ('cat', None)}
    """
    with _opened(path) as db:
        return gold_of(db)
