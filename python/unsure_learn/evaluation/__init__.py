"""How good labels are, from a random sample of known truth, and which of them to check."""

from unsure_learn.evaluation.audit import Evaluation, evaluate
from unsure_learn.evaluation.classes import class_table
from unsure_learn.evaluation.intervals import allowed_errors, smallest_sample, wilson
from unsure_learn.evaluation.sampling import SampleWarning

__all__ = [
    "Evaluation",
    "SampleWarning",
    "allowed_errors",
    "class_table",
    "evaluate",
    "smallest_sample",
    "wilson",
]
