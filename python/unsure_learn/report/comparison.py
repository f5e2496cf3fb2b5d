"""Refits a method on part of the items, to compare it with simpler ones on the rest."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from unsure_learn._typing import Array, Features, Floats, Ints, Progress
from unsure_learn.crowd import NearToFar, near_to_far
from unsure_learn.crowd.agreement import class_scores, score_gaps
from unsure_learn.crowd.inputs import known_rows, sure_only
from unsure_learn.evaluation import class_table
from unsure_learn.evaluation.intervals import Z_95
from unsure_learn.optimize.folds import SAMPLE_ROWS, assign_folds, bounded_sample, row_groups
from unsure_learn.optimize.matrix import check_features
from unsure_learn.optimize.threads import Workers
from unsure_learn.report.baseline import tuned_logistic
from unsure_learn.responses import Responses

N_FOLDS = 3
#: Once this many items or answers have been held out, the other folds are not run.
ENOUGH_ITEMS, ENOUGH_ANSWERS = 600, 30_000
#: A refit sees a fifth of the items, within these limits, and about this many answers at most.
TRAIN_ITEMS, TRAIN_ANSWERS = (4000, SAMPLE_ROWS), 200_000
#: Annotators times classes squared in a refit. The least active annotators are pooled to fit.
TRAIN_CONFUSIONS = 2_000_000
HELD_ITEMS = 50_000
#: Fewer distinct items than this say nothing.
FEWEST_ITEMS = 12

#: From training features, answers and gold codes, and other features, to the others' scores.
Learner = Callable[[Features, Responses, Ints, Features], Floats]


@dataclass(frozen=True)
class Comparison:
    """Agreement with the sure answers to items that were held out.

    Attributes
    ----------
    table : frame of agreement and margin, and of the method's lead over the row and lead_margin
        Its rows are "method", "without_unsure" (where the method uses them), "baseline" (a tuned
        logistic regression on the sure answers) and "commonest". Margins give 95% intervals.
    classes : frame of each class's precision, recall and f1, against gold or else the majority
    near_to_far : where the held-out unsure answers lie
    n_folds, n_trained, n_held : folds run, items in each refit, and items held out in all
    """

    table: pd.DataFrame
    classes: pd.DataFrame
    near_to_far: NearToFar
    n_folds: int
    n_trained: int
    n_held: int

    @property
    def macro_f1(self) -> float:
        return float(self.classes["f1"].mean())

    def lead(self, row: str) -> int:
        """1 if the method is clearly better than that row, -1 if clearly worse, else 0."""
        lead, margin = self.table.loc[row, ["lead", "lead_margin"]]
        return int(np.sign(lead)) if abs(lead) > margin else 0


def compare(
    estimator: Any,
    X: Features,
    y: Responses,
    gold: Ints,
    people: Responses,
    scored: Responses,
    ablate: bool,
    progress: Progress,
) -> Comparison | None:
    """None if the answers are too few. `ablate` adds the same method without unsure answers.

    Every model learns from `y`, of which `people` gave some answers, and is tested on `scored`.
    """
    numbers, votes = _as_numbers(X), scored.counts()[:, :-1]
    # Where people gave no answer, a gold label stands in for one.
    only_gold = np.flatnonzero((gold >= 0) & ~votes.any(axis=1))
    votes[only_gold, gold[only_gold]] = 1
    if getattr(estimator, "estimator", None) is None:
        X = numbers
    groups = _groups(X) if numbers is None else row_groups(numbers)
    if groups.max() + 1 < FEWEST_ITEMS:
        return None
    splits = _splits(groups, votes, len(y.code))
    if any(np.count_nonzero(votes[train].sum(axis=0)) < 2 for train, _ in splits):
        return None
    held = np.concatenate([rows for _, rows in splits])
    if not votes[held].any():
        return None
    learners: dict[str, Learner] = {"method": partial(_refit, estimator, False)}
    if ablate:
        learners["without_unsure"] = partial(_refit, estimator, True)
    if numbers is not None:
        learners["baseline"] = _logistic
    learners["commonest"] = _commonest
    tasks = [(name, split) for name in learners for split in splits]
    done: list[str] = []

    def run(task: tuple[str, tuple[Ints, Ints]]) -> tuple[Ints, Floats]:
        name, (train, test) = task
        progress("Cross-validating", len(done) / len(tasks))
        source, answers = numbers if name == "baseline" else X, _pool_annotators(y[train])
        scores = learners[name](
            take_rows(source, train), answers, gold[train], take_rows(source, test)
        )
        done.append(name)
        return scores.argmax(axis=1), score_gaps(scores)

    # The fit itself has warned of whatever its refits would.
    with warnings.catch_warnings(), Workers(estimator.n_jobs) as workers:
        warnings.simplefilter("ignore")
        labels, gaps = (
            np.concatenate(parts).reshape(len(learners), -1)
            for parts in zip(*workers.map(run, tasks), strict=True)
        )
    right = votes[held, labels]
    share = partial(_share, sizes=votes[held].sum(axis=1), groups=groups[held])
    return Comparison(
        pd.DataFrame(
            [(*share(row), *share(right[0] - row)) for row in right],
            list(learners),
            ["agreement", "margin", "lead", "lead_margin"],
        ),
        _by_class(labels[0], votes[held], gold[held], y.classes),
        # By a boundary that the unsure answers have not pulled towards themselves.
        near_to_far(people[held], gaps[int(ablate)]),
        len(splits),
        len(splits[0][0]),
        len(held),
    )


def take_rows(X: Any, rows: Ints) -> Any:
    """Of a matrix in any format, or of whatever a user's estimator takes."""
    return X.tocsr()[rows] if sparse.issparse(X) else _safe_indexing(X, rows)


def _as_numbers(X: Any) -> Features | None:
    """None for what only a user's estimator can read, such as texts."""
    try:
        return check_features(X)
    except (TypeError, ValueError):
        return None


def _groups(X: Any) -> Ints:
    cells = pd.DataFrame(X.toarray() if sparse.issparse(X) else X).astype(str)
    return pd.factorize(pd.util.hash_pandas_object(cells, index=False))[0]


def _by_class(predicted: Ints, votes: Floats, gold: Ints, classes: Array) -> pd.DataFrame:
    """An item whose vote is tied counts in equal parts for the leading classes."""
    leading = (votes == votes.max(axis=1, keepdims=True)) & (votes > 0)
    leading[gold >= 0] = gold[gold >= 0, None] == np.arange(len(classes))
    rows, truth = np.nonzero(leading)
    return class_table(truth, predicted[rows], classes, 1 / leading.sum(axis=1)[rows])


def _splits(groups: Ints, votes: Floats, n_answers: int) -> list[tuple[Ints, Ints]]:
    """The rows to train on and the rows to hold out, for each fold that is run."""
    n_items = len(groups)
    strata = np.where(votes.any(axis=1), votes.argmax(axis=1), votes.shape[1])
    folds = assign_folds(groups, strata, N_FOLDS)
    limit = int(np.clip(n_items // 5, *TRAIN_ITEMS))
    limit = min(limit, max(300, TRAIN_ANSWERS * n_items // n_answers))

    def sample(mask: Array, most: int) -> Ints:
        return np.flatnonzero(mask)[bounded_sample(strata[mask], most)]

    needed = min(1, ENOUGH_ITEMS / max(1, votes.any(axis=1).sum()), ENOUGH_ANSWERS / n_answers)
    return [
        (sample(folds != fold, limit), sample(folds == fold, HELD_ITEMS))
        for fold in range(ceil(N_FOLDS * needed))
    ]


def _share(hits: Floats, sizes: Floats, groups: Ints) -> tuple[float, float]:
    """Σ hits / Σ sizes and its margin, with each group of equal items as one draw."""
    share = hits.sum() / sizes.sum()
    deviations = np.bincount(groups, hits - share * sizes)
    # The one keeps the margin honest when hardly any answer departs from the rest.
    return share, Z_95 * np.sqrt(deviations @ deviations + 1) / sizes.sum()


def _pool_annotators(y: Responses) -> Responses:
    most = max(TRAIN_CONFUSIONS // len(y.classes) ** 2, 20)
    answers = np.bincount(y.annotator)
    if np.count_nonzero(answers) <= most:
        return y
    order = (-answers).argsort(kind="stable")
    place = np.minimum(order.argsort(), most)
    names = np.array([*map(str, y.annotators[order[:most]]), "(the least active)"], object)
    return Responses.from_codes(
        y.row,
        place[y.annotator],
        y.code,
        items=y.items,
        annotators=names,
        classes=y.classes,
        confidence=y.confidence,
    )


def _refit(
    estimator: Any, drop_unsure: bool, X: Features, y: Responses, gold: Ints, held: Features
) -> Floats:
    y = sure_only(y) if drop_unsure else y
    known = known_rows(y, gold)
    extras = {}
    if (gold >= 0).any():
        extras["gold"] = np.array([*y.classes.tolist(), None], object)[gold[known]]
    model = clone(estimator).set_params(n_jobs=1)
    if machines := getattr(model, "machines", None):
        model.set_params(machines=y.select(y.given_by(machines)).compact().annotators.tolist())
    fitted = model.fit(take_rows(X, np.flatnonzero(known)), y[known], **extras)
    return class_scores(fitted, held, y.classes)


def _commonest(X: Features, y: Responses, gold: Ints, held: Features) -> Floats:
    return np.broadcast_to(y.counts()[:, :-1].sum(axis=0), (held.shape[0], len(y.classes)))


def _logistic(X: Features, y: Responses, gold: Ints, held: Features) -> Floats:
    """On the sure answers and gold labels, which count as much as an average item's answers."""
    votes = y.counts()[:, :-1]
    votes[gold >= 0] = np.eye(len(y.classes))[gold[gold >= 0]] * votes.sum(axis=1).mean()
    return tuned_logistic(X, votes).scores(held)
