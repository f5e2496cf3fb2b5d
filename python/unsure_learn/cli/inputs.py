"""Reads the files that `fit` is given, and says what it found in them."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unsure_learn._typing import Features
from unsure_learn.cli.console import counted, progress, say, warn, with_options
from unsure_learn.features import FeatureOptions, Items, Recipe, read_items
from unsure_learn.features.images import image_name
from unsure_learn.features.items import content_items
from unsure_learn.features.recipe import NoFeatures
from unsure_learn.io import read_gold
from unsure_learn.io.gold import match_gold
from unsure_learn.io.reading import Source, read_source
from unsure_learn.io.tables import about
from unsure_learn.responses import ANONYMOUS, UNSURE, Responses, label_key
from unsure_learn.responses.ids import encode_ids
from unsure_learn.responses.layout import column_key
from unsure_learn.responses.values import listed

#: The cells in the table of confusions, and in the table of each item's probabilities.
MAX_CELLS = 100_000_000
_FATES = {"skipped": "skipped, read as unsure", "repeated": "repeated, of which the last stands"}


class Inputs(NamedTuple):
    y: Responses
    X: Features | None
    recipe: Recipe | None
    #: By item id.
    gold: dict[Any, Any]
    #: Whether the gold came from --gold, and not with the answers.
    gold_given: bool


def read_inputs(
    responses: Path,
    features: Path | None,
    gold_file: Path | None,
    options: FeatureOptions,
    *,
    unsure: list[str] | None,
    missing: list[str] | None,
    format: str,
    item: str | None,
    annotator: str | None,
    label: str | None,
    encoding: str,
) -> Inputs:
    with progress() as report:
        items = None
        if features is not None and not features.is_dir():
            report("Reading the features", 0)
            as_text = [*options.text, *options.category]
            items = read_items(
                features, item=item, encoding=encoding, as_text=as_text, need_ids=True
            )
        report("Reading the answers", 0)
        source = read_source(
            responses,
            format,
            item=item,
            annotator=annotator,
            label=label,
            encoding=encoding,
            strict=items is None or column_key(items.id_column) != column_key(item),
        )
        if features is not None and items is None:
            items = read_items(features, known=_image_addresses(source))
        elif items is None and len((content := source.content()).columns):
            with about(responses):
                items = replace(content_items(content), folder=responses.parent)
        y = source.responses(None if items is None else items.ids, unsure, missing)
    _describe(source, y, unsure or [])
    with about(responses):
        _check(y)

    gold, classes = {}, set(map(label_key, y.classes))
    if gold_file is not None:
        found = read_gold(
            gold_file, y.items, y.classes, item=item, encoding=encoding, strict=bool(features)
        )
        gold = found.labels
        rest = f"; {len(found.unmatched):,} more have no answers" if found.unmatched else ""
        say(f"Gold:       {counted(len(gold), 'item')}{rest}")
    elif usable := {i: name for i, name in source.gold.items() if label_key(name) in classes}:
        with about(responses):
            gold = match_gold(
                list(usable), list(usable.values()), y.items, y.classes, strict=False
            ).labels
        say(f"Gold:       {counted(len(gold), 'item')}, from the export")

    # In the order of their ids, so that the order of the rows in a file changes nothing.
    rows = np.flatnonzero(np.bincount(np.append(y.row, np.array(list(gold), np.int32))))
    rows = rows[encode_ids(y.items[rows], typed=False)[0].argsort()]
    gold = {y.items[row]: name for row, name in gold.items()}
    names = source.columns.names
    if features is not None:
        answers = names.values() if features.samefile(responses) else [names.get("label")]
        options = replace(options, answers=[n for n in answers if n and n != names.get("item")])
    with about(features or responses):
        recipe, X = fit_features(None if items is None else items[rows], options, bool(features))
    if items is not None and recipe is not None and len(items) > len(rows):
        say(f"            {counted(len(items) - len(rows), 'item')} with no answer, not used")
    return Inputs(y[rows], X, recipe, gold, gold_file is not None)


def _image_addresses(source: Source) -> dict[Any, Any]:
    """By item id: the field that holds its image's address, or else the id itself."""
    for _, cells in source.content().items():
        if len(cells) and all(map(image_name, cells[:20])):
            return cells.to_dict()
    return {item: item for item in encode_ids(source.columns.item)[1]}


def fit_features(
    items: Items | None, options: FeatureOptions, given: bool
) -> tuple[Recipe | None, Features | None]:
    wanted = given or any((options.text, options.category, options.use, options.encoder))
    if items is None and wanted:
        raise ValueError("The file says nothing about its items. Give them with --features.")
    if items is None:
        say("Features:   none")
        return None, None
    try:
        with progress() as report:
            recipe, X = Recipe.fit(items, options, report)
    except NoFeatures as error:
        if wanted:
            raise
        say(f"Features:   none. {with_options(str(error))}")
        return None, None
    say(f"Features:   {recipe.describe()}")
    for reason in dict.fromkeys(recipe.left_out.values()):
        names = [name for name, why in recipe.left_out.items() if why == reason]
        say(f"            left out {listed(names)} ({with_options(reason)})")
    return recipe, X


def _describe(source: Source, y: Responses, unsure: list[str]) -> None:
    counts = np.bincount(y.code, minlength=len(y.classes) + 1).tolist()
    names = source.columns.names
    roles = ("item",) if source.format == "wide" else ("item", "annotator", "label")
    read = "".join(f", {r} from {names[r]!r}" for r in roles if (names.get(r) or r).lower() != r)
    if source.format == "wide":
        read += f", annotators {listed(y.annotators, 12)}"
    say(f"Format:     {source.format}{read}")
    nobody = y.annotators.tolist() == [ANONYMOUS]
    people = "unnamed annotators" if nobody else counted(len(y.annotators), "annotator")
    answered = counted(int(np.count_nonzero(np.bincount(y.row))), "item")
    say(f"Answers:    {counted(len(y.code), 'answer')} from {people} on {answered}")
    for kind, number in sorted(y.tally.items()):
        say(f"            {number:,} {_FATES.get(kind, f'{kind}, left out')}")
    shown = [f"{name!r} ({n:,})" for name, n in zip(y.classes[:20].tolist(), counts, strict=False)]
    more = f" and {len(y.classes) - 20} more" if len(y.classes) > 20 else ""
    say(f"Classes:    {', '.join(shown) or 'none'}{more}")
    for name, spellings in sorted(y.spellings.items()):
        if name != UNSURE:
            say(f"            {listed(spellings)} are one class")
    spelt = y.spellings.get(UNSURE, [])
    share = f"{counted(counts[-1], 'answer')} ({counts[-1] / len(y.code):.1%})"
    say(f"Unsure:     {share}" + (f", spelt {listed(spelt)}" if spelt else ""))
    if unused := [name for name in unsure if label_key(name) not in map(label_key, spelt)]:
        warn(f"No answer is {listed(unused)}, which --unsure names.")


def _check(y: Responses) -> None:
    if not len(y.classes):
        raise ValueError("There are no sure answers: every answer is unsure.")
    if len(y.classes) == 1:
        raise ValueError(f"The answers have only one class, {listed(y.classes)}. Two are needed.")
    people, items, classes = len(y.annotators), np.count_nonzero(np.bincount(y.row)), len(y.classes)
    if max(people * classes, int(items)) * classes > MAX_CELLS:
        raise ValueError(
            f"{classes:,} classes, {people:,} annotators and {items:,} items are past the limit: "
            f"items × classes and annotators × classes² may each be {MAX_CELLS:,}. Check "
            "--annotator-column and --label-column."
        )
