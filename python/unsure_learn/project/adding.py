"""Adds to a project what is new in its sources, and refuses what would spoil it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from unsure_learn._typing import Array, Ints, Progress
from unsure_learn.active import Session
from unsure_learn.features import Items
from unsure_learn.io import Gold
from unsure_learn.io.joining import Pool
from unsure_learn.project.catalogue import Catalogue
from unsure_learn.project.creating import editing
from unsure_learn.project.display import Display
from unsure_learn.project.leaks import leaking_columns
from unsure_learn.project.sources import Sources, naming
from unsure_learn.responses import find_ids
from unsure_learn.responses.values import listed


@dataclass
class Added:
    """What `Project.add` did."""

    items: int = 0
    #: The items that were there already.
    known: int = 0
    gold: int = 0
    answers: int = 0
    #: The columns that are hidden from now on, as they would give the gold away.
    hidden: list[str] = field(default_factory=list)


def add(
    session: Session,
    catalogue: Catalogue,
    sources: Sources,
    show: Sequence[str],
    progress: Progress | None,
) -> Added:
    """Everything is read first, so that a fault in a file changes nothing."""
    with editing(catalogue.folder):
        ids, added = catalogue.ids(session.n_items), Added()
        if sources.items is not None:
            display = Display.of(catalogue)
            items, features = sources.read_items()
            with naming(sources.items):
                new, marks = _new_rows(catalogue, display, items, ids)
            added.items, added.known = len(new), len(items) - len(new)
            ids = [*ids, *map(str, items.ids[new])]
        classes, all_ids = session.classes_.tolist(), np.array(ids, object)
        gold, answers = sources.read_gold(all_ids, classes), None
        if sources.answers is not None:
            answers = sources.read_answers(_pool(catalogue, all_ids, added.items), classes)
        whole = sources.items is not None and len(items) == len(ids)
        wider = display.widened(items, show) if show and whole else None
        hidden = (wider or Display.of(catalogue)).all_but(show) if show else None

        if added.items:
            recipe = catalogue.recipe()
            assert recipe
            with naming(sources.items if sources.features is None else sources.features):
                X = recipe.transform(features[new], progress, sources.options.decimal)
            shown = sources.as_typed(items, display.fields)[new]
            display.put(catalogue, len(ids) - len(new), shown, marks)
            session.add_items(X)
        if wider and wider != display:
            shown = sources.as_typed(items, wider.fields)
            rows = find_ids(all_ids, items.ids)
            wider.put(catalogue, 0, shown[rows], wider.fingerprints(items[rows]))
            catalogue.configure(layout=wider._asdict())
        if hidden is not None:
            catalogue.configure(hidden=hidden)
        added.gold, added.hidden = _add_gold(session, catalogue, gold, guard=not show)
        added.answers = 0 if answers is None else session.add_responses(answers)
    return added


def _pool(catalogue: Catalogue, ids: Array, n_new: int) -> Pool:
    """With the items' texts, if it has them all, so that answers to other items are noticed."""
    text = (catalogue.setting("layout") or {}).get("text")
    table = catalogue.table(len(ids), text) if text and not n_new else None
    return Pool(ids, catalogue.setting("id_column"), table)


def _new_rows(
    catalogue: Catalogue, display: Display, items: Items, ids: list[str]
) -> tuple[Ints, list[str]]:
    """The rows of the items with new ids, and their fingerprints."""
    rows, marks = find_ids(items.ids, ids), np.array(display.fingerprints(items), object)
    old, new = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0)
    differs = np.array(catalogue.fingerprints(len(ids)), object)[rows[old]] != marks[old]
    if differs.any():
        raise ValueError(
            f"The project has other items with the ids {listed(items.ids[old[differs]])}. "
            "An item cannot change: give new items new ids, in a column called item."
        )
    return new, marks[new].tolist()


def _add_gold(
    session: Session, catalogue: Catalogue, gold: Gold, *, guard: bool
) -> tuple[int, list[str]]:
    known, why = session.gold(), gold.explanations
    changed = {
        row: label
        for row, label in gold.labels.items()
        if row not in known or known[row] != (label, why.get(row, known[row][1]))
    }
    if not changed:
        return 0, []
    hidden = catalogue.setting("hidden") or []
    table = catalogue.table(session.n_items).drop(columns=hidden, errors="ignore")
    leaks = leaking_columns(table, gold.labels) if guard else []
    catalogue.configure(hidden=hidden + leaks)
    session.add_gold(changed, why)
    return len(changed), leaks
