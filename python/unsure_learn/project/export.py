"""A project's answers, labels and model, under the items' own ids."""

from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from unsure_learn.active import Session, read_gold_labels, read_history
from unsure_learn.active.storage.store import Store
from unsure_learn.io.output import PathLike, atomic_write, write_csv
from unsure_learn.models import Model
from unsure_learn.project.assessment import label_probabilities
from unsure_learn.project.catalogue import Catalogue
from unsure_learn.project.quality import ACCURACY_FILE, digest
from unsure_learn.responses import UNSURE


def answer_tables(catalogue: Catalogue) -> dict[str, pd.DataFrame]:
    """By file name: the people's answers that count, those set aside, the machines' and the gold.

    They need no features.
    """
    frame = read_history(catalogue.folder).round({"seconds": 3})
    frame["time"] = np.datetime_as_string(frame["time"].to_numpy("datetime64[ms]"), "s", "UTC")
    aside, machine = frame["aside"], frame["machine"]
    columns = ["item", "annotator", "label", "kind", "seconds", "time"]
    gold = [(row, *known) for row, known in read_gold_labels(catalogue.folder).items()]
    tables = {
        "answers": frame.loc[~aside & ~machine, columns],
        "set-aside": frame.loc[aside, columns],
        "machine-answers": frame.loc[~aside & machine, [*columns[:3], "confidence"]],
        "gold-labels": pd.DataFrame(gold, columns=["item", "label", "explanation"]),
    }
    last = max([-1, *(table["item"].max() for table in tables.values() if len(table))])
    ids = np.array(catalogue.ids(last + 1), object)
    return {name: t.assign(item=ids[t["item"].to_numpy(int)]) for name, t in tables.items()}


def labels_table(session: Session, catalogue: Catalogue) -> pd.DataFrame:
    """Every item's label, beside the people's answers to it and each class's probability."""
    proba, classes = label_probabilities(session), session.classes_
    data, best = session.evidence(), proba.argmax(axis=1)
    given, names = data.latest, [*map(str, classes), str(UNSURE)]
    said: dict[int, list[str]] = {}
    for row, code in zip(given.item.tolist(), given.code.tolist(), strict=True):
        said.setdefault(row, []).append(names[code])
    answers = np.full(len(proba), "", object)
    answers[list(said)] = list(map("; ".join, said.values()))
    against = (given.code != best[given.item]) & (given.code < len(classes))
    table = {
        "item": catalogue.ids(len(proba)),
        "label": classes[best],
        "confidence": proba.max(axis=1).round(4),
        "answers": answers,
        "overruled": np.bincount(given.item[against], minlength=len(proba)) > 0,
        "gold": data.gold[: len(proba)] >= 0,
    }
    return pd.DataFrame(
        table | {f"p_{c}": p for c, p in zip(classes, proba.round(6).T, strict=True)}
    )


def export_project(session: Session | PathLike, out: PathLike) -> list[Path]:
    """Write the answers, the labels, the gold and the model to the folder `out`; list the files.

    `session` may be a project's folder. The answers are then written even if the rest is damaged.

    >>> from unsure_learn import Session
    >>> with Session([[0.0], [1.0]], ["cat", "dog"], {0: "cat", 1: "dog"}, path="pets") as session:
    ...     [file.name for file in export_project(session, "results")]
    ['answers.csv', 'gold-labels.csv', 'labels.csv', 'model.npz', 'pool.npz']
    """
    folder = session.path if isinstance(session, Session) else Path(session)
    if folder is None:
        raise ValueError("Only a session with a path can be exported.")
    Store(folder).close()  # or a catalogue would be started where there is no project
    files: list[Path] = []
    with closing(Catalogue(folder)) as catalogue:
        for name, table in answer_tables(catalogue).items():
            # An empty table is written only over that of an earlier export.
            if (file := Path(out, f"{name}.csv")).exists() or len(table) or name == "answers":
                write_csv(table, file)
                files.append(file)
        try:
            opened = nullcontext(session) if isinstance(session, Session) else Session.open(folder)
            with opened as source:
                return [*files, *_write_learnt(source, catalogue, Path(out))]
        except ValueError as error:
            raise ValueError(f"{error}\nThe answers are safe, and are now in {files[0]}.") from None


def _write_learnt(session: Session, catalogue: Catalogue, out: Path) -> Iterator[Path]:
    labels, recipe = labels_table(session, catalogue), catalogue.recipe()
    tables, ids = {"labels.csv": labels}, labels["item"].to_numpy(str)
    if len(accuracy := session.estimated_accuracy()):
        tables[ACCURACY_FILE] = accuracy.assign(answers_file=digest(out / "answers.csv"))
    if recipe and (ids == np.arange(1, len(ids) + 1).astype(str)).all():
        # The items' file may have had no ids, and `fit` matches answers to items only by id.
        items = catalogue.table(len(ids), catalogue.setting("layout")["text"])
        tables["pool.csv"] = pd.concat([labels["item"], items], axis=1)
    for name, table in tables.items():
        write_csv(table, out / name)
        yield out / name
    weights = session.model().predictor._asdict()
    Model(session.classes_, "softmax", weights, recipe).save(out / "model.npz")
    yield out / "model.npz"
    if recipe is None:
        # The project came from a matrix, so its owner has no features file to give to `fit`.
        X, parts = session.X[: len(ids)], ("data", "indices", "indptr", "shape")
        arrays = {name: getattr(X, name) for name in parts} if sparse.issparse(X) else {"X": X}
        with atomic_write(out / "pool.npz") as stream:
            np.savez(stream, item=ids, **arrays)
        yield out / "pool.npz"
