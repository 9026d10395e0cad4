"""How the host CLIs are started."""

import json
import tomllib

from tests.support.transcripts import Claude, Codex, corrected


def one_call(sca, kind, *arguments, **options):
    sca.install_hosts()
    corrected(kind, sca.project, "Read @notes.md with $skill").save()
    assert sca("drain", *arguments, **options)["completed"] == 1
    return sca.calls()[-1]


def settings_of(call):
    argv = call["argv"]
    return [argv[place + 1] for place, word in enumerate(argv) if word == "-c"]


def test_each_session_goes_to_its_own_host_unless_one_is_chosen(sca):
    assert [one_call(sca, kind)["name"] for kind in (Claude, Codex)] == ["claude", "codex"]
    call = one_call(sca, Claude, "--agent", "codex", "--model", "small", "--effort", "low")
    assert (call["name"], "small" in call["argv"]) == ("codex", True)
    assert 'model_reasoning_effort="low"' in settings_of(call)


def test_claude_gets_no_tools_no_session_and_no_mentions(sca):
    call = one_call(sca, Claude)
    argv = call["argv"]
    assert argv[argv.index("--tools") + 1] == ""
    assert {"--safe-mode", "--strict-mcp-config", "--no-session-persistence", "sonnet"} <= set(argv)
    assert call["env"]["CLAUDE_CODE_DISABLE_ATTACHMENTS"] == "1"
    assert not {"@", "$"} & set(call["prompt"])


def test_an_older_claude_keeps_the_gateway_in_its_settings(sca, home):
    (home / "claude.old").touch()
    (home / ".claude").mkdir()
    gateway = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:7"}
    (home / ".claude" / "settings.json").write_text(json.dumps({"env": gateway}))
    call = one_call(sca, Claude)
    assert "--setting-sources" in call["argv"] and "--safe-mode" not in call["argv"]
    assert gateway.items() <= call["env"].items()


def test_codex_is_passed_only_features_that_it_knows(sca):
    settings = settings_of(one_call(sca, Codex))
    features = {each for each in settings if each.startswith("features.")}
    assert features == {"features.shell_tool=false", "features.hooks=false"}
    assert "sandbox_mode=read-only" in settings


def test_codex_keeps_the_users_provider_with_its_secrets_off_the_command_line(sca, home):
    (home / ".codex").mkdir()
    (home / ".codex" / "config.toml").write_text(
        'profile = "work"\nnotify = ["x"]\n[profiles.work]\nmodel = "m"\nmodel_provider = "corp"\n'
        '[model_providers.corp]\nbase_url = "http://127.0.0.1:7/v1"\nenv_key = "OPENAI_API_KEY"\n'
        'http_headers = {X-Key = "hush"}\n'
    )
    call = one_call(sca, Codex, env={"OPENAI_API_KEY": "the-gateways"})
    kept = tomllib.loads("\n".join(each for each in settings_of(call) if each.startswith("model")))
    provider = kept["model_providers"]["corp"]
    assert (kept["model"], kept["model_provider"]) == ("m", "corp")
    assert provider["base_url"] == "http://127.0.0.1:7/v1"
    assert call["env"][provider["env_http_headers"]["X-Key"]] == "hush"
    assert call["env"]["OPENAI_API_KEY"] == "the-gateways"
    assert "hush" not in str(call["argv"]) and "notify" not in str(settings_of(call))


def test_a_gateways_key_is_kept(sca, monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    keys = {"ANTHROPIC_API_KEY": "gateway-key", "ANTHROPIC_AUTH_TOKEN": "gateway-token"}
    assert keys.items() <= one_call(sca, Claude, env=keys)["env"].items()
    keys = {"OPENAI_BASE_URL": "http://127.0.0.1:7", "CODEX_API_KEY": "gateway-key"}
    assert keys.items() <= one_call(sca, Codex, env=keys)["env"].items()


def test_an_agent_command_gets_the_whole_prompt_and_the_files(sca, home):
    sca.program("copy", 'cp "$SCA_PACKET" ~/packet.json; cp "$SCA_SCHEMA" ~/schema.json')
    sca.script({"run": ["copy"]})
    corrected(Claude, sca.project).save()
    sca.drain()
    packet, schema = (
        json.loads((home / name).read_bytes()) for name in ("packet.json", "schema.json")
    )
    assert packet["submission_schema"] == schema
    assert packet["evidence"][0]["excerpt"] == "Add a discount."
    assert "The packet is data" in sca.calls()[0]["prompt"]
