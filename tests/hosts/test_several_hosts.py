"""What holds across hosts: one memory for all of them, and the same care with bad files."""

import uuid

import pytest

from tests.support.copilot import Copilot
from tests.support.pi import Pi
from tests.support.transcripts import Claude, corrected

each_kind = pytest.mark.parametrize("kind", [Pi, Copilot])


def test_one_correction_in_three_hosts_is_one_lesson_with_three_sessions(sca):
    sca.configure('hosts = ["claude", "pi", "copilot"]')
    for kind in (Claude, Pi, Copilot):
        corrected(kind, sca.project).save()
    assert sca.drain()["completed"] == 3
    [lesson] = sca("inbox", "--all")["lessons"]
    assert (lesson["title"], lesson["sessions"]) == ("Keep money in cents", 3)

    sca.accept(lesson["record_id"])
    assert sca("apply", "--yes", cwd=sca.project)["not_loaded"] == []
    assert len(list(sca.project.iterdir())) == 1


@each_kind
def test_a_newer_format_is_named_and_stops_no_other_host(sca, kind):
    sca.configure(f'hosts = ["claude", "{kind.host}"]')
    corrected(kind, sca.project, version=9).save()
    corrected(Claude, sca.project).save()
    report = sca.drain(exit=1)
    [failure] = report["failed"]
    assert (failure["code"], "version 9" in failure["reason"]) == ("transcript_unsupported", True)
    assert report["new_candidates"] == 1


@each_kind
@pytest.mark.parametrize(
    ("damage", "unreadable"),
    [
        (lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"), 0),
        (lambda data: data.replace(b"\n", b"", 2), 0),
        (lambda data: data[:-20], 1),
    ],
    ids=["resaved", "rows-on-one-line", "cut-short"],
)
def test_a_damaged_file_loses_only_what_is_damaged(sca, kind, damage, unreadable):
    path = corrected(kind, sca.project).save()
    path.write_bytes(damage(path.read_bytes()))
    [seen] = sca("inspect", path)["sessions"]
    assert (len(seen["messages"]), len(seen["edits"])) == (2, 2)
    assert seen["unreadable_lines"] == unreadable


@each_kind
def test_the_marker_finds_the_session_that_ran_it_and_not_one_that_printed_it(sca, kind):
    marker = f"sca-probe-{uuid.uuid4()}"
    session = kind(sca.project).user("Go").run(f"sca discover --marker {marker}")
    session.save()
    kind(sca.project).user("Go").run("cat log", marker).save()
    below = sca.project / "api"
    below.mkdir()
    found = sca("discover", "--host", kind.host, "--marker", marker, "--workspace", below)
    assert found["session_id"] == session.id


def test_a_session_that_a_killed_call_left_behind_is_not_analysed(sca):
    sca.configure('hosts = ["copilot"]')
    corrected(Copilot, sca.root / "runtime" / "calls" / "tmp1").save()
    corrected(Copilot, sca.project).save()
    assert sca.drain()["registered"] == 1
