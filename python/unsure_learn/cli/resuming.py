"""Adds to a labelling project what is new in the files, and refuses what would spoil it."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from unsure_learn.active import Session
from unsure_learn.active.strategies import registry
from unsure_learn.cli.console import counted, progress, say
from unsure_learn.cli.plan import Plan
from unsure_learn.cli.project import sole_editor
from unsure_learn.cli.showing import Layout, giveaways
from unsure_learn.features import FeatureOptions
from unsure_learn.io.gold import Gold
from unsure_learn.io.tables import about
from unsure_learn.responses import find_ids, label_key
from unsure_learn.responses.values import listed
from unsure_learn.web import Catalogue


def resume(plan: Plan, session: Session) -> None:
    with closing(Catalogue(plan.folder)) as catalogue:
        first, now = FeatureOptions(**catalogue.setting("options") or {}), plan.options
        _check_same("classes", plan.classes, session.classes_)
        _check_same("strategy", [plan.strategy], [registry.describe(session.strategy)["name"]])
        _check_same("seed", [plan.seed], [session.evidence().pool.seed])
        _check_same("encoder", [now.encoder], [first.encoder])
        for option in ("text", "category", "use", "ignore"):
            _check_same(option, getattr(now, option), getattr(first, option))
        if (plan.items or plan.show) and not catalogue.setting("layout"):
            raise ValueError("This project was made in Python: use add_items and its Catalogue.")
        if plan.show:
            catalogue.configure(hidden=Layout(**catalogue.setting("layout")).all_but(plan.show))
        if not (plan.items or plan.gold):
            return
        options = replace(first, decimal=now.decimal or first.decimal)
        plan = replace(plan, options=options, item=plan.item or catalogue.setting("item"))
        with sole_editor(plan.folder):
            ids = catalogue.ids(session.evidence().n_items)
            if plan.items:
                gold = _add_items(session, catalogue, plan, ids)
            else:
                gold = plan.read_gold(np.array(ids, object), session.classes_.tolist())
            _add_gold(session, catalogue, gold, guard=not plan.show)


def _check_same(option: str, given: Iterable[Any], used: Iterable[Any]) -> None:
    used = [value for value in used if value is not None]
    keys = {label_key(value) for value in given if value is not None}
    if keys and keys != set(map(label_key, used)):
        how = f"with --{option} {listed(used, 12)}" if used else f"without --{option}"
        raise ValueError(
            f"This project was made {how}, which cannot change. Leave out --{option} to resume it, "
            "or name a new folder."
        )


def _add_items(session: Session, catalogue: Catalogue, plan: Plan, ids: list[str]) -> Gold:
    """Returns the gold, which is read first so that a fault in it changes nothing."""
    layout, recipe = Layout(**catalogue.setting("layout")), catalogue.recipe()
    assert recipe
    items, features = plan.read_items()
    with about(plan.items or ""):
        rows, marks = find_ids(items.ids, ids), np.array(layout.fingerprints(items), object)
        old, new = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0)
        differs = np.array(catalogue.fingerprints(len(ids)), object)[rows[old]] != marks[old]
        if differs.any():
            raise ValueError(
                f"The project has other items with the ids {listed(items.ids[old[differs]])}. "
                "An item cannot change: give new items new ids, in a column called item."
            )
    all_ids = np.array([*ids, *map(str, items.ids[new])], object)
    gold = plan.read_gold(all_ids, session.classes_.tolist())
    if len(new):
        with about(plan.features or ""), progress() as report:
            X = recipe.transform(features[new], report, plan.options.decimal)
        shown = plan.as_typed(items, layout.fields)
        layout.put(catalogue, len(ids), shown[new], marks[new].tolist())
        session.add_items(X)
    say(f"Items:      {len(new):,} added, {len(old):,} there already")
    return gold


def _add_gold(session: Session, catalogue: Catalogue, gold: Gold, *, guard: bool) -> None:
    known, why = session.gold(), gold.explanations
    changed = {
        row: label
        for row, label in gold.labels.items()
        if row not in known or known[row] != (label, why.get(row, known[row][1]))
    }
    if not changed:
        return
    hidden = catalogue.setting("hidden") or []
    table = catalogue.table(session.evidence().n_items).drop(columns=hidden, errors="ignore")
    if guard and (secret := giveaways(table, gold.labels)):
        catalogue.configure(hidden=hidden + secret)
        say(f"Hidden:     {listed(secret)} (would give the gold away)")
    session.add_gold(changed, why)
    say(f"Gold:       {counted(len(changed), 'item')} added or changed")
