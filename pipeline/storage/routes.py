"""routes.md: where each home's calls have gone over time, and the user's answers about doubts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, Field

from pipeline.base import durable, ids
from pipeline.base.model import Model
from pipeline.base.text import markdown_line
from pipeline.storage.document import Document, Format
from pipeline.storage.root import Root

Answer = Literal["open", "allowed", "refused"]


class Period(Model):
    """A stretch of time in which sca saw one route set for a home."""

    place: str
    """The host, its home and, where sessions choose one, the provider."""
    provider: str
    """The provider or gateway. Empty for the host's own vendor."""
    login: str
    first_seen: AwareDatetime
    last_seen: AwareDatetime
    used: bool = False
    """Some session was found to belong to it."""


class RouteQuestion(Model):
    """May sessions that one party may have held be sent to another?"""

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


class _Header(Model):
    pass


_FORMAT = Format("routes", _Header, Routes, "routes_damaged")


def _path(root: Root) -> Path:
    return root.path / "routes.md"


def _load(root: Root) -> Document[_Header, Routes]:
    path = _path(root)
    return (
        _FORMAT.parse(path, _FORMAT.read(path)) if path.exists() else Document(_Header(), Routes())
    )


def load_routes(root: Root) -> Routes:
    return _load(root).body


@contextmanager
def changing_routes(root: Root) -> Iterator[Routes]:
    """Lock and load the file, and save it at the end if it has changed."""
    with root.lock("routes"):
        document = _load(root)
        before = document.body.model_copy(deep=True)
        yield document.body
        if document.body != before:
            asked = [f"- {markdown_line(q.text)} ({q.answer})" for q in document.body.questions]
            summary = ["# Routes", "", "See and change the answers with `sca routes`.", "", *asked]
            durable.write(_path(root), _FORMAT.dump(document, "\n".join(summary)))


def answer_question(root: Root, given: str, answer: Answer) -> None:
    with changing_routes(root) as routes:
        questions = {each.id: each for each in routes.questions}
        questions[ids.resolve("question", given, questions, "sca routes")].answer = answer
