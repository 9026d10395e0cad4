"""On macOS a write also empties the drive's cache. A stand-in plays that system's `fcntl`."""

import errno
import os
from types import SimpleNamespace

import pytest

from pipeline.base import durable


def as_on_macos(monkeypatch, fcntl):
    monkeypatch.setattr(durable, "fcntl", SimpleNamespace(F_FULLFSYNC=51, fcntl=fcntl))


def failing(number):
    def fcntl(*_):
        raise OSError(number, os.strerror(number))

    return fcntl


def test_the_file_reaches_the_disk_before_its_name_does(monkeypatch, home):
    path, seen = home / "file", []
    as_on_macos(monkeypatch, lambda fd, _: seen.append((os.fstat(fd).st_ino, path.exists())))
    durable.write(path, b"new")
    assert seen == [(path.stat().st_ino, False), (home.stat().st_ino, True)]


def test_a_file_system_without_a_full_sync_is_still_written(monkeypatch, home):
    as_on_macos(monkeypatch, failing(errno.ENOTSUP))
    durable.write(home / "file", b"new")
    assert (home / "file").read_bytes() == b"new"


def test_a_failed_full_sync_keeps_the_old_file(monkeypatch, home):
    (home / "file").write_bytes(b"old")
    as_on_macos(monkeypatch, failing(errno.EIO))
    with pytest.raises(OSError, match="file"):
        durable.write(home / "file", b"new")
    assert (home / "file").read_bytes() == b"old"
