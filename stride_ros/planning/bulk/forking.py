"""Share numbered jobs between this process and forked copies of it.

A copy starts in milliseconds, with the kernels loaded and the jobs in its memory, so only answers travel.
It also inherits any lock that another thread held, and may be killed. So it is never relied on: whatever
it leaves unanswered, this process does.
"""

from __future__ import annotations

import gc
import mmap
import multiprocessing
import os
import pickle
import resource
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from random import Random
from time import perf_counter
from typing import Any, TypeVar

from joblib import cpu_count

Value = TypeVar("Value")
Batch = list[tuple[int, Value]]
"""Jobs' numbers, with their answers."""

BATCH_TIME = 0.25  # s
_SENDING = 0.01  # s between a helper's messages, so that each fits the socket's buffer
_PACING = 0.003  # s of work, which show how long a job takes
_LONGEST_WAIT = 1e6  # s, near the most that the system takes
_NEVER = 2**30
_FORK, _FORK_PER_GB = 0.055, 0.05  # s of work that repay a fork, and the pages that both sides then copy


def forked_batches(
    job: Callable[[int], Value], count: int, processes: int, patience: float
) -> Iterator[Batch[Value]]:
    """Yield `job`'s answer to each number under `count` once, in batches of about `BATCH_TIME`.

    Helpers are forked only while the work that is left would repay them.

    Args:
        job: It has to give the same answer wherever and however often it runs.
        processes: The most to use, this one included; 0 is one for each core.
        patience: The longest that one job can take [s]. Helpers that are silent for longer are given up.
    """
    answered, batch, due = bytearray(count), Batch[Value](), perf_counter() + BATCH_TIME
    patience = min(patience, _LONGEST_WAIT)
    with _no_full_collections(), closing(_Helpers(job, count, processes)) as helpers:
        for number, answer in helpers.answers(answered, patience):
            if not answered[number]:
                answered[number] = 1
                batch.append((number, answer))
            if batch and perf_counter() > due:
                yield batch
                batch, due = [], perf_counter() + BATCH_TIME
    if batch:
        yield batch


def pack(value: object) -> bytes:
    """Protocol 5 keeps arrays read-only, for which the kernels have been compiled."""
    return pickle.dumps(value, 5)


def unpack(data: bytes) -> Any:
    return pickle.loads(data)  # noqa: S301  It has only travelled between this job's own processes.


@contextmanager
def _no_full_collections() -> Iterator[None]:
    """One writes to every object, so that all the pages shared with the helpers would be copied."""
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, _NEVER)
    try:
        yield
    finally:
        if old != _NEVER:  # Or else another thread's job has the true one.
            gc.set_threshold(young, middle, old)


class _Helpers:
    def __init__(self, job: Callable[[int], Any], count: int, processes: int) -> None:
        self._job, self._count = job, count
        self._taken = mmap.mmap(-1, count + 1)  # Shared, with a byte for each job.
        self._processes, self._readers = list[BaseProcess](), list[Connection]()
        # The worker of a pool may have no children, and its siblings fill the cores anyway.
        self._most = 0 if multiprocessing.current_process().daemon else (processes or cpu_count()) - 1
        self._cost = _FORK + _FORK_PER_GB * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6

    def answers(self, answered: bytearray, patience: float) -> Iterator[tuple[int, Any]]:
        """Work beside the helpers, wait for their last answers, and then do whatever is not `answered`."""
        began = due = 0.0
        for done, number in enumerate(self._claims()):
            yield number, self._job(number)
            now = perf_counter()
            if not done:  # The first job pays for what the others find prepared.
                began, due = now, now + _PACING
            elif now > due:
                self._recruit((now - began) / done)
                yield from self._received(wait(self._readers, 0))
                due = now + _SENDING
        while 0 in answered and self._readers and (ready := wait(self._readers, patience)):
            yield from self._received(ready)
        self.close()
        number = -1
        while (number := answered.find(0, number + 1)) >= 0:
            yield number, self._job(number)

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        while self._processes:
            self._processes.pop().join()
        while self._readers:
            self._readers.pop().close()

    def _claims(self) -> Iterator[int]:
        """Runs of neighbouring jobs, so that few pages are written to on both sides, and so copied.

        There is no lock, which a kill could leave held. Two that claim a job at once merely both do it.
        """
        taken, random = self._taken, Random()
        while (first := taken.find(b"\0", 0, self._count)) >= 0:
            spot = random.randrange(first, self._count) if self._readers else first
            number = max(taken.find(b"\0", spot, self._count), first)
            while number < self._count and not taken[number]:
                taken[number] = 1
                yield number
                number += 1

    def _recruit(self, pace: float) -> None:
        while len(self._processes) < self._most:
            if pace * self._taken[: self._count].count(0) < self._cost * (len(self._processes) + 1):
                return
            try:
                reader, writer = multiprocessing.Pipe()
                self._readers.append(reader)
                with writer:
                    process = multiprocessing.get_context("fork").Process(
                        target=self._help, args=(writer,), daemon=True
                    )
                    process.start()
                self._processes.append(process)
            except OSError:  # The system has no room for another.
                self._most = 0

    def _received(self, ready: list[Any]) -> Iterator[tuple[int, Any]]:
        for reader in ready:
            try:
                while reader.poll():
                    yield from unpack(reader.recv_bytes())
            except (EOFError, OSError):
                self._readers.remove(reader)
                reader.close()

    def _help(self, writer: Connection) -> None:
        """Runs in the copy. An error ends it quietly, and the parent raises that when it repeats the job."""
        gc.freeze()  # The parent's garbage is not the copy's to finalise.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for reader in self._readers:
            reader.close()
        parent, batch, due = multiprocessing.parent_process(), Batch[Any](), 0.0
        # A thread sends, so that the work goes on while the parent is in a long job of its own.
        with suppress(Exception), ThreadPoolExecutor(1) as sender:
            for number in self._claims():
                batch.append((number, self._job(number)))
                if perf_counter() > due:
                    if parent and os.getppid() != parent.pid:
                        break
                    sender.submit(writer.send_bytes, pack(batch))
                    batch, due = [], perf_counter() + _SENDING
            sender.submit(writer.send_bytes, pack(batch))
        os._exit(0)  # The parent's exit handlers would wait for threads that the copy does not have.
