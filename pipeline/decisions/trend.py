"""Whether a rule fails less often than it did, by Barnard's exact test, which fits small counts."""

import math
from functools import cache
from itertools import accumulate
from typing import Literal, NamedTuple

Trend = Literal["better", "same", "worse", "unknown"]

_BETTER_LEVEL = 0.055
_WORSE_LEVEL = 0.045
"""Together: at most one unchanged rule in ten is called better or worse."""
_FEWEST_TO_COMPARE = 5
_FEWEST_FOR_SAME = 10
_CLEAR_SCORE = 4
"""Beyond this z-score the exact test always agrees, and is not worth its time."""
_RATES = [step / 100 for step in range(1, 100, 2)]


class Failures(NamedTuple):
    failed: int
    tried: int


def _score(high: Failures, low: Failures) -> float:
    """The z-score by which one side fails more often than the other."""
    rate = (high.failed + low.failed) / (high.tried + low.tried)
    spread = math.sqrt(rate * (1 - rate) * (1 / high.tried + 1 / low.tried))
    return (high.failed / high.tried - low.failed / low.tried) / spread if spread else 0


def _binomial(tried: int, rate: float) -> list[float]:
    return [
        math.exp(
            math.lgamma(tried + 1)
            - math.lgamma(k + 1)
            - math.lgamma(tried - k + 1)
            + k * math.log(rate)
            + (tried - k) * math.log(1 - rate)
        )
        for k in range(tried + 1)
    ]


@cache
def _chance_of(high: Failures, low: Failures) -> float:
    """How likely so large a gap is if both sides share one rate, at the worst such rate."""
    score = _score(high, low) - 1e-9
    if not 1 < score < _CLEAR_SCORE:
        return float(score <= 1)
    # For each count on the high side: how many of the low side's counts give as large a gap.
    widths, width = [], 0
    for failed in range(high.tried + 1):
        one = Failures(failed, high.tried)
        while width <= low.tried and _score(one, Failures(width, low.tried)) >= score:
            width += 1
        widths.append(width)

    def at(rate: float) -> float:
        below = [0, *accumulate(_binomial(low.tried, rate))]
        return sum(p * below[n] for p, n in zip(_binomial(high.tried, rate), widths, strict=True))

    return max(map(at, _RATES))


def trend_of(before: Failures, after: Failures) -> Trend:
    """`same` means that there was enough to compare, and no change showed."""
    fewest = min(before.tried, after.tried)
    if fewest < _FEWEST_TO_COMPARE:
        return "unknown"
    if _chance_of(before, after) <= _BETTER_LEVEL:
        return "better"
    if _chance_of(after, before) <= _WORSE_LEVEL:
        return "worse"
    return "same" if fewest >= _FEWEST_FOR_SAME else "unknown"
