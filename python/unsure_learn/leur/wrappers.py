"""The guard against scikit-learn's calibration, which takes an unsure answer for a class."""

import sys
from traceback import walk_stack
from typing import Any

import numpy as np

from unsure_learn.responses import Responses


def refuse_calibration(y: Any, answers: Responses) -> None:
    """Raise a ValueError inside `CalibratedClassifierCV` if some values of y are not classes.

    That wrapper would match our scores with the wrong classes, and predict one class with
    probability 1. It has no hook for an estimator, so only the call stack shows that it is there.
    """
    if isinstance(y, Responses):
        return
    callers = (frame.f_globals.get("__name__") for frame, _ in walk_stack(sys._getframe()))
    if "sklearn.calibration" in callers and len(set(np.ravel(y))) > len(answers.classes):
        raise ValueError(
            "CalibratedClassifierCV takes every value of y for a class, the unsure answers too. "
            "The default estimator calibrates predict_proba itself. To calibrate it again, fit it "
            "first, and fit CalibratedClassifierCV(FrozenEstimator(model)) on other, sure answers."
        )
