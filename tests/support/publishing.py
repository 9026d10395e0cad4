"""Layouts of instruction files, for the tests of `apply` with and without the real hosts."""

import json
import re
import subprocess
from dataclasses import dataclass, field

RULE = "- Keep money in cents"
OWN_RULES = ".claude/rules/sca.md"
FALLBACK = 'project_doc_fallback_filenames = ["CLAUDE.md"]\n'
FILLER = "- A line of guidance.\n"


def apply(sca, *arguments, **options):
    return sca("apply", "--yes", *arguments, **{"cwd": sca.project} | options)


def holders(folder):
    """The files below a folder that hold the rule."""
    files = (path for path in folder.rglob("*.md") if not path.is_symlink())
    return sorted(str(path.relative_to(folder)) for path in files if RULE in path.read_text())


def canaries(text):
    return set(re.findall(r"canary<([^>]*)>", text))


@dataclass
class Layout:
    """Files beside a rule, and those that should then hold it. Paths start at the checkout.

    Each `*` in a file becomes a canary that names the file. `$TOP` is the checkout.
    """

    files: dict[str, str]
    holders: list[str]
    start: str = "."
    """The folder in which the hosts start."""
    scope: str = "project"
    links: dict[str, str] = field(default_factory=dict)

    def make(self, top):
        subprocess.run(["git", "init", "-q", top], check=True)
        (top / self.start).mkdir(exist_ok=True)
        for name, text in self.files.items():
            path = top / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = text if name.endswith(".json") else text.replace("*", f"canary<{name}>")
            # Codex's config.toml may already point at the tests' server. Its tables come last.
            rest = path.read_text() if path.exists() else ""
            parts = (rest, text) if text.startswith("[") else (text, rest)
            path.write_text("".join(parts).replace("$TOP", str(top)))
        for name, target in self.links.items():
            (top / name).symlink_to(target)


def _beside_agents(files, *holders, **more):
    return Layout({"AGENTS.md": "*\n"} | files, sorted(["AGENTS.md", *holders]), **more)


def _claude_mode(mode):
    plugins = {"agents-md@builtin": {"options": {"instructionFiles": mode}}}
    return {"../.claude/settings.json": json.dumps({"pluginConfigs": plugins})}


_DECLINED = {"projects": {"$TOP": {"hasClaudeMdExternalIncludesWarningShown": True}}}
_ALLOWED = {"projects": {"$TOP": {"hasClaudeMdExternalIncludesApproved": True}}}
_PERSONAL = ["../.claude/CLAUDE.md", "../.codex/AGENTS.md"]

LAYOUTS = {
    "no file": Layout({}, ["AGENTS.md"]),
    "AGENTS.md": _beside_agents({}),
    "CLAUDE.md": Layout({"CLAUDE.md": "*"}, ["AGENTS.md", "CLAUDE.md"]),
    "an empty CLAUDE.md": _beside_agents({"CLAUDE.md": "\n"}),
    "a local file": _beside_agents({"CLAUDE.local.md": "*"}, OWN_RULES),
    "a file above": _beside_agents({"../CLAUDE.md": "*"}, OWN_RULES),
    "a package's file": _beside_agents({"api/CLAUDE.md": "*"}, OWN_RULES, start="api"),
    "a package's AGENTS.md": Layout({"api/AGENTS.md": "*"}, ["AGENTS.md"], start="api"),
    "a rules folder": _beside_agents({".claude/rules/style.md": "*"}),
    "a symlink": _beside_agents({}, links={"CLAUDE.md": "AGENTS.md"}),
    "an import": _beside_agents({"CLAUDE.md": "* See @AGENTS.md."}),
    "an import of an import": _beside_agents(
        {".claude/CLAUDE.md": "* @../docs/all.md", "docs/all.md": "* @../AGENTS.md"}
    ),
    "an import of no file yet": Layout({"CLAUDE.md": "* @AGENTS.md"}, ["AGENTS.md"]),
    "an import in the local file": _beside_agents({"CLAUDE.local.md": "* @AGENTS.md"}),
    "an allowed import from above": _beside_agents(
        {"CLAUDE.md": "* @AGENTS.md", "../.claude.json": json.dumps(_ALLOWED)}, start="api"
    ),
    "a declined import from above": _beside_agents(
        {"CLAUDE.md": "* @AGENTS.md", "../.claude.json": json.dumps(_DECLINED)},
        "CLAUDE.md",
        start="api",
    ),
    "mentions that import nothing": _beside_agents(
        {
            "CLAUDE.md": "* (@AGENTS.md) `@AGENTS.md` <!-- @AGENTS.md -->\n\n<!-- @AGENTS.md -->\n"
            "\n~~~\n@AGENTS.md\n~~~\n\n    @AGENTS.md\n"
        },
        "CLAUDE.md",
    ),
    "an excluded CLAUDE.md": _beside_agents(
        {"CLAUDE.md": "*", ".claude/settings.json": '{"claudeMdExcludes": ["**/shop/CLAUDE.md"]}'}
    ),
    "AGENTS.md turned off": _beside_agents(_claude_mode("claude-md"), OWN_RULES),
    "both files turned on": _beside_agents(
        {"CLAUDE.md": "*"} | _claude_mode("claude-md-and-agents-md")
    ),
    "an override": Layout(
        {".claude/CLAUDE.md": "*", "AGENTS.override.md": "*"},
        [".claude/CLAUDE.md", "AGENTS.override.md"],
    ),
    "a fallback name": Layout({"CLAUDE.md": "*", "../.codex/config.toml": FALLBACK}, ["CLAUDE.md"]),
    "a trusted project's fallback name": Layout(
        {
            "CLAUDE.md": "*",
            ".codex/config.toml": FALLBACK,
            "../.codex/config.toml": '[projects."$TOP"]\ntrust_level = "trusted"\n',
        },
        ["CLAUDE.md"],
    ),
    "a raised cap": Layout(
        {
            "AGENTS.md": FILLER * 2000 + "*",
            "../.codex/config.toml": "project_doc_max_bytes=99999\n",
        },
        ["AGENTS.md"],
    ),
    "a large personal file": _beside_agents({"../.codex/AGENTS.md": FILLER * 1600 + "*"}),
    "an empty personal override": Layout(
        {"../.codex/AGENTS.md": "*", "../.codex/AGENTS.override.md": ""}, _PERSONAL, scope="user"
    ),
    "a personal file that imports Codex's": Layout(
        {"../.codex/AGENTS.md": "*", "../.claude/CLAUDE.md": "* @~/.codex/AGENTS.md"},
        _PERSONAL[1:],
        scope="user",
    ),
}
