"""Cleanup and recovery when a directory is locked after a crash."""

import errno
import fcntl
import os
import time

import pytest

import mojiscope
from mojiscope.io import writing


def write_file(path, text):
    path.write_text(text)
    return path


def test_lock_directory_removes_only_stale_partial_files(tmp_path):
    write_file(tmp_path / ".partial-4194305-killed", "stale")
    write_file(tmp_path / ".partial-notes", "the user's")
    with (
        writing.write_atomically(tmp_path / "live") as partial_path,
        partial_path.open("w") as file,
    ):
        with writing.lock_directory(tmp_path):
            pass
        file.write("complete")
    assert (tmp_path / "live").read_text() == "complete"
    assert [path.name for path in tmp_path.glob(".partial-*")] == [".partial-notes"]


@pytest.fixture
def without_flock(monkeypatch):
    def fail_flock(*arguments):
        raise OSError(errno.ENOSYS, "not implemented")

    monkeypatch.setattr(fcntl, "flock", fail_flock)


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_lock_directory_without_flock_removes_only_old_partial_files(tmp_path, without_flock):
    old = write_file(tmp_path / ".partial-1-old", "")
    os.utime(old, (time.time() - 2 * 24 * 3600,) * 2)
    with (
        writing.write_atomically(tmp_path / "live") as partial_path,
        writing.lock_directory(tmp_path),
    ):
        assert list(tmp_path.glob(".partial-*")) == [partial_path]


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("wait", [False, True])
def test_lock_directory_reports_stale_soft_lock(tmp_path, monkeypatch, without_flock, wait):
    if wait:
        monkeypatch.setattr(writing, "_LOCK_NOTICE_SECONDS", 0.01)
        monkeypatch.setattr(writing, "_SOFT_LOCK_TIMEOUT_SECONDS", 0.01)
    lock = write_file(tmp_path / ".lock", "12345\ndead-host\n")
    with pytest.raises(mojiscope.UserError) as raised, writing.lock_directory(tmp_path, wait=wait):
        pass
    assert f"delete {lock}" in str(raised.value)
