"""pi: who is speaking, where its sessions lie, and which provider each one goes back to."""

import json

import pytest

from hosts.transcripts import read_head, read_transcript
from tests.support.harness import targets
from tests.support.pi import Pi
from tests.support.transcripts import corrected


@pytest.fixture(autouse=True)
def turned_on(sca):
    sca.configure('hosts = ["pi"]')


def fake_pi(sca, script, *models):
    """A pi that offers these models, and runs the script for a call."""
    listed = json.dumps({"success": True, "data": {"models": models}})
    sca.program("pi", f"""[ "$2" = rpc ] && echo '{listed}' && exit\n{script}""")


def events_of(session):
    path = session.save()
    return read_transcript(path, read_head(path)).events


def settle(home, name, value):
    (home / ".pi/agent").mkdir(parents=True, exist_ok=True)
    (home / ".pi/agent" / name).write_text(json.dumps(value))


def test_only_the_humans_words_are_messages(sca):
    session = Pi(sca.project).talk(
        '<skill name="tidy" location="/s/SKILL.md">\nAlways tidy.\n</skill>\n\nOnly cart.py',
        '<skill name="tidy" location="/s/SKILL.md">\nAlways tidy.\n</skill>',
        '<file name="/shop/a.md">\nNever do this.\n</file>\nReview it',
        [{"type": "image", "data": "AAAA"}, {"type": "text", "text": "This is wrong"}],
    )
    session.row("custom_message", content="From an extension").message("custom", "And another")
    session.row("message", message={"role": "bashExecution", "command": "ls"})
    session.leaf = session.rows[2]["id"]
    session.row("message", message={"role": "user", "content": "Start again"})
    assert [(e.text, e.note) for e in events_of(session) if e.kind == "user_text"] == [
        ("Only cart.py", "arguments of the skill tidy"),
        ("Review it", "file attached"),
        ("This is wrong", "image attached"),
        ("Start again", "sent after going back to an earlier point"),
    ]


def test_calls_have_their_outcomes(sca):
    session = Pi(sca.project).user("Go").call("write", {"path": "a.py", "content": "x = 1"})
    session.call("edit", {"path": "b.py", "oldText": "1", "newText": "2"}, "No match", True)
    session.call("edit", {"path": "c.py", "edits": "[…]"})
    session.agent(
        [{"type": "toolCall", "id": "d", "name": "write", "arguments": {"path": "d.py"}}], "error"
    )
    session.run("sleep 9", "zz\n\nCommand aborted", True).agent([], "aborted")
    assert [(e.path, e.text, e.succeeded, e.stopped) for e in events_of(session)[1:]] == [
        ("a.py", "", True, False),
        ("b.py", "", False, False),
        (None, "No match", None, False),
        ("c.py", "", True, False),
        ("d.py", "", False, False),
        (None, "run: sleep 9", False, True),
        (None, "The user interrupted the agent.", None, False),
    ]


def test_a_file_in_the_first_format_is_not_paid_for_again_once_pi_has_migrated_it(sca):
    session = corrected(Pi, sca.project)
    migrated = session.rows
    session.rows = [{k: v for k, v in migrated[0].items() if k != "version"}]
    session.rows += [
        {k: v for k, v in r.items() if k not in ("id", "parentId")} for r in migrated[1:]
    ]
    session.save()
    assert sca.drain()["new_candidates"] == 1
    session.rows = migrated
    session.talk("One more thing").save()
    sca.drain()
    assert targets(sca.packets()[-1]) == ["One more thing"]


def test_a_forks_copies_count_once(sca):
    parent = corrected(Pi, sca.project)
    fork = Pi(sca.project, "my_own.id", parentSession=str(parent.save(age=7200)))
    fork.rows += parent.rows[1:]
    fork.talk("Try another way").save()
    assert sca.drain()["completed"] == 2
    assert targets(sca.packets()[-1]) == ["Try another way"]
    assert sca("discover", env={"PI_SESSION_ID": fork.id})["transcript_path"] == str(fork.path)


def test_a_moved_session_folder_is_read_or_named(sca, home):
    session = corrected(Pi, sca.project)
    session.save(home / "kept" / session.usual_path().name)
    settle(home, "settings.json", {"sessionDir": ".pi/sessions"})
    assert any("each project's .pi/sessions" in w for w in sca.drain("--dry-run")["warnings"])
    settle(home, "settings.json", {"sessionDir": "~/kept"})
    assert sca.drain()["new_candidates"] == 1


def went_back(session):
    session.leaf = session.rows[1]["id"]
    return session


@pytest.mark.parametrize(
    ("then", "provider"),
    [
        (lambda s: s, "first"),
        (lambda s: s.switch("second").talk("More"), "second"),
        (lambda s: s.switch("second"), "first"),
        (lambda s: s.switch("second").talk("More").row("compaction").talk("On"), "second"),
        (lambda s: s.row("compaction").switch("second").talk("More"), None),
        (lambda s: went_back(s).switch("second").talk("More"), None),
        (lambda s: s.switch("second").user("More").agent([], "error"), None),
        (lambda s: s.switch("second").user("More"), None),
        (lambda s: s.switch("second").user("More").agent([], "aborted"), None),
    ],
)
def test_a_session_goes_only_to_a_provider_that_saw_all_of_it(sca, home, then, provider):
    settle(home, "settings.json", {"defaultProvider": "other", "defaultModel": "big"})
    fake_pi(sca, f'echo "$@" >> {home}/asked; echo "Connection error" >&2; exit 1')
    then(corrected(Pi, sca.project, provider="first")).save()
    report = json.loads(sca.raw("drain")[1])
    if provider:
        assert f"--provider {provider} --model stand-in" in (home / "asked").read_text()
    else:
        assert "None of its providers saw all" in report["skipped"][0]["reason"]
        assert not (home / "asked").exists()


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("shop/.pi/extensions/proxy.ts", 'pi.registerProvider("local", {baseUrl})'),
        (".pi/agent/extensions/proxy.ts", "pi.registerProvider(NAME, {baseUrl})"),
        ("tools/proxy.ts", 'pi.registerProvider("local", {baseUrl})'),
    ],
)
def test_a_session_waits_if_an_extension_may_have_moved_its_provider(sca, home, name, code):
    fake_pi(sca, "exit 1")
    settle(home, "settings.json", {"extensions": ["~/tools"]})
    (home / name).parent.mkdir(parents=True)
    (home / name).write_text(code)
    corrected(Pi, sca.project).save()
    [skipped] = sca("drain")["skipped"]
    assert (skipped["code"], "proxy.ts" in skipped["reason"]) == ("route_unavailable", True)


@pytest.mark.parametrize(("first", "flags"), [("renamed", ()), ("stand-in", ("--model", "other"))])
def test_a_model_with_an_address_of_its_own_is_not_swapped_for_a_sibling(sca, first, flags):
    models = {first: "http://127.0.0.1:7", "other": "http://127.0.0.1:8"}
    fake_pi(
        sca, "exit 1", *({"provider": "local", "id": k, "baseUrl": v} for k, v in models.items())
    )
    corrected(Pi, sca.project).save()
    assert "several addresses" in sca("drain", *flags)["skipped"][0]["reason"]


def test_templates_and_extensions_are_not_the_user_and_nested_edits_count(sca, home):
    settle(home, "settings.json", {})
    for name, text in {
        "prompts/review.md": "---\ndescription: R\n---\nReview the diff. Mind $@, and be brief.",
        "extensions/go.ts": "pi.sendUserMessage(`Continue with step ${n}`)",
    }.items():
        (home / ".pi/agent" / name).parent.mkdir()
        (home / ".pi/agent" / name).write_text(text)
    session = Pi(sca.project).talk("Review the diff. Mind the cents, and be brief.")
    nested = {"name": "write", "arguments": {"path": "a.py", "content": "1"}, "status": "ok"}
    session.talk("Continue with step 2").message("toolResult", "", nestedCalls={"calls": [nested]})
    [read] = sca("inspect", session.save())["sessions"]
    assert [each["text"] for each in read["messages"]] == ["the cents"]
    assert read["edits"] == [{"path": "a.py", "succeeded": True}]


def test_a_context_that_is_too_long_is_named(sca):
    fake_pi(sca, 'echo "400: context_length_exceeded" >&2; exit 1')
    corrected(Pi, sca.project).save()
    assert sca("drain", exit=1)["failed"][0]["code"] == "prompt_too_long"


def test_an_api_key_is_passed_on_only_if_allowed_or_named_in_pis_files(sca, home):
    settle(home, "models.json", {"providers": {"local": {"apiKey": "$HOUSE_API_KEY"}}})
    fake_pi(sca, f'echo "$HOUSE_API_KEY $OPENAI_API_KEY" > {home}/keys; echo 401 >&2; exit 1')
    corrected(Pi, sca.project).save()
    keys = {"HOUSE_API_KEY": "house", "OPENAI_API_KEY": "vendor"}
    assert "--use-api-key pi" in sca.raw("drain", env=keys)[1]
    assert (home / "keys").read_text().split() == ["house"]
    sca.raw("drain", "--use-api-key", "pi", env=keys)
    assert (home / "keys").read_text().split() == ["house", "vendor"]


def test_an_old_node_is_named(sca):
    crash = "SyntaxError: The requested module 'node:module' does not provide an export"
    sca.program("pi", f'echo "{crash}" >&2; exit 1')
    corrected(Pi, sca.project).save()
    checks = {each["name"]: each for each in json.loads(sca.raw("doctor")[1])["checks"]}
    assert "Node 22.19" in checks["pi cli"]["detail"]
    assert "Node 22.19" in sca.error("drain")["next_step"]
