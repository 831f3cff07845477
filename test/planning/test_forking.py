"""Jobs that are shared with forked helpers, whatever becomes of those."""

import gc
import itertools
import multiprocessing
import os
import signal
import threading

import pytest

from stride_ros.planning.bulk import forking

COUNT = 40


@pytest.fixture(autouse=True)
def eager_forks(monkeypatch):
    monkeypatch.setattr(forking, "_FORK", -1e9)
    monkeypatch.setattr(forking, "_PACING", -1)
    monkeypatch.setattr(forking, "_SENDING", -1)


def answers(in_helper, patience=600):
    """Who answered each job. The parent holds back until a helper has begun one."""
    parent, (began, tell), thresholds = os.getpid(), os.pipe(), gc.get_threshold()
    calls = itertools.count()

    def job(number):
        if os.getpid() != parent:
            os.write(tell, b".")
            in_helper()
        elif next(calls) == 2:
            os.read(began, 1)
        return os.getpid()

    found = [pair for batch in forking.forked_batches(job, COUNT, 3, patience) for pair in batch]
    assert sorted(number for number, _ in found) == [*range(COUNT)] and gc.get_threshold() == thresholds
    with pytest.raises(ProcessLookupError):
        os.kill(max({pid for _, pid in found} - {parent}, default=2**22 + 1), 0)
    return {pid for _, pid in found}


def test_helpers_take_a_share():
    assert answers(lambda: None) > {os.getpid()}


def test_the_share_of_a_killed_helper_is_done_again():
    assert answers(lambda: os.kill(os.getpid(), signal.SIGKILL)) == {os.getpid()}


def test_a_helper_that_inherits_a_held_lock_is_given_up():
    with (lock := threading.Lock()):
        assert answers(lock.acquire, patience=0.01) == {os.getpid()}


def test_an_error_is_raised_in_the_parent(capfd):
    with pytest.raises(ZeroDivisionError):
        list(forking.forked_batches(lambda number: 1 / (number - 30), COUNT, 3, 600))
    assert not capfd.readouterr().err


def test_a_pools_worker_does_the_jobs_itself(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    batches = forking.forked_batches(lambda _: os.getpid(), COUNT, 3, 600)
    assert {pid for batch in batches for _, pid in batch} == {os.getpid()}
