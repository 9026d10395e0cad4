"""Records which provider and login (the "route") each host home used over time.

A session's text may go to a model only through the route that the session itself used. Transcripts
do not record it, so it is inferred: the current route is used if no other was set up while the
session ran, and the transcript holds no sign of another. Otherwise the session waits until the user
confirms the route with `sca routes`.
"""

import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from math import inf

from hosts.base.access import WAITS, Access, Trace
from hosts.base.errors import ScaError
from pipeline.base import ids
from pipeline.base.model import now
from pipeline.storage.root import Root
from pipeline.storage.routes import ROUTES, Period, RouteQuestion, Routes

Span = tuple[float, float]
"""A session's start and last change, as Unix times."""


def _is_same(period: Period, other: Period) -> bool:
    """Whether two periods have the same provider and login. An unknown login matches any."""
    logins = {period.login, other.login} - {""}
    return period.provider == other.provider and len(logins) <= 1


def _in_use_during(periods: list[Period], span: Span) -> Iterator[Period]:
    """Yield the periods whose provider and login may have been in use during `span`.

    A switch may have happened at any time in the gap between two periods, so both cover the gap.
    The first period in which sca sent a session also covers all earlier time.
    """
    first_used = next((period for period in periods if period.used), None)
    for index, period in enumerate(periods):
        start = periods[index - 1].last_seen if index else period.first_seen
        end = periods[index + 1].first_seen.timestamp() if periods[index + 1 :] else inf
        if span[0] < end and (period is first_used or start.timestamp() < span[1]):
            yield period


def in_words(provider: str, login: str) -> str:
    return (provider or "the host's own vendor") + f" (login: {login})" * bool(login)


class RouteMemory:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._changed = False

    @cached_property
    def _routes(self) -> Routes:
        return ROUTES.load(self._root)

    def _seen_now(self, place: str, access: Access) -> list[Period]:
        """Record that `access` is in use now. Return this home's periods, the current one last."""
        periods = [period for period in self._routes.periods if period.place == place]
        today = Period(
            place=place,
            provider=access.describe(),
            login=access.login,
            first_seen=now(),
            last_seen=now(),
        )
        if periods and _is_same(periods[-1], today):
            periods[-1].last_seen, periods[-1].login = now(), today.login or periods[-1].login
            return periods
        self._routes.periods.append(today)
        return [*periods, today]

    def check(
        self, place: str, destination: str, access: Access, trace: Trace, span: Callable[[], Span]
    ) -> None:
        """Raise if the session may have used another provider or login, unless the user allowed it.

        `span` reads the transcript, so it is called only if the dates matter.
        """
        with self._lock:
            self._changed = True
            periods = self._seen_now(place, access)
            today, doubts = periods[-1], [trace.doubt] if trace.doubt else []
            if trace.doubt_is_weak or len(periods) > 1:
                during = span()
                possible = list(_in_use_during(periods, during))
                if trace.doubt_is_weak and any(
                    p.first_seen.timestamp() < during[0] for p in possible
                ):
                    doubts = []
                doubts += [
                    in_words(period.provider, period.login)
                    for period in possible
                    if not _is_same(period, today)
                    and (period.provider or not trace.rules_out_vendor)
                ]
            for doubt in doubts:
                self._check_answer(doubt, in_words(destination, access.login))
            today.used = True

    def _check_answer(self, held_with: str, destination: str) -> None:
        name = ids.digest_of(held_with, destination)[:8]
        asked = next((each for each in self._routes.questions if each.id == name), None)
        if asked is None:
            asked = RouteQuestion(id=name, held_with=held_with, destination=destination)
            self._routes.questions.append(asked)
        if asked.answer != "allowed":
            raise ScaError(
                WAITS,
                f"It may have been held with {held_with}, and a call would go to {destination}.",
                f"If it may go there, run `sca routes --allow {name}`. Or drain it from a shell "
                "that is set up as its own was, or name an agent.",
            )

    def save(self) -> None:
        """Save the periods and new questions, keeping any answers given in the meantime."""
        if self._changed:
            with ROUTES.changing(self._root) as stored:
                known = {each.id for each in stored.questions}
                stored.questions += [q for q in self._routes.questions if q.id not in known]
                stored.periods = self._routes.periods
