"""Looking for one class."""

import numpy as np
from scipy.special import expit, logit

from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.active.rule.value import Knowledge
from unsure_learn.active.space import Space
from unsure_learn.optimize.folds import bounded_sample
from unsure_learn.optimize.matrix import by_blocks, check_features, is_blocked
from unsure_learn.optimize.multinomial import Linear, Multinomial

#: The stiff regression's penalty, and the standard deviation of what it adds to the log-odds.
PENALTY, SPREAD = 15, 5


class Search:
    """Ranks unanswered rows by the learner's log-odds of a class, plus a stiff linear score.

    With a handful of examples the learner cannot tune itself, and a heavily penalised logistic
    regression in which both sides weigh the same finds more.
    """

    def __init__(self, X: Features | None, known: Knowledge, gold: Ints, code: int) -> None:
        self._code, self._linear = code, None
        rows = np.flatnonzero((known.answers > 0) | (gold >= 0))
        found = known.proba[rows, code] > 0.5
        if X is None or found.all() or not found.any():
            return
        sample = bounded_sample(found.astype(np.intp))
        X, targets = check_features(X[rows[sample]]), np.c_[~found, found][sample]
        units = Space.of(X, np.arange(len(sample))).factor
        fit = Multinomial(X).fit(targets / targets.mean(axis=0) / 2, PENALTY / units**2, tol=1e-4)
        scores = fit.scores(X) @ [-1, 1]
        coef = np.diff(fit.coef, axis=0) * SPREAD / (scores.std() + 1e-12)
        self._linear = Linear(coef, np.zeros(1))
        self._linear.intercept[:] = -self._linear.scores(X).max()

    def value(self, X: Features | None, known: Knowledge) -> Floats:
        """A positive number for each row of X that nobody has answered, and else 0."""
        odds = logit(known.proba[:, self._code].clip(1e-9, 1 - 1e-9))
        if linear := self._linear:
            scores = by_blocks(linear.scores, X).compute() if is_blocked(X) else linear.scores(X)
            odds += scores[:, 0]
        # Flattened, so that a near copy of a pick falls behind rows that are less likely.
        return (expit(odds / SPREAD) + 1e-12) * (known.answers == 0)
