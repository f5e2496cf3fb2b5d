"""What the `label` command was given, and how its files are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unsure_learn.features import FeatureOptions, Items, read_items
from unsure_learn.io import read_gold
from unsure_learn.io.gold import Gold
from unsure_learn.responses import find_ids
from unsure_learn.responses.values import listed


@dataclass(frozen=True)
class Plan:
    folder: Path
    #: What is shown, and what is learnt from: the same file, unless both were given.
    items: Path | None
    features: Path | None
    gold: Path | None
    options: FeatureOptions
    item: str | None
    encoding: str
    classes: list[str]
    show: list[str]
    strategy: str | None
    seed: int | None

    def _read(self, path: Path | None, as_text: Sequence[str] = (), **more: Any) -> Items:
        assert path
        as_text = [*self.options.text, *self.options.category, *as_text]
        return read_items(path, item=self.item, encoding=self.encoding, as_text=as_text, **more)

    def read_items(self) -> tuple[Items, Items]:
        """The items as they are shown and as they are learnt from, row for row."""
        if self.items == self.features:
            items = self._read(self.items)
            return items, items
        features = self._read(self.features, need_ids=True)
        items = self._read(self.items, need_ids=True, known=features.ids)
        rows = find_ids(items.ids, features.ids)
        if (rows < 0).any():
            raise ValueError(f"{self.features} has no row for {listed(items.ids[rows < 0])}.")
        return items, features[rows]

    def as_typed(self, items: Items, columns: list[str]) -> Items:
        """With these columns read again as text, so that a labeller sees 007 and not 7."""
        numbers = [
            str(column.name) for column in items.columns(columns) if column.dtype.kind in "if"
        ]
        return self._read(self.items, numbers) if numbers else items

    def read_gold(self, ids: Any, classes: list[Any]) -> Gold:
        if self.gold is None:
            return Gold({}, {}, [])
        return read_gold(self.gold, ids, classes or None, item=self.item, encoding=self.encoding)
