"""From soft labels to a classifier: the built-in learner, which a user's estimator can join."""

from unsure_learn.learners.classifier import Classifier
from unsure_learn.learners.features import ItemFeatures
from unsure_learn.learners.learner import Learner, Settings

__all__ = ["Classifier", "ItemFeatures", "Learner", "Settings"]
