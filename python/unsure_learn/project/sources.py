"""The items, features, gold and answers that a project is given, and how they are read."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.features import FeatureOptions, Items, read_items
from unsure_learn.features.items import as_items
from unsure_learn.io import Gold, read_gold
from unsure_learn.io.gold import match_gold
from unsure_learn.io.joining import Pool
from unsure_learn.io.reading import AnswerFiles
from unsure_learn.io.sources import Reading
from unsure_learn.io.tables import about
from unsure_learn.project.renamings import updated
from unsure_learn.responses import Responses, class_codes, find_ids
from unsure_learn.responses.ids import check_items
from unsure_learn.responses.values import is_frame, listed


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def naming(source: Any) -> AbstractContextManager[Any]:
    """Errors inside name the file, if the source is one."""
    return about(source) if is_path(source) else nullcontext()


@dataclass(frozen=True)
class Sources:
    #: What is shown, and what is learnt from if that differs. Each is a path or a frame.
    items: Any
    features: Any
    gold: Any
    answers: Any
    options: FeatureOptions
    item: str | None
    encoding: str
    former_classes: dict[Any, Any] = field(default_factory=dict)
    former_labellers: dict[str, str] = field(default_factory=dict)

    def _read(self, source: Any, as_text: Sequence[str] = (), **more: Any) -> Items:
        if not is_path(source):
            table = is_frame(source) and not isinstance(source, Items)
            items = Items.from_frame(source, self.item) if table else as_items(source)
            check_items(items.ids)
            return items
        as_text = [*self.options.text, *self.options.category, *as_text]
        return read_items(source, item=self.item, encoding=self.encoding, as_text=as_text, **more)

    def read_items(self) -> tuple[Items, Items]:
        """The items as they are shown and as they are learnt from, row for row."""
        if self.features is None:
            items = self._read(self.items)
            return items, items
        features = self._read(self.features, need_ids=True)
        items = self._read(self.items, need_ids=True, known=features.ids)
        rows = find_ids(items.ids, features.ids)
        if (rows < 0).any():
            with naming(self.features):
                raise ValueError(f"The features have no row for {listed(items.ids[rows < 0])}.")
        return items, features[rows]

    def as_typed(self, items: Items, columns: list[str]) -> Items:
        """With these columns read again as text, so that a labeller sees 007 and not 7."""
        numbers = [str(c.name) for c in items.columns(columns) if c.dtype.kind in "if"]
        return self._read(self.items, numbers) if numbers and is_path(self.items) else items

    def read_answers(self, pool: Pool, classes: list[Any]) -> Responses | None:
        """With a row for each item of the pool."""
        if self.answers is None:
            return None
        if is_frame(self.answers):
            y = Responses.from_frame(self.answers, items=pool.ids)
        else:
            reading = Reading(item=self.item, encoding=self.encoding)
            first, *others = AnswerFiles(self.answers, reading, item_elsewhere=True).questions(pool)
            if others:
                raise ValueError("The answers are to several questions, and a project asks one.")
            y = first.y
        if self.former_classes or self.former_labellers:
            frame = y.to_frame()
            for column, former in {
                "label": self.former_classes,
                "annotator": self.former_labellers,
            }.items():
                codes, names = pd.factorize(frame[column])
                frame[column] = np.array(updated(names, former), object)[codes]
            y = Responses.from_frame(frame, items=pool.ids)
        if classes and len(unknown := y.classes[class_codes(y.classes, classes) < 0]):
            raise ValueError(
                f"The answers have {listed(unknown)}, which is none of the classes, "
                f"{listed(classes, 12)}."
            )
        return y

    def read_gold(self, ids: Any, classes: list[Any]) -> Gold:
        if self.gold is None:
            return Gold({}, {}, [])
        known = [*classes, *self.former_classes] or None
        if isinstance(self.gold, Mapping):
            gold = match_gold(list(self.gold), list(self.gold.values()), ids, known)
        else:
            gold = read_gold(self.gold, ids, known, item=self.item, encoding=self.encoding)
        labels = updated(gold.labels.values(), self.former_classes)
        return gold._replace(labels=dict(zip(gold.labels, labels, strict=True)))
