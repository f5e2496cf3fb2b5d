"""What a count of successes in independent trials says of their rate, with 95% confidence."""

from math import ceil, log, log1p
from typing import Any

import numpy as np
from scipy.special import bdtr, ndtri

#: The chance that an interval misses, or that a promise is broken.
RISK = 0.05
Z_95 = float(ndtri(1 - RISK / 2))


def wilson(successes: Any, trials: Any) -> tuple[Any, Any]:
    """The low and high ends of Wilson's 95% interval for a rate.

    `successes` and `trials` are numbers or arrays, and need not be whole. With no trials the
    interval is from 0 to 1.

    >>> low, high = wilson(81, 100)
    >>> print(f"{low:.3f} to {high:.3f}")
    0.722 to 0.875
    """
    successes, trials = np.asarray(successes, float), np.asarray(trials, float)

    def low(count: Any) -> Any:
        variance = count * (trials - count) / np.where(trials > 0, trials, 1)
        end = (count + Z_95**2 / 2 - Z_95 * np.sqrt(variance + Z_95**2 / 4)) / (trials + Z_95**2)
        return end.clip(0) * (count > 0)

    return low(successes), 1 - low(trials - successes)


def allowed_errors(trials: int, max_error: float) -> int:
    """The most errors in `trials` that still show a rate of at most `max_error`, or else -1.

    Up to this count, the one-sided 95% Clopper–Pearson bound is within `max_error`.

    >>> allowed_errors(250, 0.05)
    6
    """
    check_max_error(max_error)
    counts = np.arange(int(trials * max_error) + 1)
    return int(np.count_nonzero(bdtr(counts, trials, max_error) <= RISK)) - 1


def smallest_sample(max_error: float) -> int:
    """The fewest trials that can show a rate of at most `max_error`, if none of them is an error.

    >>> smallest_sample(0.05)
    59
    """
    check_max_error(max_error)
    return ceil(log(RISK) / log1p(-max_error))


def check_max_error(max_error: float) -> None:
    if not 0 < max_error < 1:
        raise ValueError(
            f"`max_error=` must be a share between 0 and 1, such as 0.05, not {max_error!r}."
        )
