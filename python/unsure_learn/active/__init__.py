"""Active learning: the ask-and-tell `Session`, and the strategies that choose its questions."""

from unsure_learn.active.batch import expected_changes, next_batch
from unsure_learn.active.evidence import GOLD, IMPORTED, NEW, RELABEL, Answers, Evidence
from unsure_learn.active.model import Model, Targets, train
from unsure_learn.active.queries import AlreadyAnswered, Feedback, Query
from unsure_learn.active.session import Session
from unsure_learn.active.storage.records import read_gold_labels, read_history
from unsure_learn.active.strategies.balt import BALT
from unsure_learn.active.strategies.coach import Coach
from unsure_learn.active.strategies.relabelling import AbsoluteMajority, Impact
from unsure_learn.active.strategies.representative import QUIRE, AdaptiveAL
from unsure_learn.active.strategies.sampling import Random, Uncertainty
from unsure_learn.active.strategies.strategy import Strategy
from unsure_learn.active.turn import Turn

__all__ = [
    "BALT",
    "GOLD",
    "IMPORTED",
    "NEW",
    "QUIRE",
    "RELABEL",
    "AbsoluteMajority",
    "AdaptiveAL",
    "AlreadyAnswered",
    "Answers",
    "Coach",
    "Evidence",
    "Feedback",
    "Impact",
    "Model",
    "Query",
    "Random",
    "Session",
    "Strategy",
    "Targets",
    "Turn",
    "Uncertainty",
    "expected_changes",
    "next_batch",
    "read_gold_labels",
    "read_history",
    "train",
]
