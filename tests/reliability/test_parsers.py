"""Seeded properties of the small parsers. Bash, cron and the Markdown files have their own."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st

from hosts.codex.calls import calls_in
from hosts.codex.rows import Payload
from hosts.hooks import json_text
from hosts.reading.settings import parse_jsonc
from hosts.reading.tags import without
from hosts.reading.tool_calls import patch_edits
from hosts.reading.torn import whole_rows
from pipeline.base.git import plain_remote
from pipeline.base.ids import TAG_DIGITS
from pipeline.exchange.export_file import export_text, read_export
from pipeline.exchange.travelling import TravellingRule, Version
from pipeline.publishing import team_file
from pipeline.storage.guard import Guard
from pipeline.storage.records import Wording
from runner.base import quantities

TEXTS = st.lists(st.sampled_from([*'a "\\{}[],:\n密', "//", "/*", "*/"]), max_size=6).map("".join)
VALUES = st.recursive(
    st.none() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(TEXTS, VALUES, max_size=3)
NAMES = st.text("abc", min_size=1, max_size=4)


@given(OBJECTS, VALUES, st.sampled_from([None, 2, "\t"]), st.sampled_from(["\n", "\r\n"]))
def test_removing_an_added_json_member_gives_the_same_text(start, value, indent, line_end):
    text = json.dumps(start, indent=indent).replace("\n", line_end)
    added = json_text.appended(text, (), "new", value)
    assert json.loads(added) == start | {"new": value}
    assert json_text.removed(added, ("new",)) == text


@given(OBJECTS)
def test_comments_and_trailing_commas_change_no_setting(value):
    text = json.dumps(value | {"last": 1}, indent=1).replace("\n", ' // "a,\n/* } */')
    assert parse_jsonc(f"{text[:-1]},}}") == value | {"last": 1}


@given(OBJECTS, OBJECTS, st.integers(1, 40))
def test_a_row_is_found_after_one_that_was_cut(first, second, length):
    cut, whole = json.dumps(first).encode()[:-1][:length], json.dumps(second).encode()
    assert whole_rows(cut + whole + b"\n") == ([whole], True)


@given(st.lists(st.tuples(TEXTS, TEXTS), max_size=4))
def test_only_closed_blocks_are_removed(parts):
    text = "".join(f"{kept}<note>{dropped}</note>" for kept, dropped in parts)
    rest = "".join(kept for kept, _ in parts)
    assert without(re.compile("<(note)>"), f"{text}<note>open") == f"{rest}<note>open"


@given(
    st.dictionaries(NAMES, st.lists(st.sampled_from(["x", "+y", "*** Add File: z"]), max_size=3))
)
def test_a_patch_gives_each_file_its_added_lines(files):
    parts = (f"*** Add File: {k}\n" + "".join(f"+{e}\n" for e in v) for k, v in files.items())
    edits = patch_edits(f"*** Begin Patch\n{''.join(parts)}*** End Patch", "/w")
    assert {e.path.removeprefix("/w/"): e.added_lines() for e in edits} == files


@given(st.lists(TEXTS.filter(bool), min_size=1, max_size=3))
def test_the_commands_of_a_script_are_its_literals(commands):
    script = "".join(f"await tools.exec_command({{cmd: {json.dumps(c)}}});" for c in commands)
    payload = Payload(type="custom_tool_call", name="exec", input=script)
    assert [call.command for call in calls_in(payload, "/w")] == commands


@given(NAMES, NAMES, st.sampled_from(["", ".git", "/", ".git/"]))
def test_every_form_of_a_remote_is_one_address(owner, name, end):
    starts = ("git@example.com:", "https://me:pw@example.com/", "ssh://git@EXAMPLE.com:22/")
    forms = {plain_remote(f"{start}{owner}/{name}{end}") for start in starts}
    assert forms == {f"example.com/{owner}/{name}"}


SAVED_AS = st.tuples(st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n", "\n\n"]))
SENTENCES = st.lists(
    TEXTS.map(lambda text: "Say-" + text.replace(" ", "").replace("\n", "-\n-")),
    max_size=3,
    unique=True,
)


def saved(path, text, form):
    start, line_end = form
    path.parent.mkdir(exist_ok=True)
    path.write_bytes((start + text.replace("\n", line_end)).encode())
    return path


@given(SENTENCES, SAVED_AS)
def test_a_team_file_gives_back_its_guards(home, texts, form):
    guards = [
        team_file.TeamGuard(rule=f"{n:0{TAG_DIGITS}x}", text=text, guard=Guard(runs=["pytest"]))
        for n, text in enumerate(texts)
    ]
    saved(home / team_file.NAME, "".join(f"{each.line()}\n" for each in guards), form)
    found = team_file.read(home)
    assert [each for _, each in found.guards] == guards and not found.problems


@given(SENTENCES, SAVED_AS)
def test_an_export_gives_back_its_rules(home, texts, form):
    wordings = (Wording(title="Mine", content=text, scope="user") for text in texts)
    rules = [
        TravellingRule(
            rule=f"rule-{n:016x}",
            lesson=f"lesson-{n:012x}",
            versions=[Version(action="add", at="2026-01-01T00:00:00Z", wording=wording)],
        )
        for n, wording in enumerate(wordings)
    ]
    assert read_export(saved(home / "rules.jsonl", export_text(rules), form)) == rules


@given(st.integers(0, 99), st.integers(0, 99), st.sampled_from(["", " "]))
def test_the_parts_of_a_duration_add_up(hours, minutes, gap):
    assert quantities.seconds(f"{hours}H{gap}{minutes}m") == 3600 * hours + 60 * minutes
