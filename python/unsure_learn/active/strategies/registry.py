"""The built-in strategies by name, and how a project remembers its strategy."""

from dataclasses import asdict
from typing import Any

from unsure_learn.active.inputs import plain
from unsure_learn.active.strategies.balt import BALT
from unsure_learn.active.strategies.coach import Coach
from unsure_learn.active.strategies.relabelling import AbsoluteMajority, Impact
from unsure_learn.active.strategies.representative import QUIRE, AdaptiveAL
from unsure_learn.active.strategies.sampling import Random, Uncertainty
from unsure_learn.active.strategies.strategy import Strategy

DEFAULT = "coach"
STRATEGIES: dict[str, type[Strategy]] = {
    "coach": Coach,
    "balt": BALT,
    "uncertainty": Uncertainty,
    "adaptive": AdaptiveAL,
    "quire": QUIRE,
    "amr": AbsoluteMajority,
    "impact": Impact,
    "random": Random,
}


def as_strategy(strategy: str | Strategy) -> Strategy:
    if isinstance(strategy, Strategy):
        return strategy
    if isinstance(strategy, str) and strategy in STRATEGIES:
        return STRATEGIES[strategy]()
    raise ValueError(
        f"strategy must be an instance of a Strategy or one of {', '.join(STRATEGIES)}, "
        f"not {strategy!r}."
    )


def describe(strategy: Strategy) -> dict[str, Any]:
    """A strategy as plain data. A user's own class is only named: a project never holds code."""
    for name, kind in STRATEGIES.items():
        if type(strategy) is kind:
            usual = asdict(kind())
            settings = {k: plain(v) for k, v in asdict(strategy).items() if v != usual[k]}
            return {"name": name, "settings": settings}
    return {"name": type(strategy).__name__, "settings": None}


def is_built_in(description: dict[str, Any]) -> bool:
    return description["settings"] is not None


def resume(description: dict[str, Any], given: Strategy | None) -> Strategy:
    """The strategy of a project. Its checkpoint would mean nothing to a different one."""
    name, settings = description["name"], description["settings"]
    if given is None and settings is not None and name in STRATEGIES:
        return STRATEGIES[name](**settings)
    if given is None:
        raise ValueError(
            f"This project uses the strategy {name}, which is not built in. "
            "Open it with Session.open(path, strategy=...)."
        )
    if (other := describe(given)["name"]) != name:
        raise ValueError(f"This project uses the strategy {name}, not {other}.")
    return given
