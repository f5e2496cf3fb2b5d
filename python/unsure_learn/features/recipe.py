"""The way from raw items to X, learnt once and kept in the model file."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from unsure_learn._typing import Array, Features, Progress
from unsure_learn.features.items import Items, as_items
from unsure_learn.features.kinds import ALL_KINDS, FeatureOptions, column_kinds
from unsure_learn.features.numbers import read_numbers
from unsure_learn.features.parts import Category, Encoded, Numbers, Part, Text, Vectors
from unsure_learn.responses.layout import column_key
from unsure_learn.responses.values import counted, listed

_PARTS = {part.kind: part for part in get_args(Part)}
_MOST_DENSE_CATEGORIES = 200


class NoFeatures(ValueError):
    """None of the items' columns can be used."""


@dataclass
class Recipe:
    """Turns items into X. Columns are matched by name, and any others are ignored.

    >>> recipe, X = Recipe.fit({"weight": [10, 30]})
    >>> recipe.transform({"Weight": [20, 40], "name": ["a", "b"]}).tolist()
    [[0.0], [2.0]]
    """

    parts: list[Part]
    #: The columns that are no features, each with the reason. Not stored.
    left_out: dict[str, str] = field(default_factory=dict)

    @classmethod
    def fit(
        cls, items: Any, options: FeatureOptions | None = None, progress: Progress | None = None
    ) -> tuple["Recipe", Features]:
        """The recipe for `Items`, a frame or a matrix, and their X."""
        items, options = as_items(items), options or FeatureOptions()
        if options.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {options.decimal!r}.")
        kinds = column_kinds(items, options)
        names = {
            kind: sorted((n for n in kinds if kinds[n] == kind), key=column_key)
            for kind in ALL_KINDS
        }
        encoder = options.encoder
        if encoder and not names["text"] + names["image"]:
            raise ValueError(
                "The encoder has no texts or images to encode. Name them with `text=`."
            )

        fitted: list[tuple[Part, Features]] = [] if items.X is None else [Vectors.fit(items.X)]
        if names["numbers"]:
            X = read_numbers(
                items.columns(names["numbers"]), items.ids, _decimal(items, options.decimal)
            )
            # A text or an image is a row of length 1, and the numbers together weigh as much.
            weight = X.shape[1] ** -0.5 if names["text"] + names["image"] else 1.0
            fitted.append(Numbers.fit(names["numbers"], X, weight))
        fitted += [Vectors.fit(items.vectors(name), name) for name in names["vector"]]
        fitted += [Category.fit(name, items) for name in names["category"]]
        if encoder is None:
            fitted += [Text.fit(name, items) for name in names["text"]]
        else:
            encoder = str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
            for name in names["text"] + names["image"]:
                fitted.append(Encoded.fit(name, items, encoder, name in names["image"], progress))

        left_out = {name: kind for name, kind in kinds.items() if kind not in ALL_KINDS}
        left_out |= {part.columns[0]: "no value recurs" for part, _ in fitted if not len(part)}
        fitted = [(part, X) for part, X in fitted if len(part)]
        if not fitted:
            reasons = "; ".join(f"{name!r}: {why}" for name, why in list(left_out.items())[:8])
            raise NoFeatures(f"No column can be a feature ({reasons or 'there are only ids'}).")
        recipe = cls([part for part, _ in fitted], left_out)
        return recipe, recipe._stack([X for _, X in fitted])

    @classmethod
    def identity(cls, n_columns: int) -> "Recipe":
        """For a model fitted on a matrix as it was."""
        return cls([Vectors([], np.zeros(n_columns), np.ones(n_columns))])

    @property
    def n_features(self) -> int:
        return sum(map(len, self.parts))

    def items(self, items: Any) -> Items:
        """As `Items`. If the recipe reads one column, they may be just its cells."""
        names = self.columns(*ALL_KINDS)
        if len(names) == 1 and isinstance(items, list | tuple | pd.Series):
            items = {names[0]: list(items)}
        return as_items(items)

    def transform(
        self, items: Any, progress: Progress | None = None, decimal: str | None = None
    ) -> Features:
        """X for new `Items`, a frame, a matrix or a list of texts."""
        items = self.items(items)
        decimal = _decimal(items, decimal)
        return self._stack([part.transform(items, decimal, progress) for part in self.parts])

    def columns(self, *kinds: str) -> list[str]:
        """The columns read as "numbers", "category", "text", "image" or "vector"."""
        return [name for part in self.parts if _kind(part) in kinds for name in part.columns]

    def feature_names(self) -> list[str]:
        """A name for each column of X. A text's n-grams are stored as hashes, and so numbered."""
        names: list[str] = []
        for part in self.parts:
            if isinstance(part, Numbers):
                names += [*part.columns, *(f"{part.columns[k]}_missing" for k in part.flagged)]
            elif isinstance(part, Category):
                names += [f"{part.columns[0]}_{value or 'missing'}" for value in part.values]
            else:
                stem = f"{part.columns[0]}_" if part.columns else "x"
                names += [f"{stem}{k}" for k in range(len(part))]
        return names

    def describe(self) -> str:
        said = [f"{kind} {listed(names)}" for kind in ALL_KINDS if (names := self.columns(kind))]
        said += {f"encoded by {p.encoder}" for p in self.parts if isinstance(p, Encoded)}
        return counted(self.n_features, "column") + (f" from {'; '.join(said)}" if said else "")

    def to_arrays(self) -> dict[str, Array]:
        """Plain arrays for `np.savez`, all with names that start with "recipe"."""
        arrays: dict[str, Array] = {}
        plain = []
        for k, part in enumerate(self.parts):
            fields = vars(part)
            arrays |= {f"recipe.{k}.{n}": v for n, v in fields.items() if isinstance(v, np.ndarray)}
            rest = {n: v for n, v in fields.items() if not isinstance(v, np.ndarray)}
            plain.append({"kind": part.kind, **rest})
        return {"recipe": np.array(json.dumps(plain).encode()), **arrays}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Recipe":
        held: dict[int, dict[str, Array]] = defaultdict(dict)
        for key in (key for key in arrays if key.startswith("recipe.")):
            _, number, name = key.split(".")
            held[int(number)][name] = arrays[key]
        plain = enumerate(json.loads(arrays["recipe"].item()))
        parts = [_PARTS[fields.pop("kind")](**fields, **held[k]) for k, fields in plain]
        for k, part in enumerate(parts):
            size = len(part.columns) if isinstance(part, Numbers) else len(part)
            for name, array in held[k].items():
                fits = array.shape == (size,) and np.isfinite(array).all()
                if not (np.isin(array, range(size)).all() if name == "flagged" else fits):
                    raise ValueError(f"the {name} of its {part.kind} features does not fit")
        return cls(parts)

    def _stack(self, blocks: list[Features]) -> Features:
        categories = sum(len(part) for part in self.parts if isinstance(part, Category))
        if categories > _MOST_DENSE_CATEGORIES or any(isinstance(p, Text) for p in self.parts):
            if len(blocks) == 1:
                return blocks[0]
            return sparse.hstack([sparse.csr_array(X, dtype=np.float32) for X in blocks], "csr")
        if len(blocks) == 1 and not categories:
            return blocks[0]
        out = np.zeros(
            (blocks[0].shape[0], self.n_features), np.result_type(*(X.dtype for X in blocks))
        )
        start = 0
        for X in blocks:
            block, start = out[:, start : start + X.shape[1]], start + X.shape[1]
            if sparse.issparse(X):
                block[np.diff(X.indptr) > 0, X.indices] = 1
            else:
                block[:] = X
        return out


def _kind(part: Part) -> str:
    if isinstance(part, Encoded):
        return "image" if part.images else "text"
    return "vector" if isinstance(part, Vectors) else part.kind


def _decimal(items: Items, given: str | None) -> str | None:
    return given or (None if items.table is None else items.table.attrs.get("decimal"))
