"""Makes a labelling project from files."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from unsure_learn.active import Session
from unsure_learn.active.inputs import Classes
from unsure_learn.active.storage.store import NoProject
from unsure_learn.active.strategies import registry
from unsure_learn.cli.console import say
from unsure_learn.cli.inputs import fit_features
from unsure_learn.cli.plan import Plan
from unsure_learn.cli.showing import Layout, giveaways
from unsure_learn.features import FeatureOptions, Items
from unsure_learn.io.tables import about
from unsure_learn.responses import UNSURE
from unsure_learn.responses.labels import encode_labels
from unsure_learn.responses.layout import column_key
from unsure_learn.responses.values import listed
from unsure_learn.web import Catalogue


@contextmanager
def sole_editor(folder: Path) -> Iterator[None]:
    """Keeps two commands from giving the same rows to different items."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = sqlite3.connect(folder / "setup.lock", timeout=0)
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        raise ValueError(
            f"Cannot change {folder}: it is read-only, or another command is at it ({error})."
        ) from None
    with closing(lock):
        yield


def existing(folder: Path) -> Session | None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"PROJECT must be a folder, but {folder} is a file. Did you mean --items?")
    try:
        return Session.open(folder)
    except NoProject:
        return None


def create(plan: Plan) -> None:
    folder = plan.folder
    if not (plan.items and plan.features):
        raise ValueError(f"There is no project in {folder}. Start one with --items FILE.")
    if not (plan.classes or plan.gold):
        raise ValueError("A new project needs its classes: --classes A,B,... or --gold FILE.")
    chosen, order = registry.as_strategy(plan.strategy or registry.DEFAULT), _typed(plan.classes)
    items, features = plan.read_items()
    gold, options = plan.read_gold(items.ids, order), plan.options
    order = order or Classes(set(gold.labels.values())).labels
    say(f"Classes:    {listed(order, 12)}")

    items, hidden = _without_giveaways(items, gold.labels, plan.show)
    named = [*options.use, *options.text, *options.category, *options.ignore]
    features, unused = _without_giveaways(features, gold.labels, named)
    if secret := list(dict.fromkeys(hidden + unused)):
        say(f"Left out:   {listed(secret)} (would give the gold away)")
    with about(plan.features):
        recipe, X = fit_features(features, options, True)
    assert recipe is not None
    with about(plan.items):
        same = plan.items == plan.features
        layout = Layout.choose(items, plan.show, options if same else FeatureOptions())
    say(f"Shown:      {listed(layout.columns(), 12) or 'the features'}")
    marks = layout.fingerprints(items)

    with sole_editor(folder), closing(Catalogue(folder)) as catalogue:
        if existing(folder):
            raise ValueError(f"Another command has just made a project in {folder}.")
        # The journal comes last: until it exists, the same command can start afresh.
        catalogue.configure(
            order=order, layout=layout._asdict(), options=asdict(options), item=plan.item
        )
        catalogue.save_recipe(recipe)
        layout.put(catalogue, 0, plan.as_typed(items, layout.fields), marks)
        Session(X, order, gold.labels, gold.explanations, chosen, folder, plan.seed).close()


def _typed(names: list[str]) -> list[Any]:
    """The classes in their order, as numbers if a file of answers would give them as numbers."""
    if not names:
        return []
    Classes(names)
    codes, classes, *_ = encode_labels(np.array(names, object), UNSURE, typed=False)
    return classes[codes].tolist()


def _without_giveaways(
    items: Items, gold: dict[int, Any], named: list[str]
) -> tuple[Items, list[str]]:
    if items.table is None:
        return items, []
    keep = set(map(column_key, named))
    secret = [name for name in giveaways(items.table, gold) if column_key(name) not in keep]
    return replace(items, table=items.table.drop(columns=secret)), secret
