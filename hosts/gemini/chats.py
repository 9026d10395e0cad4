"""Gemini CLI's session files: `tmp/<project>/chats/session-<minute>-<8 of the id>.jsonl`.

Older versions keep one JSON document for a session, and rewrite it at each change.
"""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice, takewhile
from pathlib import Path

import msgspec

from hosts.base.errors import ScaError, transcript_busy
from hosts.base.events import Head, ReadOptions, SessionKind
from hosts.base.files import file_stamp
from hosts.gemini.project import was_typed_into, workspace_of
from hosts.gemini.reader import GeminiReader
from hosts.gemini.rows import Header
from hosts.gemini.words import OWN_PROMPT
from hosts.reading.lines import Line, Observer, read_lines, read_whole
from hosts.reading.reader import STEP_CHARS
from hosts.reading.rows import decode_or_none

_HEADER = msgspec.json.Decoder(Header)
_DOCUMENT_START = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*\{\s*"(?:sessionId|projectHash|startTime|lastUpdated|messages|kind|'
    rb'summary|directories)"'
)
"""Matches the start of a single-document session, whose keys may come in any order."""
_OPENING_LINES = 8
_REWRITE_SECONDS = 60


def _damaged(path: Path) -> ScaError:
    stamp = file_stamp(str(path))
    if path.suffix == ".json" and stamp and abs(time.time() - stamp[2] / 1e9) < _REWRITE_SECONDS:
        return transcript_busy(f"{path} is not whole: Gemini CLI may be writing it.")
    return ScaError(
        "transcript_unreadable",
        f"{path} is a Gemini CLI session that is cut short, or in a format that sca does not know.",
        "Restore the file from a backup, or upgrade sca.",
    )


def _messages(document: bytes, header: Header) -> Iterator[Line]:
    """Each message of a JSON file, with the line that it starts on."""
    line, position = 1, 0
    for message in map(bytes, header.messages or ()):
        start = max(document.find(message, position), position)
        line += document.count(b"\n", position, start)
        position = start
        yield line, message


def open_session(
    path: Path, observe: Observer | None = None
) -> tuple[Header, Iterable[Line]] | None:
    """A session's header and its rows, from either format. None for any other file."""
    with closing(read_lines(path)) as lines:
        opening = [line for _, line in islice(lines, _OPENING_LINES)]
    header = decode_or_none(_HEADER, opening[0]) if opening else None
    if header and (header.messages is None or len(opening) > 1):
        return header, read_lines(path, observe)
    start = b"".join(opening)[:1000]
    is_session = all(key in start for key in (b'"sessionId"', b'"projectHash"'))
    if not (header or is_session or _DOCUMENT_START.match(start)):
        return None
    document = read_whole(path, observe)
    if header := decode_or_none(_HEADER, document):
        return header, _messages(document, header)
    if not (is_session or b'"projectHash"' in document):
        return None
    raise _damaged(path)


def model_of(path: Path) -> str | None:
    """The model that wrote a session's last reply."""
    opened = open_session(path)
    reader = GeminiReader(Head("gemini", "", "", "interactive"), ReadOptions("outline", STEP_CHARS))
    reader.read(opened[1] if opened else ())
    return reader.model


def read_head(locator: Path) -> Head | None:
    if (opened := open_session(locator)) is None:
        return None
    header, rows = opened
    session_id = header.session_id
    workspace = workspace_of(locator, header.project_hash)
    if header.kind == "subagent":
        parent = locator.parent.name if locator.parent.parent.name == "chats" else None
        return Head("gemini", session_id, workspace, "subagent", parent_id=parent)
    reader = GeminiReader(
        Head("gemini", session_id, "", "interactive"), ReadOptions("outline", STEP_CHARS)
    )
    opening = reader.read(takewhile(lambda _: reader.prompts < 2, rows))
    if not (opening.prompted or opening.events or opening.unreadable_lines):
        return Head("gemini", session_id, "", "interactive")
    first = next((event.text for event in opening.events if event.kind == "user_text"), "")
    # No row marks a session as headless, so check the log of typed prompts. Editor sessions are
    # missing from that log too, so apply the check only to single-prompt sessions.
    is_scripted = reader.prompts == 1 and was_typed_into(locator, session_id, first) is False
    kind: SessionKind = "headless" if is_scripted or first.startswith(OWN_PROMPT) else "interactive"
    return Head("gemini", session_id, workspace, kind, workspace_unknown=not workspace)
