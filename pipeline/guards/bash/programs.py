"""How well-known programs read their words: other spellings, and the flags that take a value."""

import re
from functools import cache

TAKE_SEVERAL_TARGETS = frozenset({"make", "just", "rake", "gradle", "gradlew", "mvn"})
PASS_FLAGS_ON = frozenset({"npm", "pnpm", "yarn", "bun", "cargo", "mise", "turbo"})
"""Programs that pass the flags after `--` to a script. For others, `--` ends the flags."""
LONG_FLAGS_WITH_ONE_DASH = frozenset({"find", "go", "java", "terraform", "tofu", "xcodebuild"})

FLAGS_WITH_VALUE = {
    "gh": "-R --repo -t --title -b --body -F --body-file -B --base -H --head -q --jq -X --json",
    "git commit": "-m --message -F --file -C -c -t --author --date",
    "git merge": "-m -F -s -X",
    "git push": "-o --push-option",
    "git stash": "-m --message",
    "git tag": "-m -F",
    "git worktree": "-b -B",
    "make": "-C -f",
    "perl": "-e -E -I -M",
    "pytest": "-k -m -p -o -c -n",
    "sed": "-e --expression -f",
    "touch": "-d -r -t",
    "truncate": "-s -r",
}
"""Flags that take a value, either attached or as the next word."""
FLAGS_WITH_SUFFIX = {"sed": "-i", "perl": "-i", "git commit": "-u -S"}
"""Flags that take an optional value, which must be attached."""

SAME_FLAGS = {
    "gh": {"--draft": "-d", "--base": "-B", "--fill": "-f"},
    "git add": {"--all": "-A", "--force": "-f", "--update": "-u"},
    "git clean": {"--force": "-f"},
    "git commit": {"--all": "-a", "--no-verify": "-n", "--message": "-m", "--signoff": "-s"},
    "git push": {"--force": "-f", "--set-upstream": "-u", "--delete": "-d", "--dry-run": "-n"},
    "make": {"--dry-run": "-n", "--just-print": "-n", "--recon": "-n", "--question": "-q"},
    "npm": {"--global": "-g", "--save-dev": "-D"},
    "rm": {"--recursive": "-r", "-R": "-r", "--force": "-f"},
    "sed": {"--in-place": "-i"},
    "tee": {"--append": "-a"},
}

_INSTALL = dict.fromkeys(("i", "in", "ins", "inst"), "install")
SAME_SUBCOMMANDS = {
    "npm": _INSTALL
    | dict.fromkeys(("un", "rm", "remove", "r"), "uninstall")
    | {"add": "install", "t": "test", "run-script": "run", "x": "exec"},
    "pnpm": _INSTALL | {"t": "test", "run-script": "run", "rm": "remove"},
    "bun": {"i": "install", "a": "add", "rm": "remove"},
    "gh": {"new": "create", "ls": "list", "co": "checkout"},
    "cargo": {"b": "build", "t": "test", "r": "run", "c": "check"},
}
RUN_IS_OPTIONAL = {"yarn": ".*", "pnpm": "(?!install|add).*", "npm": "test|start|stop|restart"}
"""The scripts for which `PROGRAM NAME` is `PROGRAM run NAME`."""

DOES_NOTHING = {"make": ("-n", "-q", "-t"), "just": ("-n",), "pytest": ("--co", "--collect-only")}
"""Flags that make a program only show what it would do, as `--dry-run` does for any."""

_VERSIONED = re.compile(r"(python|pip|pypy)(\d)?(\.\d+)?")


@cache
def names_of(program: str) -> set[str]:
    """The names that a guard may have for a program: `python3.12` is `python3` and `python`."""
    if found := _VERSIONED.fullmatch(program):
        return {program, found[1], found[1] + (found[2] or "")}
    return {program, {"gmake": "make", "gsed": "sed"}.get(program, program)}
