"""The ordered map over worker processes gives what `map` gives."""

import multiprocessing
import os
import sys

import pytest

from hosts.base.errors import ScaError
from hosts.reading import side_by_side as module
from hosts.reading.side_by_side import side_by_side


def large(item):
    return 64 << 20


def with_process_id(item):
    if item == "bad":
        raise ScaError("transcript_missing", "It is gone.", "Give another.", retryable=True)
    if item == "fatal" and multiprocessing.parent_process():
        os._exit(1)
    return item, os.getpid()


@pytest.fixture(autouse=True)
def two_processors(monkeypatch):
    monkeypatch.setattr(module, "_processors", lambda: 2)


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_large_inputs_go_to_workers_and_keep_their_order(monkeypatch, platform):
    monkeypatch.setattr(module, "sys", type("System", (), {"platform": platform}))
    items, processes = zip(*side_by_side(with_process_id, range(50), large), strict=True)
    assert items == tuple(range(50))
    assert os.getpid() not in processes
    assert not multiprocessing.active_children()


def test_small_inputs_start_no_worker():
    assert {pid for _, pid in side_by_side(with_process_id, "abc", len)} == {os.getpid()}


def test_an_error_is_raised_in_its_turn():
    results = side_by_side(with_process_id, ["a", "b", "bad", "c"], large)
    assert [next(results)[0], next(results)[0]] == ["a", "b"]
    with pytest.raises(ScaError) as raised:
        next(results)
    assert (raised.value.code, raised.value.retryable) == ("transcript_missing", True)


def test_a_worker_that_dies_loses_no_result():
    items = ["a", "fatal", "b", "c"]
    assert [item for item, _ in side_by_side(with_process_id, items, large)] == items
