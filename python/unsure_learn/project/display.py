"""Which columns of the items a labeller sees, and as what."""

import re
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from scipy import sparse

from unsure_learn.features import FeatureOptions, Items
from unsure_learn.features.images import IMAGE_SUFFIXES
from unsure_learn.features.kinds import column_kinds
from unsure_learn.project.catalogue import Catalogue
from unsure_learn.responses.layout import column_key
from unsure_learn.responses.values import listed, text_of, texts_of

READABLE = ("numbers", "category", "text", "dates")
#: More columns of numbers than this are an embedding or the like, which nobody reads.
MOST_NUMBERS = 50
_CODE = re.compile(r"[\d_/\\@]")


class NothingToShow(ValueError):
    """The items have no column that a person can read."""


def _names_files(column: pd.Series) -> bool:
    cells = list(filter(None, map(text_of, column.iloc[:1000])))
    return bool(cells) and all(c.lower().endswith(IMAGE_SUFFIXES) and "://" not in c for c in cells)


def _holds_words(items: Items, name: str, kinds: dict[str, str]) -> bool:
    """Whether a column in which every value differs is of names, and not of codes or addresses,
    which may spell out the label."""
    if kinds[name] != "every value differs":
        return False
    cells = items.column(name).iloc[:1000]
    return sum(not _CODE.search(text_of(cell)) for cell in cells) > 0.8 * len(cells)


class Display(NamedTuple):
    image: str | None
    text: str | None
    fields: list[str]

    @classmethod
    def choose(cls, items: Items, show: Sequence[str], options: FeatureOptions) -> "Display":
        """The columns `show=`, else the image and those that a person can read."""
        if items.table is None and not show:
            return cls(None, None, [])
        kinds = column_kinds(items, replace(options, encoder=None))
        columns = items.columns(show or kinds)
        images = [str(column.name) for column in columns if _names_files(column)]
        if show and len(images) > 1:
            raise ValueError(f"The page shows one image, but `show=` names {listed(images)}.")
        image = next(iter(images), None)
        names = [str(column.name) for column in columns if column.name not in images]
        if not show:
            names = [
                name
                for name in names
                if kinds[name] in READABLE or _holds_words(items, name, kinds)
            ]
            if len(numbers := [name for name in names if kinds[name] == "numbers"]) > MOST_NUMBERS:
                rest = [name for name in names if kinds[name] != "numbers"]
                enough = image or "text" in kinds.values()
                names = rest if enough else rest + numbers[:MOST_NUMBERS]
        if not (image or names):
            raise NothingToShow("No column of the items is fit to show. Name one with `show=`.")
        texts = [name for name in names if kinds[name] == "text"]
        text = texts[0] if len(texts) == 1 else None
        return cls(image, text, [name for name in names if name != text])

    @classmethod
    def of(cls, catalogue: Catalogue) -> "Display":
        if (stored := catalogue.setting("layout")) is None:
            raise ValueError(
                "This project was made from a matrix: use Session.add_items and its Catalogue."
            )
        return cls(**stored)

    def columns(self) -> list[str]:
        return [*filter(None, (self.image, self.text)), *self.fields]

    def widened(self, items: Items, show: Sequence[str]) -> "Display":
        """With the columns of `show` that it lacks, as further fields."""
        named = (str(column.name) for column in items.columns(show))
        known = set(map(column_key, self.columns()))
        return self._replace(fields=self.fields + [n for n in named if column_key(n) not in known])

    def all_but(self, show: Sequence[str]) -> list[str]:
        """The fields to hide, so that a project that exists shows only `show=`."""
        wanted, fixed = set(map(column_key, show)), list(filter(None, (self.image, self.text)))
        if not set(map(column_key, fixed)) <= wanted <= set(map(column_key, self.columns())):
            raise ValueError(
                f"`show=` can now only choose among {listed(self.columns(), 12)}"
                + (f", and must keep {listed(fixed)}." if fixed else ".")
                + " For another column, give all the items again with `items=`."
            )
        return [name for name in self.fields if column_key(name) not in wanted]

    def files(self, items: Items) -> list[Path | None]:
        names = map(text_of, items.column(self.image)) if self.image else [""] * len(items)
        return [items.folder / name.replace("\\", "/") if name else None for name in names]

    def put(self, catalogue: Catalogue, first: int, items: Items, marks: list[str]) -> None:
        fields = dict(zip(self.fields, items.columns(self.fields), strict=True))
        catalogue.put(
            range(first, first + len(items)),
            ids=items.ids,
            texts=items.column(self.text) if self.text else None,
            table=fields or None,
            images=self.files(items) if self.image else None,
            fingerprints=marks,
        )

    def fingerprints(self, items: Items) -> list[str]:
        """A digest of what each item shows, to tell the same item from another with its id."""
        if items.X is None:
            columns = (texts_of(c.to_numpy(object)) for c in items.columns(self.columns()))
            # A file that was saved again may have other line ends inside its cells.
            rows = (" ".join("\0".join(row).split()) for row in zip(*columns, strict=True))
            contents = (row.encode(errors="replace") for row in rows)
        elif sparse.issparse(items.X):
            X = items.X
            spans = map(slice, X.indptr, X.indptr[1:])
            contents = (X.indices[s].tobytes() + X.data[s].tobytes() for s in spans)
        else:
            contents = (row.tobytes() for row in items.X)
        return [
            blake2b(content + (file.read_bytes() if file else b""), digest_size=8).hexdigest()
            for content, file in zip(contents, self.files(items), strict=True)
        ]
