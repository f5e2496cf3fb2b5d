"""The model file."""

from unsure_learn.models.model import Model, predict_questions

__all__ = ["Model", "predict_questions"]
