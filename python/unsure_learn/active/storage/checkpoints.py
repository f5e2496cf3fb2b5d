"""The refit in effect, kept in the journal so that a reopened project asks the same questions."""

import json
import sqlite3
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from unsure_learn import __version__
from unsure_learn.active.evidence import Evidence
from unsure_learn.active.model import Model


class Checkpoint(NamedTuple):
    model: Model
    #: What the next refit reads, if one is under way.
    pending: Evidence | None
    #: The count of answers at which that refit takes effect and the next one starts.
    due: int


def read_checkpoint(db: sqlite3.Connection, as_of: Callable[[int], Evidence]) -> Checkpoint | None:
    """The last checkpoint. `as_of` gives the evidence of an earlier version of the session."""
    # Another release's strategies may keep other arrays, so its checkpoint is fitted anew.
    row = db.execute(
        "SELECT version, alpha, pending, due FROM checkpoint WHERE written_by = ?", (__version__,)
    ).fetchone()
    if row is None:
        return None
    version, alpha, pending, due = row
    arrays = {
        name: np.frombuffer(data, dtype).reshape(json.loads(shape)).copy()
        for name, dtype, shape, data in db.execute("SELECT * FROM arrays")
    }
    state = {name[6:]: array for name, array in arrays.items() if name.startswith("state/")}
    model = Model(as_of(version), arrays["coef"], arrays["intercept"], alpha, state)
    return Checkpoint(model, None if pending is None else as_of(pending), due)


def write_checkpoint(db: sqlite3.Connection, checkpoint: Checkpoint) -> None:
    model, pending, due = checkpoint
    db.execute("DELETE FROM checkpoint")
    db.execute(
        "INSERT INTO checkpoint VALUES (?, ?, ?, ?, ?)",
        (model.data.version, float(model.alpha), pending and pending.version, due, __version__),
    )
    db.execute("DELETE FROM arrays")
    state = {f"state/{name}": np.asarray(array) for name, array in model.state.items()}
    for name, array in {"coef": model.coef, "intercept": model.intercept, **state}.items():
        if array.dtype.hasobject:
            raise ValueError(f"The model's {name} must be an array of numbers.")
        row = name, array.dtype.str, json.dumps(array.shape), array.tobytes()
        db.execute("INSERT INTO arrays VALUES (?, ?, ?, ?)", row)
