"""`routes`."""

from typing import Annotated

import typer

from pipeline.storage.root import Root
from pipeline.storage.routes import ROUTES, answer_question
from runner.base.output import Result
from runner.base.screen import Screen
from runner.commands.common import Invocation, command, group

app = group()


def ask_open_questions(root: Root) -> bool:
    """Ask whether each group of waiting sessions may be sent. Return True if any was allowed."""
    allowed = False
    for question in ROUTES.load(root).questions:
        if question.answer == "open":
            Screen().say(question.text, "yellow")
            is_yes = typer.confirm("Your answer is remembered. Send them?")
            answer_question(root, question.id, "allowed" if is_yes else "refused")
            allowed |= is_yes
    return allowed


@command(app)
def routes(
    call: Invocation,
    allow: Annotated[str | None, typer.Option(metavar="ID", help="Let these sessions go.")] = None,
    refuse: Annotated[str | None, typer.Option(metavar="ID", help="Keep them waiting.")] = None,
) -> Result:
    """Decide on sessions that wait because another provider or login may have held them.

    A drain or a recap notes the questions. On a terminal this asks those that are open.
    """
    if allow:
        answer_question(call.root, allow, "allowed")
    if refuse:
        answer_question(call.root, refuse, "refused")
    if call.can_ask and not (allow or refuse):
        ask_open_questions(call.root)
    questions = ROUTES.load(call.root).questions

    def show(screen: Screen) -> None:
        if not questions:
            screen.say("No drain or recap has had a doubt about who held a session.")
            return
        rows = [(each.id, each.answer, each.text) for each in questions]
        screen.table(("id", "answer", "question"), rows, wraps="question")

    return Result({"questions": questions}, show)
