"""What the pages keep beside a project's journal: the items as people see them, and the links."""

import io
import json
import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from sqlite3 import Connection
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.active.storage.store import JOURNAL, NoProject, Store
from unsure_learn.features import Recipe
from unsure_learn.features.images import picture
from unsure_learn.features.items import open_npz
from unsure_learn.io.output import PathLike, atomic_write
from unsure_learn.io.tables import about
from unsure_learn.optimize.threads import thread_count
from unsure_learn.responses.ids import check_items
from unsure_learn.responses.values import as_frame, text_of, texts_of

FILE, RECIPE = "page.sqlite", "recipe.npz"
#: An empty file that says the items have ids, so that the loss of FILE does not go unnoticed.
HAS_IDS = "page.has-ids"
SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE items (row INTEGER PRIMARY KEY, id TEXT, content TEXT, fingerprint TEXT);
CREATE TABLE images (row INTEGER PRIMARY KEY, type TEXT, bytes BLOB);
CREATE TABLE links (key TEXT PRIMARY KEY, name TEXT, token TEXT UNIQUE)
"""
LONGEST_SIDE = 1600
#: These have lost detail already, and would be ten times the size as PNG.
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".heic", ".heif", ".avif", ".webp")


def new_token() -> str:
    return secrets.token_hex(16)


def _configure(db: Connection, settings: dict[str, Any]) -> None:
    rows = ((name, json.dumps(value)) for name, value in settings.items())
    db.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)


def encode_image(source: Any) -> tuple[str, bytes]:
    """A file or Pillow image as pixels alone: its metadata could name the label, or a place."""
    shown = picture(source, LONGEST_SIDE)
    kind = "jpeg" if str(source).lower().endswith(PHOTO_SUFFIXES) else "png"
    file = io.BytesIO()
    shown.save(file, kind, quality=90)
    return f"image/{kind}", file.getvalue()


class Catalogue:
    """Opens the catalogue of the project in `folder`, and starts one if there is none.

    >>> catalogue = Catalogue("hotel")
    >>> catalogue.put(range(2), ids=["a", "b"], texts=["A lovely stay", "Never again"])
    >>> catalogue.ids(2), catalogue.content(1)["text"]
    (['a', 'b'], 'Never again')
    >>> catalogue.close()
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder, self._lock = Path(folder), Lock()
        try:
            self._store = Store(self.folder, FILE)
        except NoProject:
            marked = any((self.folder / name).exists() for name in (HAS_IDS, RECIPE))
            if marked and (self.folder / JOURNAL).exists():
                raise ValueError(
                    f"The project in {folder} has lost its {FILE}, which holds the items' ids. "
                    "Restore it from a backup. Without it, Session.open(...).history() still gives "
                    "every answer, by its item's row in the order added, counting from 0."
                ) from None
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / FILE).touch(mode=0o600)  # the links are passwords
            self._store = Store(self.folder, FILE, create=True)
            with self.transaction(write=True) as db:
                self._store.create(SCHEMA)
                _configure(db, {"owner": new_token(), "secret": new_token()})
        if not (self.folder / HAS_IDS).exists() and self._prefix():
            (self.folder / HAS_IDS).touch()

    @property
    def owner_token(self) -> str:
        return self.setting("owner")

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        with self._lock, self._store.transaction(write=write):
            yield self._store.db

    def first(self, query: str, *values: Any) -> Any:
        with self._lock, self._store.explained():
            return self._store.db.execute(query, values).fetchone()

    def setting(self, name: str) -> Any:
        row = self.first("SELECT value FROM settings WHERE name = ?", name)
        return row and json.loads(row[0])

    def configure(self, **settings: Any) -> None:
        """Set `question`, the page's heading; `instructions`, which labellers can open at any
        time; `order`, the classes in the buttons' order; or `hidden`, columns of the table that
        labellers are not to see."""
        with self.transaction(write=True) as db:
            _configure(db, settings)

    def put(
        self,
        rows: range,
        *,
        ids: Any = None,
        texts: Any = None,
        table: Any = None,
        images: Any = None,
        fingerprints: Any = None,
    ) -> None:
        """Say what to show for some rows of X: a text, a row of a frame, an image, or several.

        `ids` name the items in exports, and are never shown to a labeller.
        """
        table = None if table is None else as_frame(table)
        for name, part in {"ids": ids, "texts": texts, "table": table, "images": images}.items():
            if part is not None and len(part) != len(rows):
                raise ValueError(f"{name} has {len(part):,} entries for {len(rows):,} rows.")
        if ids is not None:
            check_items([*self.ids(rows.start), *map(text_of, ids)])
            (self.folder / HAS_IDS).touch()
        fields: Iterable[Any] = repeat([])
        if table is not None and len(table.columns):
            names = list(map(str, table.columns))
            columns = (texts_of(column.to_numpy(object)) for _, column in table.items())
            fields = (list(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
        words = repeat("") if texts is None else map(text_of, texts)
        pictures = [None] * len(rows) if images is None else list(images)
        contents = (
            json.dumps({"text": text, "fields": pairs, "image": source is not None})
            if text or pairs or source is not None or texts is not None
            else "null"
            for text, pairs, source in zip(words, fields, pictures, strict=False)
        )
        labels = repeat(None) if ids is None else map(text_of, ids)
        entries = zip(rows, labels, contents, fingerprints or repeat(None), strict=False)
        wanted = [pair for pair in zip(rows, pictures, strict=True) if pair[1] is not None]
        # In batches, so that the pages can still write while many images are read.
        with ThreadPoolExecutor(thread_count(None)) as threads:
            for start in range(0, len(wanted), 64):
                batch = wanted[start : start + 64]
                encoded = list(threads.map(lambda pair: (pair[0], *encode_image(pair[1])), batch))
                with self.transaction(write=True) as db:
                    db.executemany("INSERT OR REPLACE INTO images VALUES (?, ?, ?)", encoded)
        with self.transaction(write=True) as db:
            db.executemany("INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?)", entries)

    def content(self, row: int) -> dict[str, Any] | None:
        """What a labeller sees of a row: its text, its fields, and whether it has an image."""
        found = self.first("SELECT content FROM items WHERE row = ?", row)
        content = found and json.loads(found[0])
        if content and content["fields"] and (hidden := self.setting("hidden")):
            content["fields"] = [pair for pair in content["fields"] if pair[0] not in hidden]
        return content

    def table(self, n_items: int, text: str | None = None) -> pd.DataFrame:
        """The fields of every row, hidden ones too, and its text in a column `text` if named."""
        contents = [json.loads(c or "null") or {} for c in self._column("content", n_items)]
        table = pd.DataFrame([dict(c.get("fields", ())) for c in contents], dtype=object)
        if text:
            table.insert(0, text, [content.get("text") for content in contents])
        return table

    def image(self, row: int) -> tuple[str, bytes] | None:
        return self.first("SELECT type, bytes FROM images WHERE row = ?", row)

    def ids(self, n_items: int) -> list[str]:
        """The id of each row; a row that was given none goes by its number."""
        prefix = self._prefix()
        return [given or f"{prefix}{row}" for row, given in enumerate(self._column("id", n_items))]

    def id(self, row: int) -> str:
        found = self.first("SELECT id FROM items WHERE row = ?", row)
        return (found and found[0]) or f"{self._prefix()}{row}"

    def _prefix(self) -> str:
        """Beside items with ids, a bare number could be another item's."""
        return "row " if self.first("SELECT 1 FROM items WHERE id NOT NULL") else ""

    def fingerprints(self, n_items: int) -> list[str | None]:
        return self._column("fingerprint", n_items)

    def _column(self, name: str, n_items: int) -> list[str | None]:
        with self.transaction() as db:
            known = dict(db.execute(f"SELECT row, {name} FROM items"))
        return list(map(known.get, range(n_items)))

    def save_recipe(self, recipe: Recipe) -> None:
        arrays: dict[str, Any] = recipe.to_arrays()
        with atomic_write(self.folder / RECIPE) as file:
            np.savez(file, **arrays)

    def recipe(self) -> Recipe | None:
        """The way from raw items to X, if the project was made from files."""
        if self.setting("layout") is None:
            return None
        with about(self.folder / RECIPE), open_npz(self.folder / RECIPE, "a recipe") as arrays:
            return Recipe.from_arrays(arrays)

    def renew_owner(self) -> str:
        """A new token for the owner's link. The old link stops working."""
        self.configure(owner=new_token())
        return self.owner_token

    def close(self) -> None:
        with self._lock:
            self._store.close()
