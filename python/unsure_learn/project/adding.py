"""Adds to a project what is new in its sources, and refuses what would spoil it."""

from dataclasses import dataclass, field

import numpy as np

from unsure_learn._typing import Progress
from unsure_learn.active import Session
from unsure_learn.io import Gold
from unsure_learn.project.catalogue import Catalogue
from unsure_learn.project.creating import editing
from unsure_learn.project.display import Display
from unsure_learn.project.leaks import leaking_columns
from unsure_learn.project.sources import Sources, naming
from unsure_learn.responses import find_ids
from unsure_learn.responses.values import listed


@dataclass
class Added:
    """How many `items` were new and how many `known`, how many `gold` labels were new or changed,
    and the columns that are now `hidden` because they would give the gold away."""

    items: int = 0
    known: int = 0
    gold: int = 0
    hidden: list[str] = field(default_factory=list)


def add(
    session: Session, catalogue: Catalogue, sources: Sources, progress: Progress | None
) -> Added:
    with editing(catalogue.folder):
        ids, added = catalogue.ids(session.evidence().n_items), Added()
        if sources.items is None:
            gold = sources.read_gold(np.array(ids, object), session.classes_.tolist())
        else:
            gold, added = _add_items(session, catalogue, sources, ids, progress)
        known, why = session.gold(), gold.explanations
        changed = {
            row: label
            for row, label in gold.labels.items()
            if row not in known or known[row] != (label, why.get(row, known[row][1]))
        }
        if changed:
            hidden = catalogue.setting("hidden") or []
            table = catalogue.table(len(ids) + added.items).drop(columns=hidden, errors="ignore")
            added.gold, added.hidden = len(changed), leaking_columns(table, gold.labels)
            catalogue.configure(hidden=hidden + added.hidden)
            session.add_gold(changed, why)
    return added


def _add_items(
    session: Session,
    catalogue: Catalogue,
    sources: Sources,
    ids: list[str],
    progress: Progress | None,
) -> tuple[Gold, Added]:
    """Returns the gold too, which is read first so that a fault in it changes nothing."""
    display, recipe = Display.of(catalogue), catalogue.recipe()
    assert recipe
    items, features = sources.read_items()
    with naming(sources.items):
        rows, marks = find_ids(items.ids, ids), np.array(display.fingerprints(items), object)
        old, new = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0)
        differs = np.array(catalogue.fingerprints(len(ids)), object)[rows[old]] != marks[old]
        if differs.any():
            raise ValueError(
                f"The project has other items with the ids {listed(items.ids[old[differs]])}. "
                "An item cannot change: give new items new ids, in a column called item."
            )
    all_ids = np.array([*ids, *map(str, items.ids[new])], object)
    gold = sources.read_gold(all_ids, session.classes_.tolist())
    if len(new):
        with naming(sources.items if sources.features is None else sources.features):
            X = recipe.transform(features[new], progress, sources.options.decimal)
        shown = sources.as_typed(items, display.fields)
        display.put(catalogue, len(ids), shown[new], marks[new].tolist())
        session.add_items(X)
    return gold, Added(len(new), len(old))
