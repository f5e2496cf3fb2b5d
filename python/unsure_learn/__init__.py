"""The best classifier from imperfect human answers, the unsure ones included."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, so that the command line starts without a numerical library.
_HOMES = {
    "UNSURE": "responses",
    "Responses": "responses",
    "make_scorer": "responses",
    "read_questions": "io",
    "read_responses": "io",
    "LEUR": "leur",
    "LEURNaive": "leur",
    "LEURPC": "leur",
    "expand_unsure": "leur",
    "CrowdClassifier": "crowd",
    "evaluate": "evaluation",
    "Session": "active",
    "next_batch": "active",
    "Project": "project",
}
_SUBPACKAGES = (
    *("active", "crowd", "datasets", "evaluation", "features", "models", "project"),
    *("report", "simulate"),
)
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from unsure_learn.active import Session as Session
    from unsure_learn.active import next_batch as next_batch
    from unsure_learn.crowd import CrowdClassifier as CrowdClassifier
    from unsure_learn.evaluation import evaluate as evaluate
    from unsure_learn.io import read_questions as read_questions
    from unsure_learn.io import read_responses as read_responses
    from unsure_learn.leur import LEUR as LEUR
    from unsure_learn.leur import LEURPC as LEURPC
    from unsure_learn.leur import LEURNaive as LEURNaive
    from unsure_learn.leur import expand_unsure as expand_unsure
    from unsure_learn.project import Project as Project
    from unsure_learn.responses import UNSURE as UNSURE
    from unsure_learn.responses import Responses as Responses
    from unsure_learn.responses import make_scorer as make_scorer


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_SUBPACKAGES})
