"""Chooses the batch that `next` writes, and says what to expect of it."""

from collections.abc import Iterator
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array, Features
from unsure_learn.cli.console import say
from unsure_learn.cli.inputs import Inputs
from unsure_learn.cli.stream import ItemStream
from unsure_learn.io.reading import Question
from unsure_learn.io.tables import about
from unsure_learn.responses import ANONYMOUS, find_ids, label_key
from unsure_learn.responses.tags import YES
from unsure_learn.responses.values import counted

#: Of a larger pool, this many unanswered items stay in memory. The others are scored in passing.
SAMPLE = 20_000


def choose(
    inputs: Inputs, stream: ItemStream | None, size: int, find: str | None, seed: int, decimal: Any
) -> pd.DataFrame:
    """A frame of item and kind. Several questions take turns to name their best item."""
    from unsure_learn.active import next_batch

    def others() -> Iterator[tuple[Array, Features]]:
        if stream is not None and inputs.recipe is not None:
            with about(stream.path):
                for items, step in stream.others("Scoring the items"):
                    yield items.ids, inputs.recipe.transform(items, step, decimal)

    questions: list[Any] = [*inputs.questions] or [None]
    if find is not None and len(inputs.questions) > 1:
        questions = [_question_with(inputs.questions, find)]
    batches, ids = [], _ids(inputs)
    for question in questions:
        y, gold = (None, None) if question is None else (question.y, question.gold or None)
        wanted = YES if question and find and label_key(question.tag) == label_key(find) else find
        machines = [name for name in inputs.machines if name in y.annotators] if y else []
        batch = next_batch(inputs.X, y, size, gold, machines, wanted, seed, more=others())
        rows = batch["row"].to_numpy()
        own = ids[rows.clip(max=len(ids) - 1)].astype(object)
        batches.append(batch.assign(item=np.where(rows < len(ids), own, batch["item"])))
    batch = pd.concat(batches).sort_index(kind="stable").drop_duplicates("item")[:size]

    again = int((batch["kind"] == "relabel").sum())
    say(f"Batch:      {len(batch) - again:,} new, {again:,} to ask again")
    if len(batch) < size:
        say(f"            no more of the {size:,} that --size asks for are worth an answer")
    changes = batches[0].attrs["expected_changes"]
    if all(each.attrs["at_random"] for each in batches):
        say("            drawn at random, until the answers hold two classes to learn from")
    elif len(batches) == 1 and find is None and not isnan(changes):
        say(f"Expect:     its answers to change about {counted(round(changes), 'label')}")
    return batch[["item", "kind"]]


def _question_with(questions: list[Question], find: str) -> Question:
    key = label_key(find)
    found = [q for q in questions if label_key(q.tag) == key] or [
        q for q in questions if key in map(label_key, q.y.classes)
    ]
    if len(found) != 1:
        raise ValueError(
            f"--find {find!r} is a class or tag of {len(found) or 'none'} of the questions. Choose "
            "one question with --label-column or --tag."
        )
    return found[0]


def draw_audit(inputs: Inputs, stream: ItemStream | None, size: int, rng: Any) -> pd.DataFrame:
    """A frame of item and kind: a uniform sample of all the items, answered or not."""
    ids = _ids(inputs)
    sample, pool = (stream.sample, stream.size) if stream else (rng.permutation(ids), len(ids))
    say(f"Audit:      {min(size, pool):,} of {counted(pool, 'item')}, drawn at random")
    say("            give its answers to `evaluate --gold`, and keep them out of `fit`")
    return pd.DataFrame({"item": sample[:size], "kind": "audit"})


def answered_by(inputs: Inputs, items: Array) -> list[str]:
    """The people who have answered each item, joined by semicolons."""
    rows = find_ids(items, _ids(inputs))
    people: dict[int, set[str]] = {row: set() for row in rows.tolist()}
    for y in (question.y for question in inputs.questions):
        picked = np.isin(y.row, rows)
        for row, name in zip(y.row[picked], y.annotators[y.annotator[picked]], strict=True):
            if name not in inputs.machines and name != ANONYMOUS:
                people[row].add(str(name))
    return ["; ".join(sorted(people[row])) for row in rows]


def _ids(inputs: Inputs) -> Array:
    return inputs.questions[0].y.items if inputs.items is None else inputs.items.ids
