"""Whatever its paths hold, a rendered job is valid and starts exactly the job's command."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from deploy.backends import BACKENDS
from deploy.job import Job, Unschedulable
from tests.deploy.schedulers import as_started, bare_environment, cron_command

AWKWARD = [
    "plain",
    " two  words ",
    "100% %h %%",
    "$HOME ${USER} $$ `id`",
    'it\'s "quoted"',
    "a\\n \\\\ \\% \\' end\\",
    "纠错 分析",
    "a=b #c ; <d> & {e} ~ *",
]
DUMP = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"
# The shell sets the first four, Python's start-up the fifth and macOS the last.
INCIDENTAL = {"PWD", "OLDPWD", "SHLVL", "_", "LC_CTYPE", "__CF_USER_TEXT_ENCODING"}


@pytest.fixture(params=AWKWARD)
def awkward_job(request, tmp_path):
    folder = tmp_path / request.param
    folder.mkdir()
    program = folder / "dump"
    program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", DUMP])} "$0" "$@"\n')
    program.chmod(0o700)
    argv = (str(program), "--data-root", str(folder), "--cron", "30 22 * * *", ";", "")
    path = ":".join(f"/opt/tool-{number}/bin" for number in range(100))
    return Job(argv, {"HOME": str(folder), "USER": "ada", "PATH": f"{folder}:{path}"}, folder)


def rendered(name, job, machine):
    return {str(file.path): file.content for file in BACKENDS[name].preview(job, machine)}


def started(argv, env):
    done = subprocess.run(argv, env=env, capture_output=True, check=True)
    seen_argv, seen_env = json.loads(done.stdout)
    return tuple(seen_argv), {name: seen_env[name] for name in seen_env.keys() - INCIDENTAL}


def write(files):
    for file in files:
        file.path.parent.mkdir(parents=True, exist_ok=True)
        file.path.write_text(file.content, encoding="utf-8")


@pytest.mark.parametrize("name", BACKENDS)
def test_the_program_gets_exactly_the_jobs_arguments_and_environment(name, awkward_job, machine):
    argv, env = as_started(name, rendered(name, awkward_job, machine), machine.home)
    expected = bare_environment(name, machine.home) | awkward_job.env
    assert started(argv, env) == (awkward_job.argv, expected)


@pytest.mark.parametrize("escapable", ["%\\", "%"], ids=["debian", "cronie"])
def test_the_crontab_line_finds_its_script(escapable, awkward_job, machine):
    write(BACKENDS["cron"].files(awkward_job, machine))
    command = cron_command(rendered("cron", awkward_job, machine)["crontab"], escapable)
    argv, _ = started(["/bin/sh", "-c", command], bare_environment("cron", machine.home))
    assert argv == awkward_job.argv


# Found now, since each test gets a PATH with no scheduler on it.
SYSTEMD_ANALYZE, CRONTAB = shutil.which("systemd-analyze"), shutil.which("crontab")


@pytest.mark.skipif(not SYSTEMD_ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_accepts_the_units_without_a_warning(awkward_job, machine, tmp_path):
    units = BACKENDS["systemd"].files(awkward_job, replace(machine, config_home=tmp_path))
    write(units)
    verify = [SYSTEMD_ANALYZE, "--user", "--man=no", "--recursive-errors=no"]
    done = subprocess.run(
        [*verify, "verify", *(unit.path for unit in units)],
        env={"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "sca-drain" not in done.stderr


# In cronie, `crontab -n NAME` is no syntax check: it sets the cluster's host.
@pytest.mark.skipif(
    not (CRONTAB and Path("/etc/debian_version").exists()),
    reason="Debian's cron is not installed",
)
def test_cron_accepts_the_table(awkward_job, machine, tmp_path):
    [step] = BACKENDS["cron"].install(awkward_job, machine, 0, b"MAILTO=ada\n", b"")
    (tmp_path / "table").write_bytes(step.stdin)
    done = subprocess.run([CRONTAB, "-n", "table"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("value", ["a\nb", "a\rb", "a\tb", "a\0b", "a\x1bb", "caf\udce9"])
def test_a_value_that_no_file_can_carry_is_refused_by_name(value, job):
    for change in {"argv": (value,)}, {"env": {"PATH": value}}, {"data_root": Path(value)}:
        with pytest.raises(Unschedulable, match=re.escape(repr(value)[1:-1])):
            replace(job, **change)


def test_a_variable_needs_a_name_that_a_shell_takes(job):
    with pytest.raises(Unschedulable, match="'NOT A NAME'"):
        replace(job, env={"NOT A NAME": "x"})
