"""Whether a rule fails less often than it did, by an exact test."""

import math
from functools import cache
from itertools import accumulate
from typing import Literal, NamedTuple

Trend = Literal["better", "same", "worse", "unknown"]

_BETTER_LEVEL = 0.055
_WORSE_LEVEL = 0.045
"""Significance levels. They sum to 0.1, so at most 10% of unchanged rules get a false trend."""
_FEWEST_TO_COMPARE = 5
_FEWEST_FOR_SAME = 10
_MOST_FOR_BARNARD = 200
"""Barnard's test sees more in small counts, but is slow. Above this total, Fisher's is used."""
_CLEAR_SCORE = 4
"""Above this z-score the exact test is always significant, so it is skipped to save time."""
_RATES = [step / 100 for step in range(1, 100, 2)]


class Failures(NamedTuple):
    failed: int
    tried: int


def _score(high: Failures, low: Failures) -> float:
    """Return the z-score of `high`'s failure rate minus `low`'s."""
    rate = (high.failed + low.failed) / (high.tried + low.tried)
    spread = math.sqrt(rate * (1 - rate) * (1 / high.tried + 1 / low.tried))
    return (high.failed / high.tried - low.failed / low.tried) / spread if spread else 0


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


@cache
def _binomial(tried: int, rate: float) -> list[float]:
    failing, passing = math.log(rate), math.log(1 - rate)
    return [
        math.exp(_log_choose(tried, k) + k * failing + (tried - k) * passing)
        for k in range(tried + 1)
    ]


def _fisher(high: Failures, low: Failures) -> float:
    """Return the probability that `high` gets this many of all the failures, or more, by chance."""
    failed = high.failed + low.failed
    all_ways = _log_choose(high.tried + low.tried, failed)
    return sum(
        math.exp(_log_choose(high.tried, k) + _log_choose(low.tried, failed - k) - all_ways)
        for k in range(high.failed, min(failed, high.tried) + 1)
    )


@cache
def _barnard(high: Failures, low: Failures) -> float:
    """Return the one-sided p-value for `high` failing more often than `low`.

    It is the probability of a gap this large if both share one failure rate, maximised over rates.
    """
    score = _score(high, low) - 1e-9
    if not 1 < score < _CLEAR_SCORE:
        return float(score <= 1)
    # widths[k]: how many failure counts of `low` give at least this gap if `high` has k failures.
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
    p_value = _barnard if before.tried + after.tried <= _MOST_FOR_BARNARD else _fisher
    if p_value(before, after) <= _BETTER_LEVEL:
        return "better"
    if p_value(after, before) <= _WORSE_LEVEL:
        return "worse"
    return "same" if fewest >= _FEWEST_FOR_SAME else "unknown"
