"""A session goes back only to the provider, gateway and login that held it, or else it waits."""

import json
import re
import time
import tomllib

import pytest

from tests.support.terminal import Terminal
from tests.support.transcripts import Claude, Codex, corrected

CORP = '[model_providers.corp]\nname = "C"\nbase_url = "http://dev:hush@127.0.0.1:7/v1?key=hush"\n'
GATEWAY = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:7", "ANTHROPIC_AUTH_TOKEN": "hush"}


@pytest.fixture(autouse=True)
def plain_login(sca, monkeypatch):
    """Stand-in CLIs, and a shell that names no gateway."""
    sca.install_hosts()
    monkeypatch.delenv("ANTHROPIC_BASE_URL")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def codex_session(sca, provider, model="their-model"):
    session = corrected(Codex, sca.project, model_provider=provider)
    return session.row("turn_context", model=model)


def claude_session(workspace, **reply):
    message = {"role": "assistant", "content": [{"type": "text", "text": "Done."}]} | reply
    return corrected(Claude, workspace).row("assistant", message=message)


def in_home(session, home):
    """Save a session where it would lie in another of its host's homes."""
    usual = session.usual_path()
    return session.save(home.joinpath(*usual.parts[usual.parts.index(f".{session.host}") + 1 :]))


def model_of(call):
    return call["argv"][call["argv"].index("--model") + 1] if "--model" in call["argv"] else None


def codex_settings(call):
    words = call["argv"]
    given = [words[place + 1] for place, word in enumerate(words) if word == "-c"]
    return tomllib.loads("\n".join(each for each in given if each.startswith("model")))


def why_it_waits(sca, *arguments, **options):
    result = sca("drain", *arguments, **options)
    [waiting] = result["skipped"]
    assert (waiting["code"], result["queued"], sca.calls()) == ("route_unavailable", 1, [])
    assert sca.header(waiting["record_id"])["attempts"] == 0 and "hush" not in json.dumps(result)
    return waiting["reason"]


@pytest.mark.parametrize(
    "files",
    [
        {"config.toml": f'model = "usual"\n{CORP}'},
        {"config.toml": f'model = "usual"\n[profiles.work]\nmodel_provider = "corp"\n{CORP}'},
        {"config.toml": 'model = "usual"', "work.config.toml": f'model_provider = "corp"\n{CORP}'},
    ],
)
def test_a_codex_session_goes_to_its_own_provider_and_model(sca, home, files):
    for name, text in files.items():
        write(home / ".codex" / name, text)
    codex_session(sca, "corp").save(age=9000)
    codex_session(sca, "openai").save()

    plan = sca("drain", "--dry-run")["plan"]
    assert [share["destination"] for share in plan] == [
        "codex in ~/.codex via corp at 127.0.0.1:7, model their-model",
        "codex in ~/.codex",
    ]
    assert sca("drain")["completed"] == 2
    corp, usual = map(codex_settings, sca.calls())
    assert (corp["model_provider"], corp["model"]) == ("corp", "their-model")
    assert "127.0.0.1:7" in corp["model_providers"]["corp"]["base_url"]
    assert usual == {"model": "usual", "model_instructions_file": usual["model_instructions_file"]}


@pytest.mark.parametrize("provider", ["openai", "ollama"])
def test_a_built_in_providers_session_does_not_go_to_the_default_gateway(sca, home, provider):
    write(home / ".codex/config.toml", f'model_provider = "corp"\n{CORP}')
    record_id = sca.register(codex_session(sca, provider))
    # The host has archived the file since.
    (home / ".codex/archived_sessions").mkdir()
    [path] = home.glob(".codex/sessions/**/*.jsonl")
    path.rename(home / ".codex/archived_sessions" / path.name)
    sca("drain", "--record", record_id)
    assert codex_settings(sca.calls()[0])["model_provider"] == provider


@pytest.mark.parametrize(
    ("provider", "files", "reason"),
    [
        ("gone", {}, "does not define"),
        ("corp", {f".codex/{k}.config.toml": f'{CORP}env_key = "{k}"' for k in "AB"}, "keys"),
        ("corp", {".codex/config.toml": f'{CORP}env_key = "CORP_KEY"'}, "CORP_KEY"),
        ("openai", {".codex/a.config.toml": 'openai_base_url = "http://127.0.0.1:7"'}, "profile"),
    ],
)
def test_a_codex_session_whose_provider_is_in_doubt_waits(sca, home, provider, files, reason):
    for name, text in files.items():
        write(home / name, text)
    codex_session(sca, provider).save()
    assert reason in why_it_waits(sca)


def test_a_session_that_was_resumed_with_a_second_provider_waits(sca):
    changed = {
        "type": "thread_settings_applied",
        "thread_settings": {"model_provider_id": "ollama"},
    }
    codex_session(sca, "openai").row("event_msg", **changed).save()
    assert "ollama, openai" in why_it_waits(sca)


def test_a_key_in_codexs_dotenv_counts(sca, home):
    write(home / ".codex/config.toml", f'model_provider = "corp"\n{CORP}env_key = "CORP_KEY"')
    statuses = []
    for text in ("# CORP_KEY=old\n", '\r\nexport CORP_KEY="hush" # ours\r\n'):
        write(home / ".codex/.env", text)
        statuses += [c["status"] for c in sca("doctor")["checks"] if c["name"] == "codex login"]
    assert statuses == ["warn", "ok"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("settings.json", {"env": GATEWAY}),
        ("settings.local.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}),
        ("settings.local.json", {"apiKeyHelper": "print-key"}),
        ("settings.json", "{damaged"),
    ],
)
def test_a_project_with_its_own_gateway_waits_until_an_agent_is_named(sca, name, content):
    (sca.project / ".git").mkdir()
    write(sca.project / ".claude" / name, content)
    corrected(Claude, sca.project / "api").save()
    assert name in why_it_waits(sca)
    assert sca("drain", "--agent", "claude")["completed"] == 1
    assert "ANTHROPIC_BASE_URL" not in sca.calls()[0]["env"]


def test_a_project_that_repeats_the_users_own_gateway_is_analysed(sca):
    write(sca.project / ".claude/settings.json", {"env": GATEWAY | {"DEBUG": "1"}})
    corrected(Claude, sca.project).save()
    assert sca("drain", env=GATEWAY)["completed"] == 1


@pytest.mark.parametrize(
    ("reply", "shell", "reason"),
    [
        ({"id": "msg_bdrk_01a"}, {"CLAUDE_CODE_USE_BEDROCK": "1"}, "bedrock"),
        ({"id": "msg_vrtx_01a"}, {"CLAUDE_CODE_USE_VERTEX": "true"}, "vertex"),
        ({"model": "house-model"}, GATEWAY, "house-model"),
    ],
)
def test_replies_from_another_provider_wait_for_a_shell_that_has_it(sca, reply, shell, reason):
    claude_session(sca.project, **reply).save()
    assert reason in why_it_waits(sca)
    assert sca("drain", env=shell)["completed"] == 1
    assert model_of(sca.calls()[0]) == reply.get("model", "sonnet")


def test_a_hook_notes_the_gateway_of_the_sessions_own_shell(sca):
    given = json.dumps({"transcript_path": str(corrected(Claude, sca.project).save())})
    sca("register", "--hook", stdin=given.encode(), env=GATEWAY)
    assert "127.0.0.1:7" in why_it_waits(sca)
    assert sca("drain", env=GATEWAY)["completed"] == 1


def test_a_gateway_users_own_model_is_kept(sca, home):
    write(home / ".claude/settings.json", {"model": "from-file"})
    for env in ({}, GATEWAY, GATEWAY | {"ANTHROPIC_MODEL": "from-shell"}):
        corrected(Claude, sca.project).save()
        sca("drain", "--no-recap", "--agent", "claude", env=env)
    assert list(map(model_of, sca.calls())) == ["sonnet", "from-file", "from-shell"]


def test_a_gateway_never_gets_the_stored_login_in_place_of_its_key(sca, home, monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    write(home / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:7"}})
    corrected(Claude, sca.project).save()
    assert "withholds" in why_it_waits(sca, env={"ANTHROPIC_API_KEY": "sk-ant-hush"})
    sca("drain", env={"ANTHROPIC_API_KEY": "the-gateways"})
    assert sca.calls()[0]["env"]["ANTHROPIC_API_KEY"] == "the-gateways"


@pytest.mark.parametrize(
    ("kind", "variable"), [(Claude, "CLAUDE_CONFIG_DIR"), (Codex, "CODEX_HOME")]
)
@pytest.mark.parametrize("found_by", ["hook", "drain", "homes"])
def test_a_session_is_analysed_under_its_own_home(sca, home, kind, variable, found_by):
    work = home / "工作 login"
    path = in_home(corrected(kind, sca.project), work)
    if found_by == "hook":
        given = json.dumps({"transcript_path": str(path)}).encode()
        sca("register", "--hook", stdin=given, env={variable: str(work)})
    elif found_by == "drain":
        sca("drain", "--max-tokens", "0", env={variable: str(work)})
    else:
        sca.configure(f'[{kind.host}]\nhomes = ["~/工作 login", "~/.{kind.host}"]')
    corrected(kind, sca.project).save(age=2000)

    assert sca("drain")["completed"] == 2

    theirs, usual = (call["env"] for call in sca.calls())
    assert (theirs[variable], usual.get(variable)) == (str(work), None)
    assert ("CLAUDE_CODE_OAUTH_TOKEN" in theirs) == (kind is Codex)


def test_the_usual_homes_session_leaves_the_shells_other_home(sca, home):
    sca.register(corrected(Claude, sca.project))
    work = {"CLAUDE_CONFIG_DIR": str(home / "work")}
    assert "cannot tell" in why_it_waits(sca, env=work | GATEWAY)
    sca("drain", env=work)
    assert "CLAUDE_CONFIG_DIR" not in sca.calls()[0]["env"]


def test_a_loose_copy_is_no_home(sca, home):
    path = corrected(Claude, sca.project).save(home / "projects" / "notes" / "copy.jsonl")
    (home / ".claude.json").touch()
    sca("register", "--transcript", path)
    sca("drain")
    assert "CLAUDE_CONFIG_DIR" not in sca.calls()[0]["env"]


def test_one_destinations_failure_stops_no_other(sca):
    codex_session(sca, "ollama").save(age=9000)
    codex_session(sca, "openai").save()
    sca.script({"exit": 1, "stderr": "connection refused"}, {})
    result = sca("drain", exit=2)
    assert (result["completed"], result["error"]["code"]) == (1, "agent_offline")
    assert "ollama" in result["agent_errors"][0]["agent"] and "ollama" in result["error"]["message"]


def test_a_waiting_session_is_news_once_and_keeps_no_drain_due(sca):
    sca.configure("notify = false")
    codex_session(sca, "gone").save()
    assert "'gone'" in sca.raw("drain", "--if-due", "--quiet")[1]
    assert not sca("drain", "--if-due")["due"]
    sca("drain", "--host", "claude")
    codex_session(sca, "gone").save()
    assert sca.raw("drain", "--quiet")[:2] == (0, "")
    checks = {check["name"]: check for check in sca("doctor")["checks"]}
    assert checks["codex destination"]["detail"].endswith("codex in ~/.codex")
    assert checks["waiting"]["status"] == "warn" and "2 sessions" in checks["waiting"]["detail"]


def test_a_hosts_table_names_its_agent_and_a_flag_wins(sca):
    sca.configure('[codex]\nagent = "claude"')
    for flags in ((), ("--agent", "auto")):
        codex_session(sca, "ollama").save()
        sca("drain", *flags)
    assert [call["name"] for call in sca.calls()] == ["claude", "codex"]


def test_a_conversation_about_a_record_stays_with_the_records_provider(sca):
    record_id = sca.analysed(codex_session(sca, "ollama"))
    sca("run", "Shorter?", "--record", record_id, "-s", "talk")
    sca("run", "And now?", "-s", "talk")
    assert [codex_settings(call)["model_provider"] for call in sca.calls()[1:]] == ["ollama"] * 2
    other = sca.analysed(codex_session(sca, "openai"))
    assert sca.error("run", "This?", "-s", "talk", "--record", other)["code"] == "agent_mismatch"


def test_a_records_quotes_keep_to_their_gateway_after_the_transcript_is_gone(sca):
    path = corrected(Claude, sca.project).save()
    record_id = sca("drain", env=GATEWAY)["candidates"][0]["record_id"]
    path.unlink()
    assert "127.0.0.1:7" in sca.error("run", "Shorter?", "--record", record_id)["message"]
    sca("run", "Shorter?", "--record", record_id, env=GATEWAY)
    assert all(GATEWAY.items() <= call["env"].items() for call in sca.calls())


def test_each_provider_gets_a_recap_of_its_own_sessions(sca):
    for provider in ("ollama", "openai", "gone") * 3:
        session = Codex(sca.project, model_provider=provider).row("turn_context", model="m")
        session.talk("Add a total.", f"Said to {provider}.").save()
    sca("recap")
    heard = {
        codex_settings(call).get("model_provider", "openai"): set(
            re.findall(r"Said to (\w+)", call["prompt"])
        )
        for call in sca.calls()
    }
    assert heard == {"ollama": {"ollama"}, "openai": {"openai"}}
    assert [each["code"] for each in sca("drain")["skipped"]] == ["route_unavailable"] * 3


def test_with_an_agent_command_a_record_goes_to_no_vendor_unless_one_is_named(sca):
    record_id = sca.analysed(corrected(Claude, sca.project))
    sca.configure(f"agent_command = {json.dumps(sca.agent)}")
    assert sca.error("run", "Shorter?", "--record", record_id)["code"] == "route_unavailable"
    sca("run", "Shorter?", "--record", record_id, "--agent", "claude", "-s", "talk")
    sca("run", "And now?", "-s", "talk")
    assert [call["name"] for call in sca.calls()] == ["command", "claude", "claude"]


def test_codex_takes_no_gateway_from_a_project_so_its_session_does_not_wait(sca):
    write(sca.project / ".codex/config.toml", 'openai_base_url = "http://127.0.0.1:7"')
    codex_session(sca, "openai").save()
    assert sca("drain")["completed"] == 1


def allow(sca):
    [question] = sca("routes")["questions"]
    sca("routes", "--allow", question["id"])


@pytest.mark.parametrize(
    ("reply", "settings"),
    [
        ({"id": "msg_01a", "model": "claude-sonnet-4-5"}, {"env": GATEWAY, "model": "glm-5"}),
        ({"id": "msg_bdrk_01a", "model": "claude-opus-4"}, {"env": GATEWAY}),
        ({"model": "kimi-k2"}, {"env": GATEWAY | {"ANTHROPIC_MODEL": "glm-5"}}),
        ({"id": "chatcmpl-1", "model": "claude-sonnet-4-5"}, {}),
        ({"id": "gen-17", "model": "claude-sonnet-4-5"}, {}),
        ({"model": "anthropic/claude-sonnet-4.5"}, {}),
    ],
)
def test_replies_that_todays_route_may_not_have_written_wait_for_one_yes(
    sca, home, reply, settings
):
    write(home / ".claude/settings.json", settings)
    claude_session(sca.project, **reply).save()
    assert "may have been held with" in why_it_waits(sca)
    allow(sca)
    claude_session(sca.project, **reply).save()
    assert sca("drain")["completed"] == 2


def test_a_gateway_that_was_seen_before_a_session_began_needs_no_yes(sca, home):
    write(home / ".claude/settings.json", {"env": GATEWAY})
    claude_session(sca.project, id="msg_01a").save()
    why_it_waits(sca)
    later = corrected(Claude, sca.project, at=time.time())
    later.row("assistant", message={"id": "msg_01b", "content": "Done."}).save(age=0)
    result = sca("drain", "--idle", "0s")
    assert (result["completed"], result["queued"]) == (1, 1)


@pytest.mark.parametrize(
    ("kind", "name", "before", "after"),
    [
        (Claude, ".claude/settings.json", {}, {"env": GATEWAY}),
        (Claude, ".claude/settings.json", {"env": GATEWAY}, {}),
        (Claude, ".claude.json", *({"oauthAccount": {"emailAddress": n}} for n in "ab")),
        (Codex, ".codex/config.toml", "", 'openai_base_url = "http://127.0.0.1:7"'),
        (Codex, ".codex/auth.json", *({"tokens": {"account_id": n}} for n in "ab")),
    ],
)
def test_after_a_change_of_route_only_earlier_sessions_wait(
    sca, home, monkeypatch, kind, name, before, after
):
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    write(home / name, before)
    corrected(kind, sca.project, "Said before").save()
    assert sca("drain")["completed"] == 1
    corrected(kind, sca.project, "Said in between").save()
    write(home / name, after)
    assert [each["code"] for each in sca("drain")["skipped"]] == ["route_unavailable"]
    corrected(kind, sca.project, "Said after", at=time.time()).save(age=0)
    assert sca("drain", "--idle", "0s", "--no-recap")["completed"] == 1
    assert not re.search("Said before|Said in between", sca.calls()[-1]["prompt"])
    allow(sca)
    assert sca("drain", "--no-recap")["completed"] == 1


def test_on_a_terminal_the_drain_asks_once_and_a_no_is_remembered(sca):
    claude_session(sca.project, id="gen-1").save()
    assert Terminal("drain", cwd=sca.home).see("Send them?").press("n\r").finish() == 0
    again = Terminal("drain", cwd=sca.home)
    assert (again.finish(), "Send them?" in again.text, sca.calls()) == (0, False, [])
    claude_session(sca.project, id="msg_vrtx_1").save()
    assert Terminal("drain", cwd=sca.home).see("vertex").see("them?").press("y\r").finish() == 0
    assert len(sca.calls()) == 1


def test_an_api_key_that_the_user_chose_over_their_login_is_asked_about(sca, home, monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    key = {"ANTHROPIC_API_KEY": "sk-ant-hush" + "k" * 20}
    chosen = {"customApiKeyResponses": {"approved": ["k" * 20]}}
    write(home / ".claude.json", {"oauthAccount": {"emailAddress": "dev@example.com"}} | chosen)
    corrected(Claude, sca.project).save()
    assert "ANTHROPIC_API_KEY" in why_it_waits(sca, env=key)
    assert sca("drain", "--use-api-key", "claude", env=key)["completed"] == 1


@pytest.mark.parametrize("command", ["drain", "recap"])
def test_a_lesson_goes_to_another_provider_only_once_it_is_adopted(sca, command):
    local = corrected(Codex, sca.project, "HUSH prices", model_provider="ollama")
    local.row("turn_context", model="m").save()
    [found] = sca("drain")["candidates"]
    heard = []
    for decide in (
        list,
        lambda: sca.review(found["record_id"], "reject"),
        lambda: sca.accept(found["record_id"]),
    ):
        decide()
        for _ in range(2):
            corrected(Claude, sca.project, f"Rule {len(heard)}").save()
        sca(command, "--host", "claude")
        heard.append("HUSH" in sca.calls()[-1]["prompt"])
    assert heard == [False, False, True]
