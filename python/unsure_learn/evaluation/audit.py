"""`evaluate`: labels against a random sample of known truth."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array, Floats, Ints
from unsure_learn.evaluation.classes import class_table
from unsure_learn.evaluation.intervals import allowed_errors, wilson
from unsure_learn.evaluation.sampling import SampleWarning, avoids, sample_fault
from unsure_learn.io.gold import match_gold
from unsure_learn.responses import class_codes
from unsure_learn.responses.labels import encode_labels
from unsure_learn.responses.layout import GOLD, column_key, find_column
from unsure_learn.responses.values import as_frame, is_frame, listed, text_of

#: The usual names of the columns, as `column_key` writes them. The first that is there wins.
_NAMES = {
    "label": ("prediction", "predicted", "predictedlabel", "predictedclass", "pred", "ypred"),
    "truth": GOLD,
    "confidence": ("confidence", "conf", "probability", "proba", "prob", "score"),
}


class Evaluation:
    """What `evaluate` found. Every interval is a 95% interval.

    Attributes
    ----------
    accuracy, low, high : the share of the sample whose label is right, and its interval
        An item whose label is unsure or empty is not right.
    classes : frame indexed by class
        support, then precision, recall and f1, each with `_low` and `_high`
    macro_f1 : the mean of the classes' F1
    size, unlabelled : the items in the sample, and those of them with an unsure or empty label
    confidence : what `threshold` is compared with, for each row of the labels; NaN with no label
    fault : None, or the sign that the sample is not fair, of which `evaluate` has warned
    unanswered_only : whether the sample was drawn only from the items that no person answered
        The figures and the promise are then about those items alone.

    Examples
    --------
    >>> labels = {"item": range(200), "label": ["a"] * 200, "confidence": [0.9, 0.6] * 100}
    >>> result = evaluate(labels, {item: "b" if item % 4 == 1 else "a" for item in range(200)})
    >>> result.accuracy, result.threshold(max_error=0.05)
    (0.75, 0.9)
    """

    fault: str | None = None
    unanswered_only = False

    def __init__(
        self,
        labels: pd.DataFrame,
        code: Ints,
        confidence: Floats,
        rows: Ints,
        truth: Ints,
        classes: Any,
    ) -> None:
        """`code` and `confidence` are for each row of `labels`, and `truth` for each of `rows`."""
        right = code[rows] == truth
        self.size, self.unlabelled = len(rows), int(np.count_nonzero(code[rows] < 0))
        self.accuracy = float(right.mean())
        self.low, self.high = map(float, wilson(right.sum(), self.size))
        self.classes = class_table(truth, code[rows], classes)
        self.macro_f1 = float(self.classes["f1"].mean())
        # NaN is at least no threshold, so an item with no label or no confidence is never accepted.
        self.confidence = np.where(code < 0, np.nan, confidence)
        self._labels, self._rows, self._wrong = labels, rows, rows[~right]

    def __repr__(self) -> str:
        return (
            f"<Evaluation: accuracy {self.accuracy:.1%} ({self.low:.1%} to {self.high:.1%}), "
            f"macro-F1 {self.macro_f1:.1%}, on {self.size:,} "
            f"{'unanswered ' if self.unanswered_only else ''}items>"
        )

    def threshold(self, max_error: float = 0.05) -> float:
        """Accept the labels whose confidence is at least this, and have people check the rest.

        With 95% confidence, the accepted labels that are wrong are then at most `max_error` of
        *all* the items (Candès, Ilyas and Zrnic, 2025). That holds however badly the confidences
        are calibrated. The result is infinite if the sample supports accepting nothing.
        """
        allowed = allowed_errors(self.size, max_error)
        stated = self.confidence[~np.isnan(self.confidence)]
        if not len(stated):
            raise ValueError("A threshold needs the labels' confidence. Add a column 'confidence'.")
        if allowed < 0:
            return np.inf
        wrong = self.confidence[self._wrong]
        wrong = np.sort(wrong[~np.isnan(wrong)])[::-1]
        if len(wrong) <= allowed:
            return min(0.0, float(stated.min()))
        # Labels of equal confidence are accepted together, so stop above the first error too many.
        refused = wrong[allowed]
        return _shortest(refused, float(stated[stated > refused].min(initial=np.inf)))

    def to_check(self, max_error: float = 0.05) -> pd.DataFrame:
        """The rows of the labels that `threshold(max_error)` leaves to people, least sure first.

        The items of the sample are left out, since their truth is known.
        """
        doubtful = ~(self.confidence >= self.threshold(max_error))
        doubtful[self._rows] = False
        rows = np.flatnonzero(doubtful)
        order = np.nan_to_num(self.confidence[rows], nan=-np.inf).argsort(kind="stable")
        return self._labels.iloc[rows[order]]


def evaluate(labels: Any, truth: Any, *, unsure_label: Any = None) -> Evaluation:
    """Measure labels, from any source, against a random sample whose truth is known.

    Draw the sample from all the items, after the labels were made. A `SampleWarning` says when
    it plainly was not drawn so: the figures and the threshold then promise nothing.

    Parameters
    ----------
    labels : frame of item, label and confidence, for all the items, as `CrowdClassifier.labels_`
        Any score that is higher for surer labels will do as the confidence, and only `threshold`
        needs it. Columns `p_<class>`, as `predict` writes them, may stand for it.
    truth : {item: label}, a Series indexed by item, or a frame of item and label
        An array holds a label or None for the items 0, 1, 2, ... `labels` may take these forms too.
    unsure_label : the label or labels that mean unsure; by default UNSURE and its plain spellings

    Examples
    --------
    >>> labels = {"item": [1, 2, 3, 4], "label": ["cat", "dog", "dog", "dog"]}
    >>> evaluate(labels, {1: "cat", 2: "cat", 3: "dog", 4: "dog"})
    <Evaluation: accuracy 75.0% (30.1% to 95.4%), macro-F1 73.3%, on 4 items>
    """
    labels = _table(labels)
    items, column = _items_and_labels(labels, "label")
    code, classes, *_ = encode_labels(column, unsure_label, typed=False)
    code = np.where(code == len(classes), -1, code)
    check_unique(items)

    known = match_gold(*_items_and_labels(_table(truth), "truth"), items, None, strict=False)
    if known.unmatched:
        warnings.warn(
            f"Items of known truth that are not among the labels were left out: "
            f"{listed(known.unmatched)}.",
            SampleWarning,
            stacklevel=2,
        )
    rows, names = np.array(list(known.labels)), np.array(list(known.labels.values()), object)
    unseen = class_codes(names, classes) < 0
    if unseen.all() and len(classes):
        raise ValueError(
            f"The truth has the classes {listed(pd.unique(names))}, and the labels have "
            f"{listed(classes)}. Spell them alike."
        )
    every_class = [*classes.tolist(), *pd.unique(names[unseen])]

    confidence = _confidence(labels, code, classes)
    result = Evaluation(
        labels, code, confidence, rows, class_codes(names, every_class), every_class
    )
    answers = _numbers(labels, "answers") if "answers" in labels else np.full(len(code), np.nan)
    taught = (answers > 0) | (answers == 0) & (confidence == 1)
    result.unanswered_only = avoids(rows, taught)
    among = ~taught if result.unanswered_only else np.ones(len(code), bool)
    places = (among.cumsum() - 1)[rows]
    result.fault = sample_fault(places, code[among], confidence[among], answers[among])
    if result.fault:
        warnings.warn(
            f"The sample {result.fault}. Its figures, and any promised error, may not hold for the "
            "other items. Draw a new random sample, and keep it out of the fit.",
            SampleWarning,
            stacklevel=2,
        )
    return result


def check_unique(items: Array) -> None:
    if not (index := pd.Index(items)).is_unique:
        raise ValueError(
            f"Each item must have one label, but {listed(index[index.duplicated()].unique())} "
            "has several rows. Evaluate one annotator or model at a time."
        )


def find_role(columns: Any, role: str) -> Any:
    """The column that holds the "label", "truth" or "confidence", by its usual names, or None."""
    keys = {column_key(name): name for name in columns}
    found = next((keys[key] for key in _NAMES[role] if key in keys), None)
    return find_column(columns, "label") if found is None and role != "confidence" else found


def _table(given: Any) -> pd.DataFrame:
    """A frame from a frame or its columns, or from labels by item or by position."""
    if is_frame(given):
        return as_frame(given)
    values = given.values() if isinstance(given, Mapping) else given
    if pd.api.types.is_list_like(next(iter(values), None)):
        return as_frame(given)
    pairs = given.items() if isinstance(given, Mapping | pd.Series) else enumerate(given)
    return pd.DataFrame(pairs, columns=["item", "label"], dtype=object)


def _items_and_labels(frame: pd.DataFrame, role: str) -> tuple[Array, pd.Series]:
    frame = frame.reset_index() if any(frame.index.names) and "item" not in frame else frame
    item, label = find_column(frame.columns, "item"), find_role(frame.columns, role)
    if item is None or label is None:
        raise ValueError(
            f"The table of each item's {role} needs the columns 'item' and 'label', but has "
            f"{listed(frame.columns, 12)}."
        )
    return frame[item].to_numpy(), frame[label]


def _confidence(labels: pd.DataFrame, code: Ints, classes: Array) -> Floats:
    if (name := find_role(labels.columns, "confidence")) is not None:
        return _numbers(labels, name)
    confidence = np.full(len(code), np.nan)
    names = [name for name in labels.columns if text_of(name).lower().startswith("p_")]
    for name, k in zip(names, class_codes([text_of(n)[2:] for n in names], classes), strict=True):
        if k >= 0:
            confidence[code == k] = _numbers(labels, name)[code == k]
    return confidence


def _numbers(labels: pd.DataFrame, name: Any) -> Floats:
    try:
        numbers = pd.to_numeric(labels[name]).to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {name!r} must hold numbers ({error}).") from None
    if np.isinf(numbers).any():
        raise ValueError(f"Column {name!r} must hold finite numbers.")
    return numbers


def _shortest(above: float, most: float) -> float:
    """The number with the fewest decimals in (above, most], so that it can be printed and typed."""
    rounded = (round(most - less * 10.0**-d, d) for d in range(1, 16) for less in (0, 1))
    return next((number for number in rounded if above < number <= most), most)
