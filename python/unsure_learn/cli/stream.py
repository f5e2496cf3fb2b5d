"""A file of items that is read block by block, and so may be larger than memory."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from unsure_learn._typing import Array, Progress
from unsure_learn.cli.console import progress
from unsure_learn.features import Items, read_item_blocks
from unsure_learn.features.items import holds_images, join_items
from unsure_learn.io.tables import about
from unsure_learn.responses import check_items, find_ids, match_items
from unsure_learn.responses.ids import id_texts

_CODE = r"(?:[0+]\d+|\d{12,})$"


@dataclass
class ItemStream:
    """The arguments are those of `read_item_blocks`."""

    path: Path
    item: str | None
    encoding: str
    as_text: Collection[str] = ()
    need_ids: bool = True
    #: After `gather`: the number of items, and the ids of its sample, in a random order.
    size: int = field(default=0, init=False)
    sample: Array = field(default_factory=partial(np.empty, 0), init=False)
    _gathered: Array = field(default_factory=partial(np.empty, 0, int), init=False)
    _only_block: Items | None = field(default=None, init=False)

    def blocks(self, stage: str) -> Iterator[tuple[Items, Progress]]:
        """Each block, with a callback for the progress of the work on it."""
        source = [(self._only_block, 1.0)] if self._only_block else self._read(self.as_text)
        with progress() as report:

            def step(start: float, end: float, _: str, share: float) -> None:
                report(stage, start + share * (end - start))

            start, number = 0.0, 0
            report(stage, start)
            for number, (items, end) in enumerate(source, 1):  # noqa: B007
                yield items, partial(step, start, end)
                report(stage, start := end)
        self._only_block = items if number == 1 else None

    def gather(self, wanted: Any, size: int = 0, rng: Any = None) -> Items:
        """Those of the `wanted` ids that are there, and a uniform sample of `size` of all."""
        kept, places, wanted = [], [], _keys(wanted)
        drawn: list[Items] = []
        keys, positions, self.size = np.empty(0), np.empty(0, int), 0
        for items, _ in self.blocks("Reading the items"):
            rows = np.flatnonzero(compute.is_in(_keys(items.ids), wanted) if len(wanted) else [])
            kept.append(items[rows])
            places.append(self.size + rows)
            if size:  # each item gets a random key, and the lowest keys are the sample
                new = rng.random(len(items))
                rows = np.flatnonzero(new < (keys[-1] if len(keys) == size else 1))
                rows = rows[new[rows].argsort()[:size]]
                keys, positions = np.append(keys, new[rows]), np.append(positions, self.size + rows)
                best = keys.argsort(kind="stable")[:size]
                keys, positions = keys[best], positions[best]
                drawn = [join_items([*drawn, items[rows]])[best]]
            self.size += len(items)
        self.sample = drawn[0].ids if drawn else self.sample
        self._gathered, first = np.unique(np.concatenate([*places, positions]), return_index=True)
        items = join_items([*kept, *drawn])[first]
        with about(self.path):
            check_items(items.ids)
        return items

    def others(self, stage: str) -> Iterator[tuple[Items, Progress]]:
        """As `blocks`, without the items that `gather` gave."""
        start = 0
        for items, step in self.blocks(stage) if len(self._gathered) < self.size else ():
            low, high = self._gathered.searchsorted([start, start + len(items)])
            rows = np.delete(np.arange(len(items)), self._gathered[low:high] - start)
            start += len(items)
            if len(rows):
                yield items[rows], step

    def content(self, ids: Array, gathered: Items | None = None) -> Items:
        """The items of these ids, in their order, as people should see them.

        The file is read again only if the `gathered` items will not do.
        """
        first = gathered or next(self._read(()))[0]
        codes = []
        if first.table is not None and not first.table.attrs.get("typed", True):
            # A postcode or a long reference would lose digits as a number.
            table: Any = next(self._read(list(first.table.columns)))[0].table
            codes = [
                name for name in table if table[name][:1000].astype(str).str.match(_CODE).any()
            ]
        if gathered is None or codes or (find_ids(ids, gathered.ids) < 0).any():
            gathered = (replace(self, as_text=codes) if codes else self).gather(ids)
        with about(self.path):
            return gathered[match_items(ids, gathered.ids)]

    def _read(self, as_text: Collection[str]) -> Iterator[tuple[Items, float]]:
        return read_item_blocks(
            self.path,
            item=self.item,
            encoding=self.encoding,
            as_text=as_text,
            need_ids=self.need_ids,
        )


def _keys(ids: Array) -> Any:
    """Ids as text in lower case, as answers may spell them in another."""
    texts = pa.array(ids if ids.dtype.kind in "iu" else id_texts(ids)).cast(pa.large_string())
    return compute.utf8_lower(texts)


def check_outside(out: Path, features: Path | None) -> None:
    """A file that is written into a folder of tables would be read as items the next time."""
    if features and features.resolve() in out.resolve().parents and not holds_images(features):
        raise ValueError(
            f"{out} is inside {features}, which holds the items. Choose another --out."
        )
