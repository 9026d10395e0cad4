"""What all commands share, and the demo and the doctor."""

import json
import re
from pathlib import Path

import pytest
import typer

from runner.cli import app
from runner.commands.menu import COMMANDS
from tests.support.transcripts import Claude


def test_the_data_root_is_chosen_before_or_after_the_command_or_by_variable(sca, home):
    register = ("register", "--transcript", Claude("/w").talk("Hi").save())
    variable = {"SCA_DATA_ROOT": str(home / "variable")}
    folders = [
        sca("--json", "--data-root", "before", *register, env=variable)["record_dir"],
        sca(*register, "--data-root", "after", "--json", env=variable)["record_dir"],
        sca(*register, env=variable)["record_dir"],
    ]
    assert [folder.split("/")[-3] for folder in folders] == ["before", "after", "variable"]


@pytest.mark.parametrize(
    "arguments", [("nope",), ("drain", "--nope"), ("review",), ("schedule",), ("validate",)]
)
def test_a_usage_error_exits_3(sca, arguments):
    assert sca.error(*arguments, exit=3)["code"] == "usage"


def test_help_lists_every_command_and_completion_offers_them(sca):
    status, text, _ = sca.raw("--help")
    assert status == 0 and all(f"\n  {name} " in text for name in COMMANDS)
    asked = {"_SCA_COMPLETE": "complete_bash", "COMP_WORDS": "sca drain --dr", "COMP_CWORD": "2"}
    assert sca.raw(env=asked)[1].split() == ["--dry-run"]
    assert sca.raw(env=asked | {"COMP_WORDS": "sca st", "COMP_CWORD": "1"})[1].split() == [
        "stats",
        "status",
    ]


def help_pages(command, name, parent=None):
    context = command.context_class(command, info_name=name, parent=parent)
    yield command.get_help(context)
    for child in command.list_commands(context) if hasattr(command, "list_commands") else ():
        yield from help_pages(command.get_command(context, child), child, context)


def test_help_starts_with_daily_commands_and_shows_no_python_type():
    pages = list(help_pages(typer.main.get_command(app), "sca"))
    order = [pages[0].index(part) for part in ("Every day:", "  drain ", "Plumbing", "  ingest")]
    assert order == sorted(order)
    assert any("Usage: sca inspect [OPTIONS] FILE...\n" in page for page in pages)
    assert re.findall(r"\{[A-Z_.]+\}|<\w+>|list\[", "\n".join(pages)) == []


def test_text_can_be_piped_and_keeps_each_row_on_one_line(sca):
    workspace = "/" + "long/" * 40 + "shop"
    record_id = sca.register(Claude(workspace).talk("Hi"))
    for arguments in (("--text", "status", "--records"), ("status", "--records", "--text")):
        [row] = [line for line in sca.raw(*arguments)[1].split("\n") if record_id[:12] in line]
        assert workspace in row
    for arguments, status in ((("--text", "nope"), 3), (("review", "abcdef", "--text"), 2)):
        assert sca.raw(*arguments)[:2] == (status, "")
    assert sca("--text", "status", "--json")["queued"] == 1


def test_status_names_each_failure_that_belongs_to_no_record(sca):
    (sca.root / "runtime").mkdir(parents=True)
    failures = {name: ("agent_missing", f"No {name}.", "Install it.") for name in ("one", "two")}
    (sca.root / "runtime" / "state.json").write_text(json.dumps({"agent_failures": failures}))
    text = sca.raw("status", "--text")[1]
    assert "No one." in text and "No two." in text and "1 more" not in text


def test_skill_uninstall_removes_only_what_install_wrote(sca):
    claude, codex = (
        Path(sca("skill", "install", "--host", name)["paths"][0]) for name in ("claude", "codex")
    )
    (claude / "notes.md").write_text("Mine")
    assert sca("skill", "uninstall", "--host", "claude")["paths"] == [str(claude)]
    assert [path.name for path in claude.iterdir()] == ["notes.md"]
    (claude / "SKILL.md").write_text("Another tool's")
    result = sca("skill", "uninstall")
    assert (result["paths"], result["kept"], codex.exists()) == ([str(codex)], [str(claude)], False)
    assert (claude / "SKILL.md").exists() and sca("skill", "uninstall")["paths"] == []


def test_commands_that_only_read_leave_an_empty_home_empty(sca):
    for command in ("status", "inbox", "rules", "stats", "validate --all", "session ls"):
        assert sca(*command.split())["command"] == command.split()[0]
    assert not sca.root.exists()


def test_doctor_calls_a_model_only_when_asked(sca):
    def statuses(*arguments, **options):
        return {c["name"]: c["status"] for c in sca("doctor", *arguments, **options)["checks"]}

    assert statuses(exit=1)["agent"] == "fail"
    sca.install_hosts("claude")
    found = statuses()
    assert (found["claude login"], found["codex cli"], sca.calls()) == ("ok", "warn", [])
    assert (statuses("--live")["claude live call"], len(sca.calls())) == ("ok", 1)
    sca.configure("jobs = 0")
    assert statuses(exit=1)["settings"] == "fail"


def test_doctor_suggests_another_root_for_another_tools_files(sca):
    sca.install_hosts()
    sca.root.mkdir()
    (sca.root / "accepted_rules.md").write_text(
        "---\nschema: session-correction-analysis/rules/v1\n---\n"
    )
    [check] = [each for each in sca("doctor")["checks"] if each["name"] == "data root"]
    assert check["status"] == "warn" and "--data-root" in check["detail"]
