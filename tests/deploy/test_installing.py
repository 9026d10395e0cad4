"""What each back end asks for, given the state that its scheduler reports."""

import plistlib
from dataclasses import replace
from pathlib import Path

import pytest

from deploy.backends import BACKENDS
from deploy.job import SchedulerCommand, Unschedulable
from tests.deploy.schedulers import as_reported

CRON, LAUNCHD, SYSTEMD = BACKENDS["cron"], BACKENDS["launchd"], BACKENDS["systemd"]
ABSENT = {
    "cron": (1, b"", b"no crontab for ada\n"),
    "launchd": (113, b"", b"Could not find service\n"),
    "systemd": (0, b"LoadState=not-found\nActiveState=inactive\nUnitFileState=\n", b""),
}
THEIRS = b"MAILTO=ada\n\n# caf\xe9 \r\n5 4 * * *\tsca drain  \x0c\n\n"


def holding(backend, job, machine):
    files = {str(file.path): file.content for file in backend.preview(job, machine)}
    return as_reported(backend.name, files)


def commands(steps):
    return [" ".join(step.argv) for step in steps]


@pytest.mark.parametrize("backend", BACKENDS.values(), ids=BACKENDS)
def test_installing_twice_changes_nothing(backend, job, machine):
    state = holding(backend, job, machine)
    again = replace(job, env=dict(reversed(job.env.items())))
    assert backend.files(again, machine) == backend.files(job, machine)
    assert backend.loaded(again, 0, state)
    assert backend.install(again, machine, 0, state, b"") == []


@pytest.mark.parametrize("name", BACKENDS)
def test_an_absent_job_is_not_loaded_and_needs_no_removing(name, job, machine):
    assert not BACKENDS[name].loaded(job, *ABSENT[name][:2])
    assert BACKENDS[name].remove(machine, *ABSENT[name]) == []


@pytest.mark.parametrize("backend", [LAUNCHD, SYSTEMD], ids=["launchd", "systemd"])
def test_an_earlier_version_of_the_job_does_not_count_as_loaded(backend, job, machine):
    state = holding(backend, job, machine)
    assert not backend.loaded(replace(job, argv=job.argv[:-2]), 0, state)
    assert not backend.loaded(replace(job, env={"PATH": "/opt/bin"}), 0, state)


def test_launchd_ticks_hourly_and_at_login(job, machine):
    [file] = LAUNCHD.files(job, machine)
    agent = plistlib.loads(file.content.encode())
    assert file.path == machine.home / "Library/LaunchAgents" / f"{agent['Label']}.plist"
    assert agent["StartCalendarInterval"] == {"Minute": 0}
    assert agent["RunAtLoad"] is True


def test_launchd_unloads_a_changed_job_and_retries_loading_the_new_one(job, machine):
    state = holding(LAUNCHD, replace(job, argv=("/old/python",)), machine)
    steps = LAUNCHD.install(job, machine, 0, state, b"")
    assert commands(steps) == [
        "launchctl bootout gui/501/local.sca.drain",
        "launchctl enable gui/501/local.sca.drain",
        "launchctl bootstrap gui/501 /home/ada/Library/LaunchAgents/local.sca.drain.plist",
    ]
    assert steps[-1].tries > 1 and not steps[-1].may_fail


def test_systemd_catches_up_and_stops_a_hung_drain_gently(job, machine):
    service, timer = SYSTEMD.files(job, machine)
    assert service.path.parent == timer.path.parent == machine.config_home / "systemd/user"
    assert {"OnCalendar=hourly", "Persistent=true"} <= set(timer.content.split("\n"))
    assert {"TimeoutStartSec=8h", "KillMode=mixed"} <= set(service.content.split("\n"))


@pytest.mark.parametrize("change", [(b"=active", b"=inactive"), (b"=enabled", b"=disabled")])
def test_systemd_revives_a_stopped_or_disabled_timer(change, job, machine):
    state = holding(SYSTEMD, job, machine).replace(*change)
    assert commands(SYSTEMD.install(job, machine, 0, state, b"")) == [
        "systemctl --user daemon-reload",
        "systemctl --user enable --now sca-drain.timer",
    ]


def test_systemd_removal_stops_the_timer_and_then_a_running_drain(job, machine):
    steps = SYSTEMD.remove(machine, 0, holding(SYSTEMD, job, machine), b"")
    assert commands(steps)[:2] == [
        "systemctl --user disable --now sca-drain.timer",
        "systemctl --user stop sca-drain.service",
    ]


def test_without_a_user_manager_systemd_points_to_cron(job, machine):
    with pytest.raises(Unschedulable, match=r"Failed to connect to bus.*--backend cron"):
        SYSTEMD.install(job, machine, 1, b"", b"Failed to connect to bus\n")


@pytest.mark.parametrize(
    "said", [b"no crontab for ada\n", b"crontab: can't open 'ada': No such file or directory\n"]
)
def test_a_user_with_no_crontab_gets_one(said, job, machine):
    steps = CRON.install(job, machine, 1, b"", said)
    assert steps == [SchedulerCommand(("crontab", "-"), stdin=holding(CRON, job, machine))]


@pytest.mark.parametrize("theirs", [THEIRS, b""])
def test_the_users_crontab_survives_byte_for_byte(theirs, job, machine):
    [installed] = CRON.install(job, machine, 0, theirs, b"")
    assert installed.stdin == theirs + holding(CRON, job, machine)
    [removed] = CRON.remove(machine, 0, installed.stdin + theirs, b"")
    assert removed.stdin == theirs + theirs


def test_an_unfinished_last_line_is_not_joined_to_the_job(job, machine):
    [step] = CRON.install(job, machine, 0, b"@daily backup", b"")
    assert step.stdin == b"@daily backup\n" + holding(CRON, job, machine)


def test_a_job_for_another_data_root_is_replaced(job, machine):
    old = holding(CRON, replace(job, data_root=Path("/old")), machine)
    [step] = CRON.install(job, machine, 0, old + THEIRS + old, b"")
    assert step.stdin == THEIRS + holding(CRON, job, machine)


def test_a_line_that_the_user_commented_out_is_theirs(job, machine):
    table = b"#" + holding(CRON, job, machine)
    assert not CRON.loaded(job, 0, table)
    assert CRON.remove(machine, 0, table, b"") == []


@pytest.mark.parametrize(
    ("stderr", "reason"),
    [
        (b"not allowed\n", "not allowed"),
        (b"", "status"),
        (b"crontab: can't open 'ada': Permission denied\n", "denied"),
    ],
)
def test_an_unreadable_crontab_is_never_overwritten(stderr, reason, job, machine):
    with pytest.raises(Unschedulable, match=reason):
        CRON.install(job, machine, 1, b"", stderr)
    with pytest.raises(Unschedulable, match=reason):
        CRON.remove(machine, 1, b"", stderr)


def test_a_data_root_too_long_for_cron_is_refused(job, machine):
    deep = replace(job, data_root=Path("/", *["纠错" * 30] * 6))
    with pytest.raises(Unschedulable, match="998 bytes"):
        CRON.install(deep, machine, *ABSENT["cron"])
