"""`next_batch`: the items most worth an answer, for people who label in another tool."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from unsure_core._softmax import softmax
from unsure_learn._typing import Array, Features, Floats, Ints
from unsure_learn.active import inputs
from unsure_learn.active.rule.choice import choose_batch
from unsure_learn.active.rule.fit import fit_pool
from unsure_learn.active.rule.priority import hopeless, priority, spot_checks
from unsure_learn.active.rule.search import Search
from unsure_learn.active.rule.value import Knowledge, changes, mean_accuracy
from unsure_learn.crowd import CrowdClassifier
from unsure_learn.crowd.inputs import gold_codes
from unsure_learn.learners import ItemFeatures, Settings
from unsure_learn.optimize.matrix import check_features
from unsure_learn.optimize.threads import Workers
from unsure_learn.responses import Responses, as_responses, class_codes
from unsure_learn.responses.values import listed


def next_batch(
    X: Features | None,
    y: Any,
    size: int,
    gold: Any = None,
    machines: Any = (),
    find: Any = None,
    random_state: Any = None,
    *,
    more: Iterable[tuple[Any, Features]] = (),
) -> pd.DataFrame:
    """The items most worth an answer, new or again, from the answers so far.

    The batch is varied. It holds no gold and no two equal rows, and so may be short of `size`.

    Parameters
    ----------
    X : the features of every item, as numbers (see `Featurizer` for texts and tables)
        None goes by the answers alone. Of a memory map or a Dask array, only the answered rows and
        a bounded sample are loaded.
    y : the answers, as `CrowdClassifier` takes them; None if there are none yet
        Item ids come from `Responses`. With any other y, an item is its row number.
    size : how many items to choose
    gold, machines : as in `CrowdClassifier`
    find : a class to look for; the batch is then the unanswered items likeliest to be of it
    random_state : a seed or a generator
    more : pairs of ids and features, for blocks of unanswered items that are too many to hold
        They are read once, and their rows are numbered on from those of X.

    Returns
    -------
    A frame of item, row and kind ("new" or "relabel"), best first. Its `attrs["expected_changes"]`
    is how many labels the answers should change in the whole pool. Until two classes have been
    named, `attrs["at_random"]` is True and that number is NaN, as with only machines' answers.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [0.5], [0.8], [0.9], [1.0]]
    >>> answers = [["low"] * 2] * 3 + [[None] * 2] + [["high"] * 2] * 3
    >>> next_batch(X, answers, 1)
       item  row kind
    0     3    3  new
    """
    size = _check_size(size)
    rng = np.random.default_rng(inputs.check_seed(random_state))
    features = None if X is None else ItemFeatures(check_features(X, finite=False, blocked=True))
    y, gold = _check_answers(y, gold, None if features is None else features.n_rows)
    by_machine = y.given_by(inputs.check_machines(machines) if len(y.code) else ())
    answered = np.unique(y.row[~by_machine])
    votes = answered, y.select(~by_machine)[answered].counts()
    with Workers(None) as workers:
        screen_for = (size, rng) if find is None else None
        fit = fit_pool(features, y, gold, by_machine, Settings(workers=workers), screen_for)
        X, known = None if features is None else features.matrix, fit.knowledge
        search = None
        if find is not None and fit.learnt:
            search = Search(X, known, gold, _check_find(find, y, gold))

        def value_of(block: Features, part: Knowledge) -> Floats:
            if search:
                return search.value(block, part) * (1 + 1e-9 * rng.random(len(part.answers)))
            return priority(part, fit.learnt, rng)

        def knowledge_of(block: Features) -> Knowledge:
            assert fit.classifier
            proba = softmax(fit.classifier.scores(block, workers=workers))
            none = np.zeros(len(proba), int)
            return Knowledge(proba, none, known.accuracy, none)

        def scored() -> Iterator[tuple[Array, Features, Floats]]:
            for ids, block in more:
                block = inputs.stored_like(inputs.check_rows(block, X, None), X)
                doubts.append((part := knowledge_of(block)).doubt().sum())
                yield np.asarray(ids), block, value_of(block, part)

        value, doubts = np.zeros(len(y)), [fit.doubt]
        value[fit.rows] = value_of(X, known) * (gold[fit.rows] < 0)
        value[hopeless(votes)] = 0
        if fit.learnt and find is None and X is not None:
            checks = spot_checks(votes, len(np.unique(y.annotator[~by_machine])), rng)
            value[checks] = (gold[checks] < 0) * value.max()
        batch = choose_batch(X, value, size, votes, rng, scored(), fit.learnt and not search)
        inside = batch.rows < len(y)
        rows, items = batch.rows[inside], batch.ids
        parts = [known.take(fit.rows.searchsorted(rows))]
        if not inside.all():
            parts.append(knowledge_of(batch.X[np.flatnonzero(~inside)]))
    items[inside] = y.items[rows]
    again = np.isin(batch.rows, answered[votes[1][:, :-1].any(axis=1)])
    kind = np.where(again, "relabel", "new")
    frame = pd.DataFrame({"item": items, "row": batch.rows, "kind": kind}).infer_objects()
    checked = known.answers.sum() + np.sum(gold >= 0)
    expected = changes(parts, sum(doubts), checked) if fit.learnt and checked else np.nan
    frame.attrs = {"expected_changes": expected, "at_random": not fit.learnt}
    return frame


def expected_changes(model: CrowdClassifier, size: int) -> float:
    """How many of a fitted `model`'s labels the best `size` further answers should change.

    It is NaN if only machines have answered.

    >>> answers = [["no", "no"], ["yes", "yes"], ["no", "yes"]] * 10
    >>> model = CrowdClassifier().fit(None, answers)
    >>> 2 < expected_changes(model, 10) < 8
    True
    """
    proba, people = model.labels_proba_, model.annotator_report_.dropna(subset="accuracy")
    sure = people["answers"] * (1 - people["unsure_rate"])
    accuracy = mean_accuracy(sure @ people["accuracy"], sure.sum(), proba.shape[1])
    proba = np.nan_to_num(proba, nan=1 / proba.shape[1])
    answers = model.labels_["answers"].to_numpy()
    said = model.labels_["item"].map(model.label_issues_["item"].value_counts()).fillna(0)
    known = Knowledge(proba, answers, accuracy, answers - said.to_numpy(int))
    best = known.take(np.argsort(-known.value())[: _check_size(size)])
    checked = known.answers.sum() + np.sum(proba.max(axis=1)[known.answers == 0] == 1)
    return changes([best], known.doubt().sum(), checked) if model.checked_ else np.nan


def _check_size(size: Any) -> int:
    if not isinstance(size, Integral) or isinstance(size, bool) or int(size) < 1:
        raise ValueError(f"`size=` must be a whole number from 1, not {size!r}.")
    return int(size)


def _check_answers(y: Any, gold: Any, n_rows: int | None) -> tuple[Responses, Ints]:
    """The answers, with the classes that only gold has and at least two, and the gold codes."""
    if y is None and n_rows is None:
        raise ValueError("There is nothing to choose from: X and y are both None.")
    y = as_responses(np.full(n_rows or 0, np.nan) if y is None else y)
    if n_rows not in (None, len(y)):
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}.")
    labels = pd.Series(gold, dtype=object).dropna().unique()
    classes = [*y.classes.tolist(), *labels[class_codes(labels, y.classes) < 0]]
    if len(y.classes) < 2:
        classes += [f"(class {k})" for k in range(len(classes), 2)]
        code = np.where(y.code == len(y.classes), len(classes), y.code).astype(np.int32)
        ids = y.items, y.annotators, np.array(classes, object)
        y = Responses(y.row, y.annotator, code, *ids, y.confidence)
    return y, gold_codes(gold, y)


def _check_find(find: Any, y: Responses, gold: Ints) -> int:
    code = int(class_codes(np.array([find], object), y.classes)[0])
    if code < 0 or not (code in y.code or code in gold):
        raise ValueError(
            f"`find=` is {find!r}, which no answer or gold label names. The classes so far are "
            f"{listed(y.compact().classes, 10)}. Label one example of it first."
        )
    return code
