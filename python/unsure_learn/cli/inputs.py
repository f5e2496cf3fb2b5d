"""Reads the answers, features and gold that `fit` and `next` are given."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unsure_learn._typing import Array, Features
from unsure_learn.cli.console import progress, say, warn, with_options
from unsure_learn.cli.summary import describe_answers, describe_features, describe_machines
from unsure_learn.features import FeatureOptions, Items, Recipe, read_items
from unsure_learn.features.images import image_name
from unsure_learn.features.items import content_items, holds_images
from unsure_learn.features.recipe import NoFeatures
from unsure_learn.io.gold import GoldTable, about_tag, match_gold
from unsure_learn.io.joining import Pool
from unsure_learn.io.reading import AnswerFiles, Question
from unsure_learn.io.sources import Reading as Reading
from unsure_learn.io.sources import TableSource
from unsure_learn.io.tables import about
from unsure_learn.responses import Responses, find_ids, label_key
from unsure_learn.responses.columns import end_to_end
from unsure_learn.responses.ids import encode_ids
from unsure_learn.responses.values import counted, filled, listed

#: The cells in the table of confusions, and in the table of each item's probabilities.
MAX_CELLS = 100_000_000


class Inputs(NamedTuple):
    """Every item, answered or not, in the order of their ids."""

    #: Each with a row for every item, and its gold by item id.
    questions: list[Question]
    X: Features | None = None
    recipe: Recipe | None = None
    items: Items | None = None
    #: The annotators that --machine names, as the answers spell them.
    machines: Sequence[Any] = ()
    #: Whether the gold came from --gold, and not with the answers.
    gold_given: bool = False
    #: Puts the rows back in the order of the features' file.
    order: Array | slice = slice(None)
    #: The files that were read, the answers first.
    files: Sequence[Path] = ()


def read_inputs(
    answers: Sequence[Path],
    features: Path | None,
    gold_file: Path | None,
    options: FeatureOptions,
    reading: Reading,
    machines: Sequence[str] = (),
    *,
    items: Items | Callable[[Array], Items] | None = None,
    out: Path | None = None,
    learn: bool = False,
    featurize: bool = True,
) -> Inputs:
    """Reads the files, and says what it found.

    `items` stand in for the file `features`. As a function they are given every id that the
    answers and the gold may mean. With `learn`, the answers must be enough for a classifier.
    """
    with progress() as report:
        report("Reading the answers", 0)
        skip = [features, gold_file, out]
        files = AnswerFiles(answers, reading, skip, features is not None) if answers else None
        gold = None if gold_file is None else GoldTable(gold_file, reading.item, reading.encoding)
        report("Reading the features", 0)
        if callable(items):
            ids = [np.array([], object), *(gold.possible_ids() if gold else [])]
            ids += [files.possible_ids()] if files else []
            items = items(encode_ids(end_to_end(ids), typed=False)[1])
        own = features is None or holds_images(features)  # the ids are then the answers' own
        if files and features is None:
            files.settle_ids(gold.possible_ids()[:1] if gold else ())
        if items is None:
            items = _read_items(files, features, options, reading)
        order: Array | slice = slice(None)
        # Sorted, so that the order of the rows in a file changes nothing.
        if items is not None and not (files and files.numbered):
            order = encode_ids(items.ids, typed=False)[0]
            items = items if (np.diff(order) > 0).all() else items[order.argsort()]
        if files and features:
            files.check_item_column(None if items is None else items.id_column)
        pool = None if items is None else Pool(items.ids, items.id_column, items.table)
        questions = files.questions(pool, join=not own) if files else []

    named: list[Any] = []
    if files:
        describe_answers(files, questions)
        with about(files.name):
            named = _machines(questions, machines)
            questions = _learnable(questions) if learn else questions
            questions = _with_gold(questions, None, pool, reading, False) if not gold else questions
    if gold and gold_file and questions:
        with about(gold_file):
            questions = _with_gold(questions, gold, pool, reading, bool(features))
    if features is not None and files:
        options = replace(options, answers=_answer_columns(files, questions, features))
    with about(features or (files.name if files else "")):
        recipe, X = fit_features(items, options, bool(features)) if featurize else (None, None)
    read = [Path(source.path) for source in files.sources] if files else []
    read += filter(None, (features, gold_file))
    return Inputs(questions, X, recipe, items, named, gold is not None, order, read)


def _read_items(
    files: AnswerFiles | None, features: Path | None, options: FeatureOptions, reading: Reading
) -> Items | None:
    if features is None:
        if files is None or not len((content := files.content()).columns):
            return None
        with about(files.name):
            # An item of one file may be missing from the content, which is from another.
            items = content_items(content)
            every = files.own_ids()
            if (lost := find_ids(every, items.ids) < 0).any():
                items = content_items(content.reindex([*content.index, *every[lost]]))
        return replace(items, folder=Path(files.sources[0].path).parent)
    if holds_images(features):
        return read_items(features, known=_image_addresses(files) if files else None)
    return read_items(
        features,
        item=reading.item,
        encoding=reading.encoding,
        as_text=[*options.text, *options.category],
        need_ids=files is not None and not files.numbered,
    )


def _image_addresses(files: AnswerFiles) -> dict[Any, Any]:
    """By item id: the field that holds its image's address, or else the id itself."""
    addresses = {item: item for item in files.own_ids()}
    for _, cells in files.content().items():
        if len(cells := cells.dropna()) and all(map(image_name, cells.iloc[:20])):
            return addresses | cells.to_dict()
    return addresses


def _answer_columns(files: AnswerFiles, questions: list[Question], features: Path) -> list[str]:
    """The columns that would give the answers away, if the features have them."""
    names = [name for question in questions for name in (question.column, question.tag)]
    for source in files.sources:
        names += [source.roles()["label"]]
        if isinstance(source, TableSource) and features.resolve() == Path(source.path).resolve():
            names += source.shape.answers
    return [name for name in names if name]


def _machines(questions: list[Question], machines: Sequence[str]) -> list[Any]:
    everyone = list(dict.fromkeys(who for q in questions for who in q.y.annotators.tolist()))
    found = find_ids(np.array(machines, object), np.array(everyone, object))
    if (found < 0).any():
        raise ValueError(
            f"--machine names {listed(np.array(machines)[found < 0])}, but the annotators are "
            f"{listed(everyone, 12)}."
        )
    named = [everyone[k] for k in dict.fromkeys(found.tolist())]
    describe_machines(everyone, named)
    return named


def _learnable(questions: list[Question]) -> list[Question]:
    """Without those of several questions that have nothing to learn from."""
    kept = []
    for question in questions:
        try:
            _check(question.y)
            kept.append(question)
        except ValueError as error:
            if not kept and question is questions[-1]:
                raise
            warn(f"The question {question.name!r} is left out. {error}")
    return kept


def _check(y: Responses) -> None:
    if not len(y.classes):
        raise ValueError("There are no sure answers: every answer is unsure.")
    if len(y.classes) == 1:
        raise ValueError(f"The answers have only one class, {listed(y.classes)}. Two are needed.")
    people, items, classes = len(y.annotators), len(y), len(y.classes)
    if max(people * classes, items) * classes > MAX_CELLS:
        raise ValueError(
            f"{classes:,} classes, {people:,} annotators and {items:,} items are past the limit: "
            f"items × classes and annotators × classes² may each be {MAX_CELLS:,}. Check "
            "--annotator-column and --label-column."
        )


def _with_gold(
    questions: list[Question],
    table: GoldTable | None,
    pool: Pool | None,
    reading: Reading,
    strict: bool,
) -> list[Question]:
    """With the gold of a table, or else that which came with the answers, spelt as the classes."""
    alone = len({question.column for question in questions}) == 1
    matched, unmatched = [], set()
    for question in questions:
        y, cells = question.y, None
        if table is not None:
            cells = table.of(question, pool or Pool(y.items), reading, alone)
        elif question.gold:
            classes = set(map(label_key, y.classes))
            labels = about_tag(list(question.gold.values()), question, reading)
            pairs = [
                p for p in zip(question.gold, labels, strict=True) if label_key(p[1]) in classes
            ]
            cells = tuple(map(list, zip(*pairs, strict=True)))
        gold = {}
        if cells and (alone or filled(cells[1]).any()):
            known = y.classes if len(y.classes) > 1 else None  # a first batch may lack a class
            found = match_gold(cells[0], cells[1], y.items, known, strict=strict)
            gold = {y.items[row]: name for row, name in found.labels.items()}
            unmatched.update(found.unmatched)
        matched.append(question._replace(gold=gold))
    number = len({item for question in matched for item in question.gold})
    if table is not None and not number:
        raise ValueError(
            f"There is no column of gold for any of {listed(q.column for q in questions)}. Call "
            "each as its question is called."
        )
    if number:
        rest = f"; {len(unmatched):,} more have no answers" if unmatched else ""
        say(f"Gold:       {counted(number, 'item')}{rest if table else ', from the export'}")
    return matched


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
    describe_features(recipe)
    return recipe, X
