"""Reads rendered files by each scheduler's own rules, sharing no code with `deploy`."""

import plistlib
import re
import shlex
from pathlib import Path


def as_started(backend_name: str, files: dict[str, str], home) -> tuple[list[str], dict[str, str]]:
    """The process that the scheduler would start, and its whole environment.

    `files` maps path to content, as `Backend.preview` gives them. They need not be on disk.
    """
    start = {"launchd": _launchd, "systemd": _systemd, "cron": _cron}[backend_name]
    argv, env = start(files)
    return argv, bare_environment(backend_name, home) | env


def as_reported(backend_name: str, files: dict[str, str]) -> bytes:
    """What the back end's query would print once the scheduler has loaded `files`."""
    if backend_name == "cron":
        return files["crontab"].encode()
    if backend_name == "systemd":
        [description] = _settings(_ending(files, ".timer"), "Description")
        state = "LoadState=loaded\nActiveState=active\nUnitFileState=enabled\n"
        return f"Description={description}\n{state}".encode()
    argv, env = _launchd(files)
    arguments = "".join(f"\t\t{word}\n" for word in argv)
    variables = "".join(f"\t\t{name} => {value}\n" for name, value in env.items())
    return f"\targuments = {{\n{arguments}\t}}\n\n\tenvironment = {{\n{variables}\t}}\n".encode()


def bare_environment(backend_name, home):
    path = "/usr/bin:/bin:/usr/sbin:/sbin" if backend_name == "launchd" else "/usr/bin:/bin"
    return {"HOME": str(home), "LOGNAME": Path(home).name, "PATH": path, "SHELL": "/bin/sh"}


def cron_command(line, escapable="%\\"):
    """What cron hands to the shell. Debian's unescapes `%` and backslash, cronie's only `%`."""
    command = line.removesuffix("\n").split(maxsplit=5)[5]
    before_stdin = re.match(r"(?:\\.|[^%])*", command)[0]
    return re.sub(r"\\(.)", lambda pair: pair[1] if pair[1] in escapable else pair[0], before_stdin)


def _cron(files):
    shell, script = shlex.split(cron_command(files["crontab"]), comments=True)
    return [shell, "-c", files[script]], {}


def _launchd(files):
    agent = plistlib.loads(_ending(files, ".plist").encode())
    return agent["ProgramArguments"], agent["EnvironmentVariables"]


def _systemd(files):
    service = _ending(files, ".service")
    assignments = [word for line in _settings(service, "Environment") for word in _words(line)]
    env = dict(assignment.split("=", 1) for assignment in assignments)
    [command] = _settings(service, "ExecStart")
    return [_undouble("$", word) for word in _words(command)], env


def _words(line):
    """systemd.syntax(7): items may be quoted, and C escapes count in either kind of quotes."""
    items = re.findall(r""""((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|(\S+)""", line)
    escapes = {"\\": "\\", '"': '"', "'": "'"}
    unescaped = (re.sub(r"\\(.)", lambda pair: escapes[pair[1]], "".join(item)) for item in items)
    return [_undouble("%", word) for word in unescaped]


def _undouble(sign, word):
    assert sign not in word.replace(sign * 2, ""), f"systemd would expand {sign} in {word!r}"
    return word.replace(sign * 2, sign)


def _settings(unit, key):
    return re.findall(rf"^{key}=(.*)$", unit, re.MULTILINE)


def _ending(files, suffix):
    [content] = [content for path, content in files.items() if path.endswith(suffix)]
    return content
