"""What `forget` deletes stays gone, and what is not sca's is not deleted."""

import pytest

from tests.support.harness import snapshot, targets
from tests.support.transcripts import Claude, Codex, corrected


def holders(sca, word=b"HUSH"):
    return [path for path, data in snapshot(sca.root, skip=()).items() if word in data]


@pytest.mark.parametrize("analysed", [True, False])
@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_fork_that_goes_on_sends_only_its_own_messages(sca, kind, analysed):
    session = corrected(kind, sca.project, "HUSH").agent("I will keep HUSH in mind.")
    record_id = sca.analysed(session) if analysed else sca.register(session)
    sca("forget", record_id, "--yes")
    fork = session.fork() if kind is Claude else Codex(sca.project, forked_from_id=session.id)
    fork.rows += session.rows[1:] if kind is Codex else []
    fork.talk("No. RULE: Keep money in cents").save()
    before = len(sca.calls())
    assert sca.drain()["new_candidates"] == 1
    assert targets(sca.packets()[before]) == ["No. RULE: Keep money in cents"]
    assert "HUSH" not in sca.calls()[before]["prompt"] and holders(sca) == []


def test_a_record_that_has_analysed_a_copy_is_named(sca):
    session = corrected(Claude, sca.project)
    fork = sca.analysed(session.fork())
    assert sca("forget", sca.register(session), "--yes")["copies"] == [fork]


def test_any_text_in_runtime_goes_but_an_unrelated_lease_stays(sca):
    record_id = sca.analysed(corrected(Claude, sca.project, "HUSH"))
    shown_the_lesson = sca.register(corrected(Claude, sca.project))
    unrelated = sca.register(corrected(Claude, "/elsewhere"))
    for each in (shown_the_lesson, unrelated):
        sca.prepare(each)
    for name in ("calls/left/packet.json", "some.cache"):
        (sca.root / "runtime" / name).parent.mkdir(parents=True, exist_ok=True)
        (sca.root / "runtime" / name).write_text("HUSH")
    sca("forget", record_id, "--yes")
    assert holders(sca) == []
    assert [path.name for path in sca.root.glob("runtime/packets/*")] == [unrelated]


def test_forgetting_during_a_drain_leaves_nothing_and_spares_the_other_records(sca):
    known = sca.analysed(corrected(Claude, sca.project, "HUSH known"))
    sessions = [corrected(Claude, sca.project, rule) for rule in ("HUSH 1", "HUSH 2", "Open")]
    in_flight, queued, _ = (
        sca("register", "--transcript", each.save(age=9000 - n))["record_id"]
        for n, each in enumerate(sessions)
    )
    script = "; ".join(f'"$@" forget {each} --yes >&2' for each in (known, in_flight, queued))
    sca.script({"run": ["sh", "-c", script, "sh", *sca.argv]}, {})
    result = sca.drain("--no-recap")
    assert (result["model_calls"], result["completed"], result["failed"]) == (2, 1, [])
    assert "HUSH" not in sca.calls()[-1]["prompt"] and holders(sca) == []


def test_forgetting_during_a_recap_keeps_the_words_out_of_its_later_calls(sca):
    for n in range(6):
        Claude(sca.project).talk(*(f"Remark {n} {m} " * 30 for m in range(6))).save(age=9000 - n)
    record_id = sca.register(Claude(sca.project).talk("Hello", "Always HUSH"))
    sca.script({"run": [*sca.argv, "forget", record_id, "--yes"]}, {})
    sca("recap", "--agent-command", sca.agent, "--max-bytes", 8000)
    assert sca.calls() and all("HUSH" not in call["prompt"] for call in sca.calls())
    assert holders(sca) == []


@pytest.mark.parametrize(
    ("schema", "code"),
    [("another-tool/analyze/v1", "schema_foreign"), ("sca-py/analyze/v99", "schema_newer")],
)
def test_a_record_that_is_not_this_scas_is_refused(sca, schema, code):
    path = sca.file("ab" * 32)
    path.parent.mkdir(parents=True)
    path.write_text(f"---\nschema: {schema}\n---\n")
    before = snapshot(sca.root)
    assert sca.error("forget", "ababab", "--yes")["code"] == code
    assert snapshot(sca.root) == before


def test_a_damaged_record_can_be_forgotten(sca):
    record_id = sca.analysed(corrected(Claude, sca.project, "HUSH"))
    sca.file(record_id).write_text("HUSH")
    assert sca("forget", record_id, "--yes")["forgotten"] == [record_id]
    assert holders(sca) == []
