"""The simulated annotators of Takeoka, Dong and Oyamada (2020), section 4.1."""

from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_X_y

from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.crowd.agreement import score_gaps
from unsure_learn.responses import Responses

Where = Literal["boundary", "random", "class"]
#: From an annotator's position and items to their labels and the scores that they see.
Judge = Callable[[int, Ints], tuple[Ints, Floats]]


def ds_annotators(
    X: Features,
    y: Any,
    n_annotators: int = 10,
    n_answers: int | None = None,
    *,
    accuracy: Any = 0.8,
    unsure: Any = 0.2,
    where: Where = "boundary",
    scores: Any = None,
    random_state: Any = None,
) -> Responses:
    """Annotators who are right with a fixed probability, and else name another class at random.

    Parameters
    ----------
    X, y : the features and the true labels, of any number of classes.
    n_answers : how many items each annotator draws at random; by default, all of them.
    accuracy : the probability that a sure answer is right; one value, or one for each annotator.
    unsure : the share of an annotator's answers that are unsure (the paper's rho); likewise.
    where : which items those are: the nearest to the true "boundary", any at "random", or any of
        the last "class" (all of them, if it has too few).
    scores : the true boundary, as a classifier's `decision_function(X)`. By default it is that of
        a logistic regression on X and y.

    Returns
    -------
    `Responses` with a row for each row of X.

    Examples
    --------
    >>> X, y = [[0.0], [0.1], [0.9], [1.0]], ["a", "a", "b", "b"]
    >>> ds_annotators(X, y, n_annotators=3, random_state=0).to_frame().shape
    (12, 3)
    """
    world = _World(X, y, n_annotators, scores, random_state)
    right = world.shares("accuracy", accuracy)
    n_classes = len(world.classes)

    def judge(j: int, rows: Ints) -> tuple[Ints, Floats]:
        wrong = world.rng.random(len(rows)) >= right[j]
        shift = wrong * world.rng.integers(1, n_classes, len(rows))
        return (world.truth[rows] + shift) % n_classes, world.scores[rows]

    return world.ask(judge, n_answers, unsure, where)


def pc_annotators(
    X: Features,
    y: Any,
    n_annotators: int = 10,
    n_answers: int | None = None,
    *,
    noise: float = 1.0,
    unsure: Any = 0.2,
    where: Where = "boundary",
    scores: Any = None,
    random_state: Any = None,
) -> Responses:
    """Annotators who each follow their own perturbed copy of the true boundary.

    Each adds a random linear function of X to the true scores, with `noise` times their spread,
    and is unsure nearest to the boundary that results. The rest is as in `ds_annotators`.

    >>> X, y = [[0.0], [0.1], [0.9], [1.0]], ["a", "a", "b", "b"]
    >>> pc_annotators(X, y, n_annotators=3, random_state=0).to_frame().shape
    (12, 3)
    """
    if not 0 <= noise < np.inf:
        raise ValueError(f"noise must be a number from 0 up, not {noise!r}.")
    world = _World(X, y, n_annotators, scores, random_state)
    scaler = StandardScaler(with_mean=False).fit(world.X)
    n_features, n_classes = world.X.shape[1], len(world.classes)
    size = noise * world.scores.std() / np.sqrt(np.count_nonzero(scaler.var_) + 1)
    # Scores are kept at a sum of zero over the classes, and the noise has its size after that.
    size *= np.sqrt(n_classes / (n_classes - 1))

    def judge(j: int, rows: Ints) -> tuple[Ints, Floats]:
        drawn = world.rng.normal(0, size, (n_features + 1, n_classes))
        weights = drawn[1:] / scaler.scale_[:, None]
        seen = world.scores[rows] + world.X[rows] @ weights + drawn[0] - scaler.mean_ @ weights
        return seen.argmax(axis=1), seen

    return world.ask(judge, n_answers, unsure, where)


class _World:
    """The items, their true classes, and a true score for each class."""

    def __init__(self, X: Features, y: Any, n_annotators: int, scores: Any, seed: Any) -> None:
        if not isinstance(n_annotators, int | np.integer) or n_annotators < 1:
            raise ValueError(f"n_annotators must be a whole number from 1, not {n_annotators!r}.")
        self.X, y = check_X_y(X, y, accept_sparse="csr", dtype=np.float64)
        self.classes, self.truth = np.unique(y, return_inverse=True)
        if len(self.classes) < 2:
            raise ValueError("Annotators need at least two classes in y.")
        if scores is None:
            scores = LogisticRegression(max_iter=1000).fit(self.X, y).decision_function(self.X)
        scores = np.asarray(scores, np.float64)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros_like(scores), scores])
        if scores.shape != (len(y), len(self.classes)) or not np.isfinite(scores).all():
            raise ValueError("scores must be finite, with a row per item and a column per class.")
        self.scores = scores - scores.mean(axis=1, keepdims=True)
        self.n_annotators = n_annotators
        self.rng = np.random.default_rng(seed)

    def shares(self, name: str, given: Any) -> Floats:
        shares = np.asarray(given, np.float64)
        if shares.shape not in ((), (self.n_annotators,)) or not (abs(shares - 0.5) <= 0.5).all():
            raise ValueError(f"{name} must be from 0 to 1: one value, or one for each annotator.")
        return np.broadcast_to(shares, self.n_annotators)

    def ask(self, judge: Judge, n_answers: int | None, unsure: Any, where: Where) -> Responses:
        n, n_classes = self.scores.shape
        size = n if n_answers is None else n_answers
        if not isinstance(size, int | np.integer) or not 1 <= size <= n:
            raise ValueError(f"n_answers must be from 1 to the {n:,} items, not {size!r}.")
        if where not in get_args(Where):
            raise ValueError(f"where must be one of {get_args(Where)}, not {where!r}.")
        row, code = np.empty((2, self.n_annotators, size), np.int32)
        for j, share in enumerate(self.shares("unsure", unsure)):
            rows = self.rng.choice(n, size, replace=False)
            row[j] = rows
            code[j], seen = judge(j, rows)
            if where == "boundary":
                order = np.argsort(score_gaps(seen), kind="stable")
            elif where == "class":
                order = np.flatnonzero(self.truth[rows] == n_classes - 1)
            else:
                order = np.arange(size)
            code[j, order[: round(share * size)]] = n_classes
        return Responses.from_codes(
            row.ravel(),
            np.arange(self.n_annotators).repeat(size),
            code.ravel(),
            items=n,
            annotators=self.n_annotators,
            classes=self.classes,
        )
