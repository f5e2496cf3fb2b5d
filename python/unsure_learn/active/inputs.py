"""Checks of what callers hand to a session. Each raises before anything has changed."""

from collections import Counter
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from unsure_learn._typing import Array, Features
from unsure_learn.active.queries import Annotator
from unsure_learn.optimize.matrix import check_features
from unsure_learn.responses import UNSURE, is_unsure, label_key
from unsure_learn.responses.labels import MAX_CLASSES
from unsure_learn.responses.values import listed, text_of


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


class Classes:
    """The classes, sorted, and the code of any spelling of one."""

    def __init__(self, classes: Any) -> None:
        if isinstance(classes, str | bytes) or not np.iterable(classes):
            raise ValueError(f"classes must be a list of labels, not {classes!r}.")
        labels = [plain(label) for label in classes]
        if not 2 <= len(labels) <= MAX_CLASSES:
            raise ValueError(
                f"There must be 2 to {MAX_CLASSES:,} classes, not {len(labels):,} "
                f"({listed(labels)})."
            )
        if not any(all(isinstance(x, kind) for x in labels) for kind in (str, (int, float))):
            raise ValueError(f"classes must be all text or all numbers: {listed(labels)}.")
        keys = Counter(map(label_key, labels))
        if "" in keys:
            raise ValueError("A class has an empty name.")
        if twice := [label for label in labels if keys[label_key(label)] > 1]:
            raise ValueError(f"These are the same class: {listed(twice)}.")
        if unsure := list(filter(is_unsure, labels)):
            raise ValueError(
                f"{listed(unsure)} cannot be a class. Every question takes UNSURE as an answer."
            )
        self.labels = sorted(labels)
        self._codes = {label_key(label): code for code, label in enumerate(self.labels)}
        if not isinstance(labels[0], str):  # True is 1, as everywhere in Python
            for label in filter(self.labels.__contains__, (False, True, 0, 1)):
                self._codes[label_key(label)] = self.labels.index(label)

    def __len__(self) -> int:
        return len(self.labels)

    def code(self, label: Any) -> int:
        """A class's position, or the number of classes for unsure."""
        if np.ndim(label) == 0:
            if (code := self._codes.get(label_key(label))) is not None:
                return code
            if is_unsure(label):
                return len(self)
        raise ValueError(f"{label!r} is not a class ({listed(self.labels, 10)}) or UNSURE.")

    def label(self, code: int) -> Any:
        return self.labels[code] if code < len(self) else UNSURE

    def labels_of(self, codes: Array) -> Array:
        if (codes == len(self)).any():
            return np.array([*self.labels, UNSURE], dtype=object)[codes]
        return np.array(self.labels)[codes]


def check_annotator(annotator: Any) -> Annotator:
    annotator = plain(annotator)
    if isinstance(annotator, int):
        return annotator
    if isinstance(annotator, str) and (name := text_of(annotator)):
        return name
    raise ValueError(f"An annotator is a name or an integer, not {annotator!r}.")


def check_machines(machines: Any) -> list[Annotator]:
    names = [machines] if isinstance(machines, str | int) else machines
    return [] if names is None else [check_annotator(name) for name in names]


def _by_row(name: str, mapping: Any, n_items: int) -> dict[int, Any]:
    if mapping is None:
        return {}
    if not hasattr(mapping, "items"):
        raise ValueError(f"{name} must be a dict keyed by row of X, not {type(mapping).__name__}.")
    return {check_row(name, row, n_items): value for row, value in mapping.items()}


def check_row(name: str, row: Any, n_items: int) -> int:
    if not isinstance(row, Integral) or isinstance(row, bool) or not 0 <= int(row) < n_items:
        raise ValueError(
            f"The {name} row {plain(row)!r} is out of range: X has rows 0 to {n_items - 1}."
        )
    return int(row)


def check_gold(gold: Any, classes: Classes, n_items: int) -> dict[int, int]:
    codes = {}
    for row, label in _by_row("gold", gold, n_items).items():
        if is_unsure(label):
            raise ValueError(f"The gold label of row {row} must be a class, not unsure.")
        try:
            codes[row] = classes.code(label)
        except ValueError:
            raise ValueError(
                f"The gold label {plain(label)!r} of row {row} is not a class "
                f"({listed(classes.labels, 10)})."
            ) from None
    return codes


def check_explanations(explanations: Any, n_items: int) -> dict[int, str]:
    texts = _by_row("explanations", explanations, n_items)
    return {row: str(text) for row, text in texts.items() if text_of(text)}


def column_names(X: Features) -> list[str] | None:
    return [str(name) for name in X.columns] if hasattr(X, "columns") else None


def check_rows(X: Features, pool: Features, columns: list[str] | None) -> Features:
    """More rows with the pool's columns."""
    if columns and (names := column_names(X)) and names != columns:
        raise ValueError(f"X has the columns {listed(names)}; the session has {listed(columns)}.")
    X = check_features(X)
    if X.shape[1] != pool.shape[1]:
        raise ValueError(f"X has {X.shape[1]} features, but the session has {pool.shape[1]}.")
    return X


def stored_like(X: Features, pool: Features) -> Features:
    if sparse.issparse(X) != sparse.issparse(pool):
        X = X.toarray() if sparse.issparse(X) else sparse.csr_array(X)
    return check_features(X.astype(pool.dtype, copy=False))


def check_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(7), "big")
    raise ValueError(
        f"random_state must be None, an integer from 0 or a generator, not {random_state!r}."
    )


def check_number(name: str, value: Any, least: int, kind: type = Real) -> Any:
    """None, or a finite number from `least`."""
    number: Any = plain(value)
    if number is None or (isinstance(value, kind) and least <= number < np.inf):
        return number
    what = "an integer" if kind is Integral else "a number"
    raise ValueError(f"{name} must be None or {what} from {least}, not {value!r}.")
