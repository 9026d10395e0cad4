"""The readers, on conversations that the real CLIs wrote to disk."""

import json

import pytest

from hosts.transcripts import read_head, read_outline, read_transcript
from tests.support.harness import RECORDED

FILES = json.loads((RECORDED / "expected.json").read_bytes())["files"]


def test_every_message_and_edit_is_found(sca):
    sessions = sca("inspect", *(RECORDED / each["file"] for each in FILES))["sessions"]
    for expected, seen in zip(FILES, sessions, strict=True):
        for key in ("host", "session_id", "workspace"):
            assert seen[key] == expected[key]
        assert expected["kind"] in (seen["kind"], "fork")
        inherited = [] if seen["kind"] == "subagent" else expected["inherited_human_messages"]
        arguments = ("cart.py", "keep the money rules")
        texts = [each["text"] for each in seen["messages"] if each["text"] not in arguments]
        assert texts == [text.strip() for text in inherited + expected["human_messages"]]
        edits = expected["inherited_edits"] + expected["edits"]
        assert seen["edits"] == [{"path": e["path"], "succeeded": e["succeeded"]} for e in edits]
        assert (seen["unreadable_lines"], seen["problem"]) == (0, None)


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
        lambda data: data.rstrip(b"\n"),
    ],
    ids=["bom", "crlf", "blank-lines", "no-final-newline"],
)
def test_a_resaved_transcript_reads_as_the_clean_one(sca, home, resave):
    clean = [RECORDED / FILES[0]["file"], RECORDED / FILES[10]["file"]]
    for path in clean:
        (home / path.name).write_bytes(resave(path.read_bytes()))

    def read(paths):
        sessions = sca("inspect", *paths)["sessions"]
        return [
            ([m["text"] for m in s["messages"]], s["edits"], s["unreadable_lines"])
            for s in sessions
        ]

    assert read(home / path.name for path in clean) == read(clean)


@pytest.mark.parametrize("name", [each["file"] for each in FILES])
def test_an_outline_has_the_messages_and_edits_of_a_full_reading(name):
    def essentials(read):
        events = read(RECORDED / name, read_head(RECORDED / name)).events
        return [e if e.kind == "user_text" else e.path and (e.path, e.succeeded) for e in events]

    outline, full = essentials(read_outline), essentials(read_transcript)
    assert list(filter(None, outline)) == list(filter(None, full))
