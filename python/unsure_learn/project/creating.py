"""Makes a project's folder."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from unsure_learn._typing import Progress
from unsure_learn.active import Session
from unsure_learn.active.inputs import Classes
from unsure_learn.active.storage.store import NoProject, Store
from unsure_learn.active.strategies import registry
from unsure_learn.features import FeatureOptions, Items, Recipe
from unsure_learn.io.joining import Pool
from unsure_learn.project.catalogue import Catalogue
from unsure_learn.project.display import Display
from unsure_learn.project.leaks import leaking_columns
from unsure_learn.project.sources import Sources, naming
from unsure_learn.responses import UNSURE, is_unsure, label_key
from unsure_learn.responses.labels import encode_labels
from unsure_learn.responses.layout import column_key

LEAKS = "would give the gold away"


@contextmanager
def editing(folder: Path) -> Iterator[None]:
    """Keeps two processes from giving the same rows to different items."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / "setup.lock", timeout=0):
            yield
    except Timeout:
        raise ValueError(f"Another process is changing {folder}. Try again shortly.") from None


def exists(folder: Path) -> bool:
    try:
        Store(folder).close()
    except NoProject:
        return False
    return True


def create(
    folder: Path,
    sources: Sources,
    classes: Sequence[Any],
    show: Sequence[str],
    progress: Progress | None,
    settings: dict[str, Any],
) -> dict[str, str]:
    """Returns the columns that are no features, each with the reason. `settings` go to Session."""
    if not len(classes) and sources.gold is None and sources.answers is None:
        raise ValueError("A new project needs its classes: give `classes=`, `gold=` or `answers=`.")
    registry.as_strategy(settings.get("strategy", registry.DEFAULT))
    order, options = _typed(classes), sources.options
    items, features = sources.read_items()
    gold = sources.read_gold(items.ids, order)
    answers = sources.read_answers(Pool(items.ids, items.id_column, items.table), order)
    if not order:
        named = [*([] if answers is None else answers.classes.tolist()), *gold.labels.values()]
        order = Classes({label_key(name): name for name in named}.values()).labels

    items, hidden = _without_leaks(items, gold.labels, show)
    named = [*options.use, *options.text, *options.category, *options.ignore]
    features, unused = _without_leaks(features, gold.labels, named)
    same = sources.features is None
    with naming(sources.items if same else sources.features):
        recipe, X = Recipe.fit(features, options, progress)
    with naming(sources.items):
        display = Display.choose(items, show, options if same else FeatureOptions())
    marks = display.fingerprints(items)

    with editing(folder), closing(Catalogue(folder)) as catalogue:
        if exists(folder):
            raise ValueError(f"There is a project in {folder} already.")
        # The journal comes last: until it exists, the same call can start afresh.
        catalogue.configure(
            order=order, layout=display._asdict(), options=asdict(options), item=sources.item
        )
        catalogue.configure(id_column=items.id_column)
        catalogue.save_recipe(recipe)
        display.put(catalogue, 0, sources.as_typed(items, display.fields), marks)
        with Session(X, order, gold.labels, gold.explanations, path=folder, **settings) as session:
            if answers is not None:
                session.add_responses(answers)
    return recipe.left_out | dict.fromkeys(hidden + unused, LEAKS)


def _typed(classes: Sequence[Any]) -> list[Any]:
    """The classes in their order, as numbers if a file of answers would give them as numbers."""
    names = [name for name in classes if not is_unsure(name)]  # unsure has a button of its own
    if not names:
        return []
    Classes(names)
    codes, typed, *_ = encode_labels(np.array(names, object), UNSURE, typed=False)
    return typed[codes].tolist()


def _without_leaks(
    items: Items, gold: dict[int, Any], named: Sequence[str]
) -> tuple[Items, list[str]]:
    if items.table is None:
        return items, []
    keep = set(map(column_key, named))
    leaks = [name for name in leaking_columns(items.table, gold) if column_key(name) not in keep]
    return replace(items, table=items.table.drop(columns=leaks)), leaks
