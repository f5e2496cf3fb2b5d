"""The Jinja environment of the report, which a project's pages share."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from unsure_learn.report import words
from unsure_learn.responses.values import counted


@cache
def environment(*packages: str) -> Environment:
    """It finds the templates of `packages`, and then the report's. Values are escaped."""
    found = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, __package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters.update(
        distinct=words.distinct,
        percent=words.percent,
        points=words.points,
        counted=counted,
        number="{:,}".format,
    )
    return found
