"""The parts of a recipe. Each turns some columns of the items into some columns of X.

A part's fields are arrays, or values that JSON can hold, and are stored in the model file.
"""

import re
from dataclasses import dataclass
from typing import ClassVar
from unicodedata import normalize

import numpy as np
import pandas as pd
from scipy import sparse

from unsure_core._ngrams import count_ngrams
from unsure_learn._typing import Array, Features, Floats, Progress
from unsure_learn.features.encoders import embed
from unsure_learn.features.items import Items
from unsure_learn.features.networks import EDITION
from unsure_learn.features.numbers import read_numbers
from unsure_learn.responses.labels import label_key
from unsure_learn.responses.values import factorize, listed, texts_of

MAX_CATEGORIES = 10_000
MAX_NGRAMS = 100_000


def scaling(X: Array, series: Array | None = None) -> tuple[Floats, Floats]:
    """A centre and a factor for each column.

    Many columns of like spread are an embedding, pixels or principal components. Their spreads
    carry information, so they share one factor. Other columns each get unit variance. Only
    columns with the same number in `series` may share.
    """
    centre = X.mean(axis=0, dtype=np.float64)
    squares = np.zeros(X.shape[1])
    for start in range(0, len(X), 4096):
        block = X[start : start + 4096] - centre
        squares += np.einsum("ij,ij->j", block, block)
    spread = np.sqrt(squares / len(X))
    if not np.isfinite(spread).all():
        raise ValueError("The features have numbers too large to square (above 1e150).")
    varies = spread > 1e-12 * np.abs(centre)
    series = np.zeros(len(spread), np.intp) if series is None else series
    for number in np.flatnonzero(np.bincount(series[varies]) >= 10):
        alike = varies & (series == number)
        low, middle, high, top = np.quantile(spread[alike], [0.1, 0.5, 0.9, 1])
        if top < 4 * low or (alike.sum() >= 16 and high < 40 * low and top < 30 * middle):
            spread[alike] = np.sqrt(np.mean(spread[alike] ** 2))
    return centre, np.divide(1, spread, out=np.zeros_like(spread), where=varies)


def _scale(X: Array, centre: Floats, factor: Floats, out: Array) -> Array:
    for start in range(0, len(X), 1024):
        rows = slice(start, start + 1024)
        np.multiply(X[rows] - centre, factor, out=out[rows])
    return out


@dataclass
class Vectors:
    """A matrix, or the lists in one column, by position. A sparse one is not centred."""

    kind: ClassVar[str] = "matrix"
    columns: list[str]
    centre: Floats
    factor: Floats

    @classmethod
    def fit(cls, X: Features, *name: str) -> tuple["Vectors", Features]:
        if sparse.issparse(X):
            # Counts and weights keep their proportions; only outsize columns are cut down.
            top = abs(X).max(axis=0).toarray().ravel().astype(np.float64)
            limit = 30 * np.median(top[top > 0]) if top.any() else 1.0
            part = cls(
                [], np.zeros(len(top)), np.where(top > limit, limit / 30 / top.clip(limit), 1)
            )
        else:
            part = cls(list(name), *scaling(X))
        return part, part._apply(X)

    def __len__(self) -> int:
        return len(self.factor)

    def transform(self, items: Items, decimal: str | None, progress: Progress | None) -> Features:
        X = items.vectors(self.columns[0]) if self.columns else items.X
        if X is None or X.shape[1] != len(self):
            wanted = f"lists {listed(self.columns)}" if self.columns else "an .npz file"
            got = "a table" if X is None else f"{X.shape[1]:,}"
            raise ValueError(f"The model takes {wanted} with {len(self):,} columns, not {got}.")
        return self._apply(X)

    def _apply(self, X: Features) -> Features:
        if sparse.issparse(X) and not self.centre.any():
            return sparse.csr_array(X.multiply(self.factor))
        out = np.empty(X.shape, np.result_type(X.dtype, np.float32))
        return _scale(X.toarray() if sparse.issparse(X) else X, self.centre, self.factor, out)


@dataclass
class Numbers:
    """A gap takes its column's mean, and sets a flag if the column had gaps when fitted."""

    kind: ClassVar[str] = "numbers"
    columns: list[str]
    centre: Floats
    factor: Floats
    flagged: Array

    @classmethod
    def fit(cls, columns: list[str], X: Floats, weight: float) -> tuple["Numbers", Features]:
        gaps = np.isnan(X)
        flagged = np.flatnonzero(gaps.any(axis=0))
        for k in flagged:
            X[gaps[:, k], k] = X[~gaps[:, k], k].mean()
        # Only a numbered series, such as pc1, pc2, ..., can be an embedding.
        series = pd.factorize(np.array([re.sub(r"\d+", "0", name) for name in columns]))[0]
        centre, factor = scaling(X, series)
        part = cls(columns, centre, weight * factor, flagged)
        return part, part._apply(X, gaps)

    def __len__(self) -> int:
        return len(self.columns) + len(self.flagged)

    def transform(self, items: Items, decimal: str | None, progress: Progress | None) -> Features:
        X = read_numbers(items.columns(self.columns), items.ids, decimal)
        gaps = np.isnan(X)
        np.copyto(X, self.centre, where=gaps)
        return self._apply(X, gaps)

    def _apply(self, X: Floats, gaps: Array) -> Floats:
        out = np.empty((len(X), len(self)))
        _scale(X, self.centre, self.factor, out[:, : X.shape[1]])
        out[:, X.shape[1] :] = gaps[:, self.flagged]
        return out


@dataclass
class Category:
    """One column for each value seen twice or more, a gap included. Other values set none."""

    kind: ClassVar[str] = "category"
    columns: list[str]
    values: list[str]

    @classmethod
    def fit(cls, name: str, items: Items) -> tuple["Category", Features]:
        codes, keys = cls._keys(name, items)
        values, same = np.unique(np.array(keys, object), return_inverse=True)
        uses = np.bincount(same[codes], minlength=len(values))
        kept = np.argsort(-uses, kind="stable")[:MAX_CATEGORIES]
        part = cls([name], sorted(values[kept[uses[kept] > 1]]))
        return part, part._apply(codes, keys)

    def __len__(self) -> int:
        return len(self.values)

    def transform(self, items: Items, decimal: str | None, progress: Progress | None) -> Features:
        return self._apply(*self._keys(self.columns[0], items))

    @staticmethod
    def _keys(name: str, items: Items) -> tuple[Array, list[str]]:
        codes, distinct = factorize(items.column(name))
        return codes, [*map(label_key, distinct), ""]

    def _apply(self, codes: Array, keys: list[str]) -> Features:
        position = {value: k for k, value in enumerate(self.values)}
        column = np.array([position.get(key, -1) for key in keys], np.int32)[codes]
        indptr = np.append(0, (column >= 0).cumsum()).astype(np.int32)
        parts = np.ones(indptr[-1], np.float32), column[column >= 0], indptr
        return sparse.csr_array(parts, shape=(len(codes), len(self)))


@dataclass
class Text:
    """Tf-idf of words, word pairs and runs of 3 and 4 characters, with rows of unit length."""

    kind: ClassVar[str] = "text"
    columns: list[str]
    hashes: Array
    idf: Array

    @classmethod
    def fit(cls, name: str, items: Items) -> tuple["Text", Features]:
        parts, hashes = count_ngrams(cls._texts(name, items))
        uses = np.bincount(parts[1], minlength=len(hashes))
        kept = np.flatnonzero(uses >= min(2, uses.max(initial=1)))
        if len(kept) > MAX_NGRAMS:
            kept = kept[np.lexsort((hashes[kept], -uses[kept]))[:MAX_NGRAMS]]
        kept = kept[hashes[kept].argsort()]
        idf = 1 + np.log((1 + len(items)) / (1 + uses[kept]))
        part = cls([name], hashes[kept], idf.astype(np.float32))
        counts = sparse.csr_array(parts, (len(items), len(hashes)))
        # Going by way of columns also sorts each row, as the estimators need.
        return part, part._weigh(counts.tocsc()[:, kept].tocsr())

    def __len__(self) -> int:
        return len(self.hashes)

    def transform(self, items: Items, decimal: str | None, progress: Progress | None) -> Features:
        parts, _ = count_ngrams(self._texts(self.columns[0], items), self.hashes)
        return self._weigh(sparse.csr_array(parts, (len(items), len(self))))

    @staticmethod
    def _texts(name: str, items: Items) -> list[str]:
        texts = texts_of(items.column(name).to_numpy(object))
        return [t.lower() if t.isascii() else normalize("NFKC", t).casefold() for t in texts]

    def _weigh(self, X: Features) -> Features:
        np.log(X.data, out=X.data)
        X.data += 1
        X.data *= self.idf[X.indices]
        sizes = np.diff(X.indptr)
        lengths = np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1][sizes > 0]))
        X.data /= np.repeat(lengths, sizes[sizes > 0])
        return X


@dataclass
class Encoded:
    """A pretrained encoder's embedding of a column of texts, or of paths to images."""

    kind: ClassVar[str] = "encoded"
    columns: list[str]
    encoder: str
    images: bool
    centre: Floats
    #: The embedding of a fixed input, which tells if the encoder has changed since.
    probe: Array
    #: How the inputs are prepared and pooled. Files that do not say were written with the first.
    edition: int = 1

    @classmethod
    def fit(
        cls, name: str, items: Items, encoder: str, images: bool, progress: Progress | None
    ) -> tuple["Encoded", Features]:
        X, probe = embed(encoder, cls._inputs(name, items, images), images, EDITION, progress)
        part = cls([name], encoder, images, X.mean(axis=0), probe, EDITION)
        return part, X - part.centre

    def __len__(self) -> int:
        return len(self.centre)

    def transform(self, items: Items, decimal: str | None, progress: Progress | None) -> Features:
        inputs = self._inputs(self.columns[0], items, self.images)
        X, probe = embed(self.encoder, inputs, self.images, self.edition, progress)
        if probe.shape != self.probe.shape or probe @ self.probe < 0.995:
            raise ValueError(f"The encoder {self.encoder} has changed since the model was fitted.")
        return X - self.centre

    @staticmethod
    def _inputs(name: str, items: Items, images: bool) -> list[str]:
        cells = texts_of(items.column(name).to_numpy(object)).tolist()
        if not images:
            return cells
        for item, cell in zip(items.ids, cells, strict=True):
            if not (items.folder / cell).is_file():
                raise ValueError(
                    f"The image of item {listed([item])} is {cell!r}, which is no file here. "
                    "Images are not downloaded: put them in a folder, and give that as the items."
                )
        return [str(items.folder / cell) for cell in cells]


Part = Vectors | Numbers | Category | Text | Encoded
