"""Raw items: a table, a matrix, or a folder of images."""

import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from scipy import sparse

from unsure_learn._typing import Array, Features
from unsure_learn.features.images import IMAGE_SUFFIXES, image_files, image_name, match_images
from unsure_learn.io.exports import detect_export, read_export
from unsure_learn.io.output import PathLike
from unsure_learn.io.tables import about, check_archive, read_blocks, table_files
from unsure_learn.responses.ids import as_integers, check_items, id_texts
from unsure_learn.responses.layout import (
    TEXTS,
    column_key,
    find_column,
    names_an_id,
    no_column,
    with_joined,
)
from unsure_learn.responses.values import as_frame, is_frame, listed, text_of


@dataclass(frozen=True)
class Items:
    """Items with their `ids`, and either a `table` of raw cells or a matrix `X`.

    >>> items = Items.from_frame({"item": ["rex", "tom"], "weight": [30, 4.5]})
    >>> items[[1]].column("Weight").tolist()
    [4.5]
    """

    ids: Array
    table: pd.DataFrame | None = None
    X: Features | None = None
    #: What the paths of images are relative to.
    folder: Path = Path()
    #: The table is what a file of answers says about its items, so by default only texts count.
    incidental: bool = False
    #: The column that the ids came from.
    id_column: str | None = None

    @classmethod
    def from_frame(cls, frame: Any, item: str | None = None, *, need_ids: bool = False) -> "Items":
        """From a pandas or Polars frame. With no item column the ids are 1, 2, 3, ..."""
        frame = as_frame(frame)
        if any(frame.index.names):
            frame = frame.reset_index()
        frame = frame.set_axis([text_of(name) for name in frame.columns], axis=1)
        if len(twice := frame.columns[frame.columns.duplicated()].drop("", errors="ignore")):
            raise ValueError(f"Two columns are called {twice[0]!r}. Rename one.")
        frame = with_joined(frame, item)
        name = _id_column(list(frame.columns), item)
        if name is not None:
            ids = _tidy_ids(frame[name], frame.attrs.get("typed", True))
        elif need_ids:
            raise no_column("item", frame.columns, next(filter(names_an_id, frame.columns), None))
        else:
            ids = np.arange(1, len(frame) + 1)
        # An id may be the item itself: its text, or the name of its image.
        itself = name and (
            column_key(name) in TEXTS
            or all(image_name(id_) or str(id_).count(" ") > 3 for id_ in ids[:20])
        )
        unused = [""] if itself else ["", name]
        return cls(ids, frame.drop(columns=unused, errors="ignore"), id_column=name)

    @classmethod
    def from_matrix(cls, X: Features, ids: Array) -> "Items":
        if X.ndim != 2 or X.dtype.kind not in "biuf" or 0 in X.shape:
            raise ValueError(
                f"X must be items by numeric features, not {X.dtype} of shape {X.shape}."
            )
        if ids.shape != X.shape[:1]:
            raise ValueError(
                f"The lengths differ: X has {X.shape[0]:,} rows and item has {ids.size:,} ids."
            )
        ids = check_items(_tidy_ids(ids, True))
        if not (finite := np.isfinite(X.data if sparse.issparse(X) else X)).all():
            at = int(finite.argmin())
            row = X.indptr.searchsorted(at, "right") - 1 if sparse.issparse(X) else at // X.shape[1]
            raise ValueError(f"X has NaN or infinity, first for item {listed([ids[row]])}.")
        return cls(ids, X=X)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Any) -> "Items":
        table = None if self.table is None else self.table.iloc[rows]
        return replace(
            self, ids=self.ids[rows], table=table, X=None if self.X is None else self.X[rows]
        )

    def columns(self, names: Iterable[str]) -> list[pd.Series]:
        """The columns of these names, in any letter case."""
        names = [names] if isinstance(names, str) else names
        table = pd.DataFrame() if self.table is None else self.table
        known = {column_key(name): name for name in table.columns}
        found = {name: name if name in table else known.get(column_key(name)) for name in names}
        if lacking := [name for name in found if found[name] is None]:
            has = listed(table.columns, 12) or "no named columns"
            raise ValueError(f"The items have no column {listed(lacking)}. They have {has}.")
        return [table[name] for name in found.values()]

    def vectors(self, name: str) -> Features:
        """A column that holds a list of numbers for each item, as a matrix."""
        cells = self.column(name).tolist()
        try:
            X = np.array(cells, np.float64)
        except (TypeError, ValueError):
            raise ValueError(
                f"Column {name!r} must hold a list of numbers for each item, all of one length."
            ) from None
        return Items.from_matrix(X, self.ids).X

    def column(self, name: str) -> pd.Series:
        return self.columns([name])[0]


def read_items(
    path: PathLike,
    *,
    item: str | None = None,
    encoding: str = "utf-8",
    as_text: Collection[str] = (),
    known: Any = None,
    need_ids: bool = False,
) -> Items:
    """Read a table or an export, an .npz with arrays `X` and `item`, or a folder of images.

    The ids are in the column `item` if there is one, or else in one with a usual name. Failing
    that they are 1, 2, 3, ..., unless `need_ids`. The columns `as_text` are never read as
    numbers. An image's id is its path in the folder, or the one of the `known` ids that names it;
    `known` may also map ids to the images' addresses. A folder of tables is one table.

    >>> _ = Path("pets.csv").write_text("item,weight\\nrex,30\\ntom,4.5\\n")
    >>> read_items("pets.csv").ids.tolist()
    ['rex', 'tom']
    """
    with about(path):
        if holds_images(Path(path)):
            return _read_images(Path(path), known)
        items = join_items(
            [part for part, _ in _blocks(path, item, encoding, as_text, need_ids, True)]
        )
        check_items(items.ids)
        return items


def read_item_blocks(
    path: PathLike,
    *,
    item: str | None = None,
    encoding: str = "utf-8",
    as_text: Collection[str] = (),
    need_ids: bool = False,
) -> Iterator[tuple[Items, float]]:
    """`read_items` in blocks of rows, each with the share of the whole that is done.

    A CSV or Parquet file, or a folder of them, is read in bounded memory; anything else is one
    block. An id that is repeated is noticed only within a block.

    >>> _ = Path("pets.csv").write_text("weight\\n4.5\\n30\\n")
    >>> [(items.ids.tolist(), done) for items, done in read_item_blocks("pets.csv")]
    [([1, 2], 1.0)]
    """
    with about(path):
        if holds_images(Path(path)):
            yield _read_images(Path(path), None), 1.0
            return
        for items, done in _blocks(path, item, encoding, as_text, need_ids, False):
            check_items(items.ids)
            yield items, done


def join_items(parts: list[Items]) -> Items:
    """Parts of one table or matrix, end to end."""
    first, *rest = parts = [part for part in parts if len(part)] or parts[:1]
    if not rest:
        return first
    ids = [part.ids for part in parts]
    ids = list(map(id_texts, ids)) if len({part.dtype.kind for part in ids}) > 1 else ids
    if first.table is None:
        stack: Any = sparse.vstack if sparse.issparse(first.X) else np.vstack
        return replace(first, ids=np.concatenate(ids), X=stack([part.X for part in parts]))
    table = pd.concat([part.table for part in parts], ignore_index=True)
    table.attrs = first.table.attrs
    return replace(first, ids=np.concatenate(ids), table=table)


def holds_images(path: Path) -> bool:
    """Whether a path is a folder of images, and not of tables."""
    return path.is_dir() and (
        any(file.suffix.lower() in IMAGE_SUFFIXES for file in path.rglob("*"))
        or not table_files(path)
    )


def _blocks(
    path: PathLike,
    item: str | None,
    encoding: str,
    as_text: Collection[str],
    need_ids: bool,
    whole: bool,
) -> Iterator[tuple[Items, float]]:
    if Path(path).suffix.lower() == ".npz":
        yield _read_matrix(Path(path)), 1.0
        return
    kept, names = set(map(column_key, as_text)), [*as_text, *filter(None, [item])]

    def numbers(header: list[str]) -> list[str]:
        if detect_export(pd.DataFrame([header], columns=header, dtype=object)):
            return []
        ids = {*map(column_key, (item or "").split("+")), column_key(_id_column(header, item))}
        return [name for name in header if column_key(name) not in kept | ids]

    files = table_files(Path(path)) if Path(path).is_dir() else [Path(path)]
    rows, first = 0, None
    for number, file in enumerate(files):
        blocks = read_blocks(file, names, encoding, numbers, whole=whole)
        for frame, done in blocks:
            with about(file):
                if tool := detect_export(frame):  # whose rows make sense only together
                    if rest := [block for block, _ in blocks]:
                        frame, done = pd.concat([frame, *rest], ignore_index=True), 1.0
                    export = read_export(frame, tool)
                    items = content_items(export.items(export.id_field(item)))
                else:
                    items = Items.from_frame(frame, item, need_ids=need_ids)
                    if items.id_column is None:
                        items = replace(items, ids=items.ids + rows)
                first = first or items
                items = _with_columns_of(first, items)
            rows += len(items)
            yield replace(items, folder=file.parent), (number + done) / len(files)


def _with_columns_of(first: Items, items: Items) -> Items:
    """A later part of a table, with its columns spelt and ordered as in the first."""
    assert first.table is not None and items.table is not None  # noqa: PT018
    names = list(first.table.columns)
    if list(items.table.columns) == names:
        return items
    table = items.table[[column.name for column in items.columns(names)]]
    return replace(items, table=table.set_axis(names, axis=1))


def as_items(items: Any) -> Items:
    """From `Items`, a frame, a dict of columns, a list of texts or a matrix."""
    if isinstance(items, Items):
        return items
    if isinstance(items, list | tuple | pd.Series) and pd.api.types.infer_dtype(items) == "string":
        items = {"text": list(items)}
    if is_frame(items) or isinstance(items, dict):
        return Items.from_frame(items)
    X = sparse.csr_array(items) if sparse.issparse(items) else np.asarray(items)
    return Items.from_matrix(X, np.arange(X.shape[0] if X.ndim else 0))


def content_items(content: pd.DataFrame) -> Items:
    """Items from what a file of answers says about them, indexed by id."""
    return Items(_tidy_ids(content.index.to_numpy(), False), content, incidental=True)


def _id_column(names: list[str], item: str | None) -> Any:
    named = item is not None and column_key(item) in map(column_key, names)
    found = find_column(names, "item", item if named else None)
    if not named and column_key(found) in ("question", "document", "subject", "example"):
        return None  # these hold an item's text more often than its id
    return "" if found is None and names[:1] == [""] else found


def _tidy_ids(ids: Any, typed: bool) -> Array:
    if (
        not typed
        and isinstance(ids.dtype, pd.StringDtype)
        and (numbers := as_integers(ids)) is not None
    ):
        return numbers  # with no object for each id
    ids = np.asarray(ids)
    if ids.dtype.kind in "iu":
        return ids
    texts = id_texts(ids)
    numbers = None if typed and isinstance(next(iter(ids), ""), str) else as_integers(texts)
    return texts if numbers is None else numbers


@contextmanager
def open_npz(path: Path, what: str) -> Iterator[Any]:
    """An .npz file's arrays. Any sign of damage becomes one error."""
    with path.open("rb") as file:
        try:
            if file.read(2) != b"PK":
                raise BadZipFile("it is not an .npz archive")
            check_archive(path, file)
            with np.load(file, allow_pickle=False) as arrays:
                yield arrays
        except (
            *(BadZipFile, EOFError, LookupError, OSError, RuntimeError, SyntaxError),
            *(AttributeError, TokenError, TypeError, ValueError, zlib.error),
        ) as error:
            if str(error).startswith("The file expands"):
                raise
            if "allow_pickle" in str(error):
                raise ValueError(
                    "The file holds Python objects, which are unsafe to load. Save ids as text, "
                    "with item=np.asarray(ids, str)."
                ) from None
            raise ValueError(f"The file is damaged, or is not {what} ({error}).") from None


def _read_matrix(path: Path) -> Items:
    with open_npz(path, "an .npz file with arrays X and item") as arrays:
        if "indptr" in arrays and arrays.get("format", np.array("csr")).astype(str) == "csr":
            parts = arrays["data"], arrays["indices"], arrays["indptr"]
            X = sparse.csr_array(parts, shape=tuple(arrays["shape"]))
            X.check_format(full_check=True)
        else:
            X = arrays["X"]
        ids = arrays["item"]
    return Items.from_matrix(X, ids)


def _read_images(folder: Path, known: Any) -> Items:
    files = image_files(folder)
    if not isinstance(known, Mapping):
        known = {item: item for item in (() if known is None else known)}
    matched = match_images(files, known)
    taken = set(matched.values())
    pairs = [*matched.items(), *((file, file) for file in files if file not in taken)]
    ids, files = map(list, zip(*sorted(pairs, key=lambda pair: pair[::-1]), strict=True))
    return Items(check_items(ids), pd.DataFrame({"image": files}, dtype=object), folder=folder)
