"""A project's answers, labels and model, under the items' own ids."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from unsure_learn.active import Session
from unsure_learn.io.output import PathLike, atomic_write, write_csv
from unsure_learn.models import Model
from unsure_learn.project.catalogue import Catalogue


def _with_ids(frame: pd.DataFrame, session: Session, catalogue: Catalogue) -> pd.DataFrame:
    ids = np.array(catalogue.ids(session.evidence().n_items), dtype=object)
    return frame.assign(item=ids[frame["item"]])


def answers_table(session: Session, catalogue: Catalogue) -> pd.DataFrame:
    frame = session.history(times=True).round({"seconds": 3})
    frame["time"] = np.datetime_as_string(frame["time"].to_numpy("datetime64[ms]"), "s", "UTC")
    columns = ["item", "annotator", "label", "kind", "seconds", "time"]
    return _with_ids(frame[columns], session, catalogue)


def labels_table(session: Session, catalogue: Catalogue) -> pd.DataFrame:
    frame = session.labels().round({"confidence": 4})
    frame["answers"] = ["; ".join(map(str, answers)) for answers in frame["answers"]]
    return _with_ids(frame, session, catalogue)


TABLES = {"answers": answers_table, "labels": labels_table}


def export_project(session: Session, out: PathLike) -> list[Path]:
    """Write the answers, the labels, the gold and the model to a folder, and list the files."""
    if session.path is None:
        raise ValueError("Only a session with a path can be exported.")
    with closing(Catalogue(session.path)) as catalogue:
        tables = {name: build(session, catalogue) for name, build in TABLES.items()}
        if gold := session.gold():
            rows = [(row, *known) for row, known in gold.items()]
            frame = pd.DataFrame(rows, columns=["item", "label", "explanation"])
            tables["gold-labels"] = _with_ids(frame, session, catalogue)
        fit, recipe = session.model(), catalogue.recipe()
        ids = np.array(catalogue.ids(fit.data.n_items))
        if recipe and (ids == np.arange(1, len(ids) + 1).astype(str)).all():
            # The items' file may have had no ids, and `fit` matches answers to items only by id.
            items = catalogue.table(len(ids), catalogue.setting("layout")["text"])
            tables["pool"] = pd.concat([pd.Series(ids, name="item"), items], axis=1)
    files = [Path(out, f"{name}.csv") for name in tables]
    for file, table in zip(files, tables.values(), strict=True):
        write_csv(table, file)
    files.append(Path(out, "model.npz"))
    weights = {"coef": fit.coef, "intercept": fit.intercept}
    Model(session.classes_, "softmax", weights, recipe).save(files[-1])
    if recipe is None:
        # The project came from a matrix, so its owner has no features file to give to `fit`.
        X = fit.data.X
        parts = ("data", "indices", "indptr", "shape")
        arrays = {name: getattr(X, name) for name in parts} if sparse.issparse(X) else {"X": X}
        files.append(Path(out, "pool.npz"))
        with atomic_write(files[-1]) as stream:
            np.savez(stream, item=ids, **arrays)
    return files
