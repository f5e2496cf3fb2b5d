"""Chooses the form of the columns by trying each on a sample of the rows."""

import numpy as np

from unsure_core._softmax import softmax
from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.learners.logistic import Logistic
from unsure_learn.learners.ridge import ridges
from unsure_learn.learners.scaler import TRIAL_ROWS, Scaler
from unsure_learn.optimize.threads import SERIAL

#: A form that is unlikely beforehand must win by this many nats.
MARGIN = 3.0


def choose_scaler(
    X: Features, rows: Ints, targets: Floats, weights: Floats, bends: Floats | None, landmarks: int
) -> Scaler:
    """These rows as given, standardised, or standardised after `bends`: whichever predicts best."""
    part = slice(None, None, -(-len(rows) // TRIAL_ROWS))
    sample, targets, weights = rows[part], targets[part], weights[part]

    def nats(squared_error: float) -> float:
        return len(sample) / 2 * np.log(squared_error + 1e-12)

    def by_ridge(form: Scaler) -> float:
        members = ridges(form.X, weights, SERIAL, landmarks)
        return nats(sum(member.fit(targets).error for member in members) / max(len(members), 1))

    def by_logistic(form: Scaler) -> float:
        misses = softmax(Logistic(form.X, weights, SERIAL).fit(targets).held_out) - targets
        return nats(np.average(np.square(misses).sum(axis=1), weights=weights))

    best = given = Scaler(X, sample)
    if not given.uneven and bends is None:
        return Scaler(X, rows)
    loss, handicap = by_ridge(given), 0.0
    if given.uneven:
        variances = given.variances[given.variances > 0]
        # Two or three columns that hold all the variance point to mixed units.
        handicap = -MARGIN if variances.sum() ** 2 < 3 * variances @ variances else MARGIN / 3
        standard = Scaler(X, sample, standard=True)
        if (found := by_ridge(standard) + handicap) < loss:
            best, loss = standard, found
    if bends is not None:
        bent = Scaler(X, sample, True, bends)
        # Long tails spoil least squares even where the classes are linear in the columns as given.
        if (found := by_ridge(bent)) + handicap + MARGIN < loss and (
            (straight := by_logistic(best)) > found or straight > by_logistic(bent)
        ):
            return Scaler(X, rows, True, bends)
    return Scaler(X, rows, standard=best is not given)
