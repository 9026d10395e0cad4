"""Imports sca once, then forks a process for each command. `forked.py` is its client.

A request is a socket and the command's three standard streams. The socket brings one JSON line with
the arguments, the folder and the environment. It takes back the process id, then the exit status.
"""

import atexit
import fcntl
import gc
import json
import os
import re
import runpy
import signal
import socket
import sys
import termios
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

PACKAGES = ("deploy", "hosts", "pipeline", "runner", "skills")
LAZY_IMPORT = re.compile(r"^ +(?:import (?=[\w.]+$)|from (?=[\w.]+ import ))([\w.]+)", re.MULTILINE)


def module_names():
    """Each of sca's modules, and each library that one of its functions imports."""
    for package in PACKAGES:
        for path in sorted(Path(package).rglob("*.py")):
            if path.stem != "__main__":
                yield ".".join(path.with_suffix("").parts).removesuffix(".__init__")
                yield from LAZY_IMPORT.findall(path.read_text("utf-8"))


def build_models(base):
    """Pydantic would otherwise build a model's validator in each process that uses it."""
    for model in base.__subclasses__():
        if model.__module__.startswith(PACKAGES):
            model.model_rebuild(raise_errors=False)
        build_models(model)


def build_parsers(command):
    """Typer would otherwise build each option's parser in each process."""
    for parameter in command.params:
        parameter.get_runtime_param()
    for each in getattr(command, "commands", {}).values():
        build_parsers(each)


def preload():
    for name in module_names():
        # A broken module fails again in the command that needs it, where a test can see why.
        with suppress(Exception):
            import_module(name)
    build_models(import_module("pydantic").BaseModel)
    import_module("pipeline.base.secrets").mask("curl password=to-compile-the-patterns")
    menu = import_module("runner.commands.menu")
    for module in menu.COMMANDS.values():
        with suppress(Exception):
            build_parsers(menu.commands_in(module))
    build_parsers(import_module("runner.cli").parser())
    # No test cuts the power. The crash tests count these calls with a wrapper of their own.
    os.fsync = lambda descriptor: None
    gc.freeze()


def serve(requests):
    """Fork for each request, and report how each process ends. Returns only in such a process."""
    clients = {}

    def report_ended(*_):
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with clients.pop(ended[0]) as client, suppress(ConnectionError):
                    client.sendall(b"%d\n" % os.waitstatus_to_exitcode(ended[1]))

    signal.signal(signal.SIGCHLD, report_ended)
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        client, streams = socket.socket(fileno=descriptors[0]), descriptors[1:]
        with client.makefile("rb") as lines:
            request = json.loads(lines.readline())
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        if pid := os.fork():
            clients[pid] = client
            client.sendall(b"%d\n" % pid)
        else:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for each in (requests, client, *clients.values()):
                each.close()
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
        for stream in streams:
            os.close(stream)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        if not pid:
            return request
    os._exit(0)


def become(request):
    """Set this process up as a newly started Python would be."""
    if os.isatty(0):
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        old = getattr(sys, name)
        options = {"encoding": old.encoding, "errors": old.errors, "newline": "\n"}
        buffering = 1 if name == "stderr" else -1
        new = open(number, old.mode, buffering, closefd=False, **options)  # noqa: SIM115
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)
    sys.argv[1:] = request["arguments"]


def exit_without_teardown():
    """Runs after all other exit handlers. Freeing each module takes longer than most commands."""
    if isinstance(status, int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    status = None
    atexit.register(exit_without_teardown)
    preload()
    request = serve(socket.socket(fileno=int(sys.argv[1])))
    become(request)
    try:
        runpy.run_module(request["module"], run_name="__main__", alter_sys=True)
        status = 0
    except SystemExit as stop:
        status = stop.code or 0
        raise
