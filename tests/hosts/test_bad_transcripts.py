"""Files that are not what they should be, and the stated limits."""

import json
import os
import resource
import subprocess
import time

import pytest
import zstandard

from tests.support.harness import SCA
from tests.support.transcripts import Claude, corrected


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (None, "transcript_missing"),
        (b"", "transcript_empty"),
        (b"\n \n", "transcript_empty"),
        (b'{"name": "a package"}\n', "transcript_foreign"),
        (bytes(range(256)), "transcript_foreign"),
        (Claude("/w").talk("Hi").text().encode("utf-16"), "transcript_foreign"),
    ],
    ids=["missing", "empty", "blank", "other-json", "binary", "utf-16"],
)
def test_a_file_that_is_no_session_gets_a_classified_error_and_no_record(sca, home, content, code):
    if content is not None:
        (home / "x.jsonl").write_bytes(content)
    assert sca.error("inspect", "x.jsonl")["code"] == code
    error = sca.error("register", "--transcript", "x.jsonl")
    assert (error["code"], "x.jsonl" in error["message"]) == (code, True)
    assert not sca.root.exists()


def test_a_pipe_a_folder_and_a_broken_archive_are_unreadable(sca, home):
    os.mkfifo(home / "pipe.jsonl")
    (home / "x.jsonl.zst").write_text("not compressed")
    long = Claude("/w").talk(*map(str, range(3000))).text().encode()
    (home / "cut.jsonl.zst").write_bytes(zstandard.compress(long)[:-100])
    for name in ("pipe.jsonl", "shop", "x.jsonl.zst", "cut.jsonl.zst"):
        assert sca.error("inspect", name)["code"] == "transcript_unreadable"


def test_unreadable_lines_are_counted_and_passed_over(sca):
    path = Claude("/w").talk("First\u2028half").save()
    deep = b'{"type": "user", "x": ' + b"[" * 1_000_000 + b"]" * 1_000_000 + b"}"
    bad = [b"not json", b"[1]", b'{"type": "user", "message": 3}', b'{"type": "\xff"}', deep]
    last = Claude("/w").user("Last").text().encode()
    path.write_bytes(path.read_bytes() + b"\n".join(bad) + b"\n" + last + last[:50])
    [seen] = sca("inspect", path)["sessions"]
    assert [m["text"] for m in seen["messages"]] == ["First\u2028half", "Last"]
    assert seen["unreadable_lines"] == len(bad) + 1


def test_a_name_that_is_not_utf8_is_reported_and_stops_nothing_else(sca, home):
    good = corrected(Claude, home / "shop").save()
    bad = os.fsdecode(b"caf\xe9")
    try:
        corrected(Claude, home / "shop").save(good.with_name(f"{bad}.jsonl"))
    except OSError:
        pytest.skip("This file system takes only UTF-8 names.")
    Claude("/w").save(good.with_name(f"{bad}-empty.jsonl"))
    copy = good.with_name(f"{bad}-{good.name}")
    copy.write_bytes(good.read_bytes())
    report = sca.drain()
    assert report["new_candidates"] == 1
    codes = sorted(each["code"] for each in report["skipped"])
    assert codes == ["transcript_empty", "transcript_unreadable"]


def test_a_session_dated_in_the_future_is_analysed_and_so_is_its_growth(sca, home):
    session = corrected(Claude, home / "shop")
    session.save(age=-86400)
    assert sca.drain()["new_candidates"] == 1
    session.talk("No. RULE: Round half to even").save(age=-86400)
    assert sca.drain()["new_candidates"] == 1


def test_a_message_dated_in_the_future_is_no_repeat_of_its_own_rule(sca):
    sca.accept(sca.analysed(corrected(Claude, sca.project, at=time.time() + 86400)))
    [rule] = sca("stats")["rules"]
    assert (rule["before"]["corrections"], rule["after"]["corrections"]) == (1, 0)


def _long_line(path, head):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(1 << 30)
    return path


def _huge_file(path, head):
    os.truncate(_long_line(path, head), 9 << 30)
    return path


def _bomb(path, head):
    path = path.with_suffix(".jsonl.zst")
    path.write_bytes(zstandard.compress(head) + zstandard.compress(b"{}\n" * (1 << 24)) * 200)
    return path


def _endless_lines(path, head):
    path.write_bytes(head + b"\n" * 10_000_001)
    return path


@pytest.mark.parametrize("make", [_long_line, _huge_file, _bomb, _endless_lines])
def test_past_a_limit_the_refusal_needs_little_memory_and_time(home, make):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    path = make(home / "x.jsonl", Claude("/w").talk("Hi").text().encode())
    done = subprocess.run([*SCA, "inspect", path], capture_output=True, preexec_fn=cap, check=False)
    path.unlink()
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, error["code"]) == (2, "transcript_too_large")
    assert "limit of" in error["message"]
