"""Installing the job, against fake schedulers, and running it as each of them would."""

import json
import plistlib
import shutil
import signal
import subprocess
from datetime import UTC, datetime, time

import pytest

from tests.deploy.schedulers import as_reported, as_started
from tests.support.harness import snapshot
from tests.support.transcripts import Claude, corrected

BACKENDS = ("launchd", "systemd", "cron")
AWKWARD = "my 100% $HOME 'a' \"b\" 数据"
CRONTAB = """
if [ "$1" != -l ]; then cat > ~/crontab
elif [ -e ~/crontab ]; then cat ~/crontab
else echo "no crontab for dev" >&2; exit 1; fi"""
LAUNCHCTL = """
case $1 in
  print) [ -e ~/loaded ] && cat ~/report || exit 113;;
  bootstrap) touch ~/loaded;;
  bootout) rm -f ~/loaded;;
esac"""
SYSTEMCTL = """
case $2 in
  show) if [ -e ~/loaded ]; then cat ~/report; else echo LoadState=not-found; fi;;
  enable) touch ~/loaded;;
  disable) rm -f ~/loaded;;
esac"""


@pytest.fixture(autouse=True)
def schedulers(sca):
    sca.install_hosts()
    for name, script in (("crontab", CRONTAB), ("launchctl", LAUNCHCTL), ("systemctl", SYSTEMCTL)):
        sca.program(name, script)


def shown(sca, backend, *arguments, **options):
    files = sca("schedule", "show", "--backend", backend, *arguments, **options)["files"]
    return {file["path"]: file["content"] for file in files}


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_job_really_drains_in_its_schedulers_bare_environment(sca, home, backend):
    root, config = home / AWKWARD / "data", home / AWKWARD / "claude"
    corrected(Claude, sca.project).save(config / "projects" / "shop" / "s.jsonl")
    secrets = {"ANTHROPIC_API_KEY": "hush", "HTTPS_PROXY": "http://dev:hush@127.0.0.1:9"}
    files = shown(
        sca, backend, "--data-root", root, env=secrets | {"CLAUDE_CONFIG_DIR": str(config)}
    )
    assert not root.exists() and not any(word in str(files) for word in ("hush", "made-up"))
    sca(
        "schedule",
        "install",
        "--backend",
        backend,
        "--data-root",
        root,
        env=secrets | {"CLAUDE_CONFIG_DIR": str(config)},
    )
    sca.program("notify-send", "true")
    argv, env = as_started(backend, files, home)
    runs = [
        subprocess.run(argv, env=env, cwd="/", capture_output=True, check=True) for _ in range(2)
    ]
    assert b"Keep money in cents" in runs[0].stdout and runs[1].stdout + runs[1].stderr == b""
    assert sca("status", "--data-root", root)["queue"]["completed"] == 1
    assert sca.calls()[0]["env"]["USER"] == "dev"


@pytest.mark.parametrize("backend", BACKENDS)
def test_installing_twice_changes_nothing_and_removing_leaves_nothing(sca, home, backend):
    (home / "crontab").write_bytes(b"MAILTO=me\n# caf\xe9\n\n0 1 * * *  backup \n")
    (home / "report").write_bytes(as_reported(backend, shown(sca, backend)))
    before = snapshot(home)
    assert sca("schedule", "install", "--backend", backend)["changed"]
    installed = snapshot(home)
    assert installed[home / "crontab"].startswith(before[home / "crontab"])
    assert not sca("schedule", "install")["changed"] and snapshot(home) == installed
    assert sca("schedule", "status")["active"] and sca("status")["next_run"]
    assert sca("schedule", "remove")["removed"] and snapshot(home) == before
    assert not sca("schedule", "status")["installed"]


def test_install_says_who_pays_and_whether_the_limit_keeps_up(sca, home):
    sca.configure("limit = 1")
    (home / "codex.logged-out").touch()
    for _ in range(2):
        corrected(Claude, sca.project).save()
    result = sca("schedule", "install", "--backend", "cron", "--cron", "@weekly")
    checks = {check["name"]: check for check in result["checks"]}
    assert "dev@example.com" in checks["claude login"]["detail"]
    assert (checks["codex login"]["status"], checks["pace"]["status"]) == ("warn", "warn")


def test_bad_input_or_a_refusing_scheduler_installs_nothing(sca, home):
    sca.program("crontab", '[ "$1" = -l ] || { echo "not allowed" >&2; exit 1; }')
    before = snapshot(home)
    assert "61 * * * *" in sca.error("schedule", "install", "--cron", "61 * * * *")["message"]
    assert "not allowed" in sca.error("schedule", "install", "--backend", "cron")["message"]
    assert snapshot(home) == before


def test_the_job_and_its_times_outlast_a_failed_switch_and_a_second_install(sca):
    sca("schedule", "install", "--backend", "cron", "--cron", "0 9 * * 1")
    sca.program("systemctl", '[ "$2" = show ]')
    assert sca.error("schedule", "install", "--backend", "systemd")["code"] == "scheduler_failed"
    assert not sca("schedule", "remove", "--data-root", "other")["removed"]
    assert not sca("schedule", "install")["changed"]
    assert sca("schedule", "status")["cron"] == "0 9 * * 1"


def test_the_launchd_job_has_a_time_limit_and_keeps_its_errors(sca):
    [plist] = shown(sca, "launchd").values()
    agent = plistlib.loads(plist.encode())
    assert "--kill-after 8h" in " ".join(agent["ProgramArguments"])
    assert agent["StandardErrorPath"] == str(sca.root / "job-errors.log")


def test_a_job_that_launchd_keeps_is_not_called_removed(sca, home):
    sca("schedule", "install", "--backend", "launchd")
    (home / "report").touch()
    before = snapshot(home)
    sca.program("launchctl", LAUNCHCTL.replace("rm -f ~/loaded", "echo 'not permitted'; exit 1"))
    assert "not permitted" in sca.error("schedule", "remove")["message"]
    assert snapshot(home) | {sca.bin / "launchctl": before[sca.bin / "launchctl"]} == before
    # launchctl also fails when the job is only slow to stop.
    sca.program("launchctl", LAUNCHCTL.replace("rm -f ~/loaded", "rm ~/loaded; exit 36"))
    assert sca("schedule", "remove")["removed"]


def job_path(sca, path):
    return as_started("launchd", shown(sca, "launchd", env={"PATH": path}), sca.home)[1]["PATH"]


@pytest.mark.parametrize("name", ["fnm_multishells/41_1700", "another-manager/shell-41"])
def test_the_job_finds_an_agent_after_a_shells_link_has_gone(sca, home, name):
    version, link = home / "node-22", home / name
    (version / "bin").mkdir(parents=True)
    (sca.bin / "claude").rename(version / "bin" / "claude")
    link.parent.mkdir()
    link.symlink_to(version)
    path = job_path(sca, f"{link}/bin:{sca.bin}")
    link.unlink()
    assert shutil.which("claude", path=path) == str(version / "bin" / "claude")
    assert "fnm_multishells/" not in path


KEY_COMMANDS = {
    ".claude/settings.json": '{"apiKeyHelper": "TEAM=shop ~/key.sh | head -1"}',
    "work/settings.json": '{"awsAuthRefresh": "aws sso login"}',
    ".codex/config.toml": '[model_providers.work.auth]\ncommand = "vault"',
}


@pytest.mark.parametrize("file", KEY_COMMANDS)
def test_the_job_finds_the_programs_that_a_key_command_may_start(sca, home, file):
    sca.configure('[claude]\nhomes = ["~/work"]')
    tools = home / "tools"
    tools.mkdir()
    path = f"{tools}:.:{sca.bin}"
    plain = job_path(sca, path)
    assert str(tools) not in plain
    (home / file).parent.mkdir()
    (home / file).write_text(KEY_COMMANDS[file])
    assert job_path(sca, path) == f"{plain}:{tools}"


def test_a_posix_time_zone_is_the_zone_of_the_schedule(sca):
    zone = {"TZ": "CST-8"}
    sca("schedule", "install", "--backend", "cron", env=zone)
    assert sca("doctor", env=zone) and sca.drain("--if-due", env=zone)["due"]
    due = datetime.fromisoformat(sca("schedule", "status", env=zone)["next_run"])
    assert due.astimezone(UTC).time() == time(14, 30)


def test_doctor_notices_a_job_that_can_no_longer_run(sca, home):
    sca("schedule", "install", "--backend", "cron")
    assert "job: claude login" in [check["name"] for check in sca("doctor")["checks"]]
    (home / "crontab").write_text("")
    assert [c["name"] for c in sca("doctor", exit=1)["checks"] if c["status"] == "fail"] == ["job"]


def test_run_drains_in_the_foreground_until_it_is_stopped(sca):
    corrected(Claude, sca.project).save()
    with sca.start("schedule", "run") as process:
        assert json.loads(process.stdout.readline())["completed"] == 1
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
