"""Answers, and the one reading of the labels and ids that they are made of."""

from unsure_learn.responses.answers import Responses, as_responses
from unsure_learn.responses.ids import ANONYMOUS, check_items, find_ids, match_items
from unsure_learn.responses.labels import (
    UNSURE,
    LabelWarning,
    class_codes,
    is_unsure,
    label_key,
)
from unsure_learn.responses.scoring import AnswerScoreMixin, make_scorer

__all__ = [
    "ANONYMOUS",
    "UNSURE",
    "AnswerScoreMixin",
    "LabelWarning",
    "Responses",
    "as_responses",
    "check_items",
    "class_codes",
    "find_ids",
    "is_unsure",
    "label_key",
    "make_scorer",
    "match_items",
]
