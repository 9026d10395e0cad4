"""Layouts of instruction files for several hosts, each with the hosts that are turned on."""

import json

from hosts.registry import HOSTS
from tests.support.publishing import RULE, Layout

EVERY_HOST = "claude codex pi copilot opencode gemini cursor"
OPENCODES = "../.config/opencode/AGENTS.md"
CLAUDES = "../.claude/CLAUDE.md"
GEMINIS = "../.gemini/GEMINI.md"
READS_AGENTS = {"../.gemini/settings.json": '{"context": {"fileName": ["AGENTS.md"]}}'}


def user_wide(files, holders):
    return Layout(files, holders, scope="user")


MIXES = {
    "no file": (EVERY_HOST, Layout({}, ["AGENTS.md", "GEMINI.md"])),
    "no file, and no Gemini": ("claude pi copilot opencode cursor", Layout({}, ["CLAUDE.md"])),
    "Gemini imports AGENTS.md": (
        EVERY_HOST,
        Layout({"AGENTS.md": "*", "GEMINI.md": "*\n@AGENTS.md\n"}, ["AGENTS.md"]),
    ),
    "Gemini only mentions AGENTS.md": (
        "codex gemini",
        Layout({"AGENTS.md": "*", "GEMINI.md": "* `@AGENTS.md`"}, ["AGENTS.md", "GEMINI.md"]),
    ),
    "Gemini is set to read AGENTS.md": (EVERY_HOST, Layout(READS_AGENTS, ["AGENTS.md"])),
    "symlinks": (
        EVERY_HOST,
        Layout(
            {"CLAUDE.md": "*"},
            ["CLAUDE.md"],
            links={"AGENTS.md": "CLAUDE.md", "GEMINI.md": "CLAUDE.md"},
        ),
    ),
    "CLAUDE.md alone": ("claude pi opencode copilot", Layout({"CLAUDE.md": "*"}, ["CLAUDE.md"])),
    "CLAUDE.md, for OpenCode alone": ("opencode", Layout({"CLAUDE.md": "*"}, ["CLAUDE.md"])),
    "a package's CLAUDE.md": ("opencode", Layout({"api/CLAUDE.md": "*"}, ["CLAUDE.md"])),
    "Copilot shares Gemini's file": ("copilot gemini", Layout({}, ["GEMINI.md"])),
    "Copilot's own file": (
        "copilot",
        Layout({".github/copilot-instructions.md": "*"}, [".github/copilot-instructions.md"]),
    ),
    "an override": (
        "codex pi opencode",
        Layout({"AGENTS.md": "*", "AGENTS.override.md": "*"}, ["AGENTS.md", "AGENTS.override.md"]),
    ),
    "every user file": (
        EVERY_HOST.removesuffix(" cursor"),
        user_wide(
            {},
            [
                CLAUDES,
                "../.codex/AGENTS.md",
                "../.copilot/copilot-instructions.md",
                GEMINIS,
                "../.pi/agent/AGENTS.md",
            ],
        ),
    ),
    "OpenCode alone": ("opencode", user_wide({}, [OPENCODES])),
    "OpenCode falls back on Claude's": ("opencode", user_wide({CLAUDES: "*"}, [CLAUDES])),
    "OpenCode shares Claude's": ("claude opencode", user_wide({CLAUDES: "*"}, [CLAUDES])),
    "OpenCode has its own": (
        "claude opencode",
        user_wide({CLAUDES: "*", OPENCODES: "*"}, [CLAUDES, OPENCODES]),
    ),
    "Gemini cannot import from outside its home": (
        "claude gemini",
        user_wide({CLAUDES: "*", GEMINIS: "* @../.claude/CLAUDE.md"}, [CLAUDES, GEMINIS]),
    ),
}


def turn_on(sca, names):
    sca.configure(f"hosts = {json.dumps(names.split())}")
    for name in names.split():
        HOSTS[name].home().mkdir(parents=True, exist_ok=True)
    if "gemini" in names:
        trusted = json.dumps({str(sca.project): "TRUST_FOLDER"})
        (sca.home / ".gemini/trustedFolders.json").write_text(trusted)


def add_rule(sca, scope="project"):
    sca("rules", "--add", RULE.removeprefix("- "), "--scope", scope, cwd=sca.project)
