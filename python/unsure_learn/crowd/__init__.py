"""Learning from crowds: CrowdClassifier, the baselines, and diagnostics of agreement."""

from unsure_learn.crowd.agreement import NearToFar, fleiss_kappa, near_to_far, out_of_fold_scores
from unsure_learn.crowd.baselines import DawidSkene, MajorityVote, Raykar
from unsure_learn.crowd.classifier import CrowdClassifier
from unsure_learn.crowd.personal import PC, SSPC
from unsure_learn.crowd.tagging import TagClassifier
from unsure_learn.crowd.verdicts import judge_annotators

__all__ = [
    "PC",
    "SSPC",
    "CrowdClassifier",
    "DawidSkene",
    "MajorityVote",
    "NearToFar",
    "Raykar",
    "TagClassifier",
    "fleiss_kappa",
    "judge_annotators",
    "near_to_far",
    "out_of_fold_scores",
]
