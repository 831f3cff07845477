"""Compile on a second core. Numba compiles one kernel at a time, so that takes another process.

The two share the cache on disk, where each waits for a kernel that the other has begun.
"""

import fcntl
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from numba.core import event

from stride_ros.locations import cache_folder


@contextmanager
def second_compiler(module: str, *arguments: str) -> Iterator[None]:
    """Run `python -m module` from the first compilation within the block until its end.

    Nothing depends on that process. It is not started on a single core, or while another serves the cache.
    """
    with (
        ExitStack() as running,
        event.install_listener("numba:compile", _Starter(running, module, *arguments)),
    ):
        yield


class _Starter(event.Listener):
    def __init__(self, running: ExitStack, *arguments: str) -> None:
        self._running, self._arguments, self._due = running, arguments, True

    def on_start(self, _: event.Event) -> None:
        from joblib import cpu_count  # Only a start that compiles pays for the import.

        due, self._due = self._due, False
        if due and cpu_count() > 1:
            with suppress(OSError):
                self._start()

    def on_end(self, _: event.Event) -> None:
        pass

    def _start(self) -> None:
        lock = self._running.enter_context((cache_folder() / "second_compiler.lock").open("w"))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        process = subprocess.Popen(
            [sys.executable, "-m", *self._arguments],
            cwd="/",  # Python looks for modules there first.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._running.enter_context(process)
        self._running.callback(process.kill)
