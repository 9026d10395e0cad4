"""Installs, checks and removes the scheduled job, as a back end describes it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from deploy.backends import BACKENDS
from deploy.job import Backend, File, SchedulerCommand, Unschedulable
from hosts.base.errors import ScaError
from hosts.calling import process
from pipeline.base import durable
from pipeline.storage.json_file import json_text
from pipeline.storage.root import Root
from runner.schedule.job import Installed, load_installed, note_path, this_machine

_UNLOAD_CHECKS = 5


@contextmanager
def _classified() -> Iterator[None]:
    try:
        yield
    except Unschedulable as error:
        step = "Mend that, or choose another --backend, or keep `sca schedule run` running."
        raise ScaError("schedule_invalid", f"{str(error).rstrip('.')}.", step) from None


def _run(step: SchedulerCommand) -> process.Finished:
    for attempt in range(step.tries):
        time.sleep(attempt > 0)
        try:
            finished = process.run(step.argv, timeout=60, stdin=step.stdin or b"")
        except OSError as error:
            message = f"{step.argv[0]} cannot be started: {error.strerror}."
            advice = "Install it, choose another --backend, or keep `sca schedule run` running."
            raise ScaError("scheduler_missing", message, advice) from None
        if finished.status == 0:
            break
    return finished


def _carry_out(steps: list[SchedulerCommand]) -> list[str]:
    """Run the commands. Return the errors of `may_fail` steps, and raise on any other failure."""
    failures = []
    for step in steps:
        finished = _run(step)
        if finished.status:
            message = f"`{' '.join(step.argv)}` failed: {finished.last_words}"
            if not step.may_fail:
                advice = "Mend that, or choose another --backend."
                raise ScaError("scheduler_failed", message, advice)
            failures.append(message)
    return failures


def _ask(backend: Backend) -> tuple[int, bytes, bytes]:
    finished = _run(backend.query(this_machine()))
    return finished.status, finished.stdout, finished.stderr


def _lets_go(backend: Backend) -> bool:
    """Wait a few seconds for the scheduler to drop the job, and return whether it did."""
    for attempt in range(_UNLOAD_CHECKS):
        time.sleep(attempt > 0)
        status, stdout, _ = _ask(backend)
        if not backend.holds_a_job(status, stdout):
            return True
    return False


def _is_written(file: File) -> bool:
    return file.path.is_file() and file.path.read_bytes() == file.content.encode()


def preview(root: Root, wanted: Installed) -> list[File]:
    with _classified():
        return BACKENDS[wanted.backend].preview(wanted.job(root), this_machine())


def install(root: Root, wanted: Installed) -> bool:
    """Install the job. Return False if the same job is already installed."""
    backend, machine = BACKENDS[wanted.backend], this_machine()
    with _classified():
        job = wanted.job(root)
        steps = backend.install(job, machine, *_ask(backend))
        note = File(note_path(root), json_text("schedule", wanted))
        files = [file for file in (*backend.files(job, machine), note) if not _is_written(file)]
    earlier = load_installed(root)
    root.make(root.path)
    before = {file.path: file.path.read_bytes() for file in files if file.path.is_file()}
    try:
        for file in files:
            file.path.parent.mkdir(parents=True, exist_ok=True)
            durable.write(file.path, file.content.encode())
        _carry_out(steps)
    except (ScaError, OSError):
        for file in files:
            if file.path in before:
                durable.write(file.path, before[file.path])
            else:
                file.path.unlink(missing_ok=True)
        raise
    if earlier and earlier.backend != wanted.backend:
        remove(root, earlier)
    return bool(files or steps)


def is_active(root: Root, installed: Installed) -> bool:
    backend, job = BACKENDS[installed.backend], installed.job(root)
    status, stdout, _ = _ask(backend)
    return all(map(_is_written, backend.files(job, this_machine()))) and backend.loaded(
        job, status, stdout
    )


def remove(root: Root, installed: Installed) -> bool:
    """Unload the job and delete its files. Return False if there was nothing to remove."""
    backend, machine = BACKENDS[installed.backend], this_machine()
    with _classified():
        steps = backend.remove(machine, *_ask(backend))
        paths = [file.path for file in backend.files(installed.job(root), machine)]
    failures = _carry_out(steps)
    if failures and not _lets_go(backend):
        step = f"{backend.name} still has the job. Run `sca schedule remove` again."
        raise ScaError("scheduler_failed", failures[0], step, retryable=True)
    noted = load_installed(root)
    if noted and noted.backend == installed.backend:
        paths.append(note_path(root))
    present = [path for path in paths if path.exists()]
    for path in present:
        path.unlink()
    return bool(steps or present)
