"""How far annotators agree, and whether their unsure answers lie at the boundary."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing, check_scalar

from unsure_learn._typing import Array, Floats, Ints
from unsure_learn.evaluation.intervals import Z_95
from unsure_learn.optimize.folds import assign_folds, row_groups
from unsure_learn.optimize.matrix import check_features
from unsure_learn.responses import Responses, as_responses, class_codes

#: The shares of an annotator's answers at which a near-to-far curve is given.
SHARES = np.arange(51) / 50
#: Fewer answers are mostly unanimous even on a hard item, and so give no distance.
FEWEST_VOTES = 4


def fleiss_kappa(y: Any, *, count_unsure: bool = False, unsure_label: Any = None) -> float:
    """Agreement beyond chance: 1 if the answers to each item are all alike, 0 if as if at random.

    Items may have unequal numbers of answers (Fleiss and Cuzick, 1979); those with fewer than two
    are left out. So are unsure answers, unless `count_unsure` makes them one more category. The
    result is NaN if no item is left, or only one category.

    >>> answers = [["a", "a", "b"], ["b", "b", "b"], ["a", "a", "a"]]
    >>> round(fleiss_kappa(answers), 2)
    0.55
    """
    y = as_responses(y, unsure_label)
    kept = y.code < len(y.classes) + count_unsure
    sizes = np.bincount(y.row[kept], minlength=len(y))
    kept &= sizes[y.row] > 1
    row, code = y.row[kept].astype(np.int64), y.code[kept]
    shares = np.bincount(code) / max(len(code), 1)
    if np.count_nonzero(shares) < 2:
        return np.nan
    width = len(y.classes) + 1
    cells, votes = np.unique(row * width + code, return_counts=True)
    within = len(code) - (votes**2 / sizes[cells // width]).sum()
    return float(1 - within / (len(code) - np.count_nonzero(sizes > 1)) / (1 - shares @ shares))


def out_of_fold_scores(
    estimator: Any, X: Any, y: Any, *, n_folds: int = 5, method: str = "decision_function"
) -> Floats:
    """Each row's scores from a copy of the estimator that has seen none of its answers.

    Rows with equal features are held out together, unless they are common enough to be a category.
    `estimator` is a classifier of this package, or a pipeline that ends in one, and `method` may
    also be "predict_proba". The result has that method's shape, over the classes that have answers.

    >>> from unsure_learn import LEUR
    >>> X = np.arange(20.0)[:, None]
    >>> scores = out_of_fold_scores(LEUR(), X, ["a"] * 10 + ["b"] * 10)
    >>> bool(scores[0] < 0 < scores[-1])
    True
    """
    check_scalar(n_folds, "n_folds", Integral, min_val=2)
    if method not in ("decision_function", "predict_proba") or not hasattr(estimator, method):
        raise ValueError(f"{type(estimator).__name__} gives no scores by the method {method!r}.")
    labels = [v for key, v in estimator.get_params().items() if key.endswith("unsure_label")]
    y = as_responses(y, labels[0] if labels else None).compact()
    X = X.tocsr() if hasattr(X, "tocsr") else X
    groups = _equal_rows(X)
    if len(groups) != len(y):
        raise ValueError(f"X and y have inconsistent numbers of samples: {len(groups)}, {len(y)}.")
    if groups.max() < n_folds - 1:
        raise ValueError(f"{n_folds} folds need as many distinct rows of X.")
    folds = assign_folds(groups, y.counts()[:, :-1].argmax(axis=1), n_folds)
    scores = np.empty((len(y), len(y.classes)))
    for fold in range(n_folds):
        held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        fitted = clone(estimator).fit(_safe_indexing(X, rest), y[rest])
        scores[held] = class_scores(fitted, _safe_indexing(X, held), y.classes, method)
    if method == "decision_function" and len(y.classes) == 2:
        return scores[:, 1] - scores[:, 0]
    return scores


def _equal_rows(X: Any) -> Ints:
    try:
        return row_groups(check_features(X))
    except (TypeError, ValueError):  # texts, categories or gaps, which a pipeline will encode
        return pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X), index=False))[0]


def class_scores(fitted: Any, X: Any, classes: Array, method: str = "decision_function") -> Floats:
    """A column for each of `classes`, with the lowest score for one that the fit never met."""
    given = getattr(fitted, method)(X)
    scores = np.full((len(given), len(classes)), 0.0 if method == "predict_proba" else -np.inf)
    scores[:, class_codes(fitted.classes_, classes)] = (
        np.outer(given, [-0.5, 0.5]) if given.ndim == 1 else given
    )
    return scores


@dataclass(frozen=True)
class NearToFar:
    """Where unsure answers lie: Figure 3 of Takeoka, Dong and Oyamada (2020), as numbers.

    Attributes
    ----------
    curves : frame with a row for each annotator who gave both sure and unsure answers
        The column s holds the share of their unsure answers that are among the share s of their
        answers nearest the boundary. Answers that are unsure at random give s.
    annotators : frame of answers, unsure and auc, with the same rows
    curve : the same curve for all answers together
    auc : the chance that an unsure answer is nearer the boundary than a sure one; 0.5 at random
    auc_error : its standard error, with an item's answers as one draw

    Examples
    --------
    >>> found = near_to_far(["a", "a", "unsure", "b", "b"], [-3, -2, 0.1, 2, 3])
    >>> found.annotators["unsure"].tolist()
    [1]
    """

    curves: pd.DataFrame
    annotators: pd.DataFrame
    curve: pd.Series
    auc: float
    auc_error: float

    @property
    def at_boundary(self) -> bool:
        """Whether unsure answers are nearer the boundary than chance explains."""
        return bool(self.auc - Z_95 * self.auc_error > 0.5)


def near_to_far(y: Any, scores: Any = None, *, unsure_label: Any = None) -> NearToFar:
    """Sort each annotator's answers from near the boundary to far, and count the unsure ones.

    `scores` come from `out_of_fold_scores`; an item's distance is the gap between its two leading
    classes. Without them it is that gap among the item's other sure answers, if four or more.
    The figures are NaN unless there are both sure and unsure answers.

    >>> found = near_to_far(["a", "a", "unsure", "b", "b"], [-3, -2, 0.1, 2, 3])
    >>> float(found.auc)
    1.0
    """
    y = as_responses(y, unsure_label)
    if scores is not None:
        scores = np.asarray(scores, np.float64)
        if scores.ndim not in (1, 2) or len(scores) != len(y) or np.isnan(scores).any():
            raise ValueError(f"scores need a row for each of the {len(y):,} items, and no NaN.")
    distance = _vote_gaps(y) if scores is None else score_gaps(scores)[y.row]
    known = ~np.isnan(distance)
    row, unsure = y.row[known], y.code[known] == len(y.classes)
    rank = np.unique(distance[known], return_inverse=True)[1]
    people, curves, table, _ = _curves(y.annotator[known], rank, unsure)
    _, curve, everyone, beaten = _curves(np.zeros_like(rank), rank, unsure)
    auc = error = np.nan
    if len(curve):
        # DeLong's variance, summed within items. A few answers can agree by luck, so it is never
        # taken for less than it would be with independent answers that are unsure at random.
        auc, n_unsure = everyone["auc"][0], everyone["unsure"][0]
        n_sure = len(row) - n_unsure
        influence = np.bincount(row, (beaten - auc) / np.where(unsure, n_unsure, n_sure))
        error = np.sqrt(max(influence @ influence, (len(row) + 1) / 12 / n_unsure / n_sure))
    names = pd.Index(y.annotators[people], name="annotator")
    return NearToFar(
        pd.DataFrame(curves, names, SHARES),
        pd.DataFrame(table, names),
        pd.Series(curve[0] if len(curve) else np.nan, SHARES),
        float(auc),
        float(error),
    )


def score_gaps(scores: Floats) -> Floats:
    """Each row's distance from the boundary between its two leading classes."""
    if scores.ndim == 1 or scores.shape[1] == 1:
        return np.abs(scores).ravel()
    leaders = np.partition(scores, -2, axis=1)
    return leaders[:, -1] - leaders[:, -2]


def _vote_gaps(y: Responses) -> Floats:
    """For each answer, the lead of the commonest class in the item's other sure answers."""
    votes = y.counts()
    votes[:, -1] = 0
    own = votes[y.row, y.code]
    others = votes.sum(axis=1)[y.row] - (own > 0)
    votes.sort(axis=1)
    first, second, third = (votes[y.row, max(-k, -votes.shape[1])] for k in (1, 2, 3))
    second = np.where((own == second) & (own < first), np.maximum(second - 1, third), second)
    first = first - (own == first)
    gap = np.where(first < second, np.where(third == second, 0, 1), first - second)
    return gap / np.where(others >= FEWEST_VOTES, others, np.nan)


def _curves(
    person: Array, rank: Array, unsure: Array
) -> tuple[Array, Floats, dict[str, Array], Floats]:
    """The people with both kinds of answer, their curves and counts, and each answer's placement.

    That is the share of its author's answers of the other kind that it is in the expected order
    with. Answers at one distance form a block, along which a curve is straight.
    """
    width = int(rank.max(initial=0)) + 1
    keys, block, sizes = np.unique(
        person.astype(np.int64) * width + rank, return_inverse=True, return_counts=True
    )
    people, starts, owner = np.unique(keys // width, return_index=True, return_inverse=True)
    ends = np.append(starts[1:], len(keys))[: len(starts)]
    doubts = np.bincount(block, unsure, len(keys))
    seen, found = (np.append(0, counts.cumsum()) for counts in (sizes, doubts))
    answers, n_unsure = seen[ends] - seen[starts], found[ends] - found[starts]
    both = (n_unsure > 0) & (n_unsure < answers)
    places = seen[starts[both], None] + answers[both, None] * SHARES
    curves = (np.interp(places, seen, found) - found[starts[both], None]) / n_unsure[both, None]

    sure = seen - found
    farther = (sure[ends][owner] - (sure[:-1] + sure[1:]) / 2) / (answers - n_unsure).clip(1)[owner]
    nearer = ((found[:-1] + found[1:]) / 2 - found[starts][owner]) / n_unsure.clip(1)[owner]
    table = {
        "answers": answers[both],
        "unsure": n_unsure[both].astype(np.int64),
        "auc": np.bincount(owner, doubts * farther, len(people))[both] / n_unsure[both],
    }
    return people[both], curves, table, np.where(unsure, farther[block], nearer[block])
