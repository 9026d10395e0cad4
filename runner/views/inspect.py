"""`sca inspect` on a terminal."""

from hosts.base.events import Transcript
from hosts.transcripts import format_problem
from pipeline.base.text import shorten
from runner.base.screen import Screen


def show_transcript(screen: Screen, transcript: Transcript) -> None:
    head = transcript.head
    nowhere = ", in an unknown folder" if head.workspace_unknown else ", not started"
    place = f" in {head.workspace}" if head.workspace else nowhere
    screen.say(f"{head.host} session {head.session_id} ({head.kind}){place}", "bold")
    outcomes = {True: "edit", False: "failed edit", None: "unsettled edit"}
    rows = [
        (e.line, outcomes[e.succeeded], e.path)
        if e.path
        else (e.line, "human", shorten(e.text, 300))
        for e in transcript.events
        if e.path or e.kind == "user_text"
    ]
    screen.table(("line", "kind", "text"), rows, wraps="text")
    if transcript.unreadable_lines:
        screen.say(f"Unreadable lines passed over: {transcript.unreadable_lines}", "yellow")
    if problem := format_problem([transcript]):
        screen.trouble(problem.message, problem.next_step)
