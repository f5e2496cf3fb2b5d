"""Numbers and names as the report writes them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any


def distinct(names: Iterable[Any], most: int) -> dict[Any, str]:
    """Each name cut in the middle to about `most` characters, unless two would then read alike."""
    short = {name: _shorten(str(name), most) for name in names}
    uses = Counter(short.values())
    return {name: text if uses[text] == 1 else str(name) for name, text in short.items()}


def quoted(names: Iterable[Any], among: Iterable[Any]) -> list[str]:
    """Some names for a sentence, each of which reads differently from all those `among`."""
    short = distinct(among, 80)
    return [f"“{short[name]}”" for name in names]


def _shorten(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    head, tail = text[: most // 2], text[1 - most // 2 :]
    return f"{head.rsplit(' ', 1)[0]}…{tail.split(' ', 1)[-1]}"


def percent(share: float, digits: int = 0) -> str:
    return "–" if share != share else f"{share:.{digits}%}"


def points(difference: float, margin: float) -> str:
    """A difference of two shares, and the half-width of its interval."""
    return f"{round(100 * difference, 1) + 0:+.1f} ± {100 * margin:.1f}".replace("-", "−")
