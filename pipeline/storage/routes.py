"""routes.md: the history of each host's provider and login (its "route").

It also stores the user's answers on whether a session may go to a provider it may not have used.
"""

from typing import Literal

from pydantic import AwareDatetime, Field

from pipeline.base import ids
from pipeline.base.model import Model
from pipeline.base.text import markdown_line
from pipeline.storage.document import Format, NoHeader, SideFile
from pipeline.storage.root import Root

Answer = Literal["open", "allowed", "refused"]


class Period(Model):
    """A span of time in which a host's config folder used one provider and login."""

    place: str
    """Identifies the host, its config folder and, if it is chosen per session, the provider."""
    provider: str
    """The provider or gateway. Empty for the host's own vendor."""
    login: str
    first_seen: AwareDatetime
    last_seen: AwareDatetime
    used: bool = False
    """Whether sca has sent a session to this provider and login."""


class RouteQuestion(Model):
    """Asks the user whether sessions that may have used `held_with` may go to `destination`."""

    id: str
    held_with: str
    destination: str
    answer: Answer = "open"

    @property
    def text(self) -> str:
        doubt = f"Some sessions may have been held with {self.held_with}."
        return f"{doubt} Send them to {self.destination}?"


class Routes(Model):
    periods: list[Period] = Field(default_factory=list)
    questions: list[RouteQuestion] = Field(default_factory=list)


def _summary(routes: Routes) -> str:
    asked = [f"- {markdown_line(each.text)} ({each.answer})" for each in routes.questions]
    return "\n".join(["# Routes", "", "See and change the answers with `sca routes`.", "", *asked])


ROUTES = SideFile(Format("routes", NoHeader, Routes, "routes_damaged"), _summary)


def answer_question(root: Root, given: str, answer: Answer) -> None:
    with ROUTES.changing(root) as routes:
        questions = {each.id: each for each in routes.questions}
        questions[ids.resolve("question", given, questions, "sca routes")].answer = answer
