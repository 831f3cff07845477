"""Damage a valid file of every kind, read and use each copy, and list whatever is not one of Stride's errors.

Each kind runs in a process of its own, so that a crash or a hang is a line of the report.
"""

import argparse
import contextlib
import faulthandler
import logging
import mmap
import os
import random
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

from damage import damaged
from sample_files import samples

from stride_ros.errors import PlanningError

MEMORY = 2**30  # Bytes on top of what the valid file took.


def attempt(path, read, use):
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        result = read(path)
        with contextlib.suppress(PlanningError):
            use(result)


def run_cases(path, sample, seeds, options, state):
    """In a forked process. `state` holds the seed in hand, the files that were refused, and the faults."""
    data, read, use = sample
    taken = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    resource.setrlimit(resource.RLIMIT_AS, (taken + MEMORY, resource.RLIM_INFINITY))
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    for state[0] in seeds:
        path.write_bytes(damaged(path.name, data, random.Random(f"{path.name} {state[0]}")))
        signal.setitimer(signal.ITIMER_PROF, options.seconds)
        try:
            attempt(path, read, use)
        except PlanningError:
            state[1] += 1
        except BaseException as error:  # A library written in Rust panics with no `Exception`.
            place = traceback.extract_tb(error.__traceback__)[-1]
            report(path, options, state, f"{error!r:.200} at {place.filename}:{place.lineno}")


def report(path, options, state, text):
    state[2] += 1
    print(f"FAULT {path.name} seed {state[0]}: {text}", flush=True)
    if options.keep:
        (options.keep / f"{state[0]}_{path.name}").write_bytes(path.read_bytes())


def fuzz(path, sample, options):
    """Return how many copies were refused, and how many showed a fault."""
    path.write_bytes(sample[0])
    attempt(path, *(sample[1], repr if options.read_only else sample[2]))
    sample = (*sample[:2], id) if options.read_only else sample
    state, seeds = memoryview(mmap.mmap(-1, 24)).cast("q"), range(options.seed, options.seed + options.count)
    while seeds:
        if not (child := os.fork()):
            run_cases(path, sample, seeds, options, state)
            os._exit(0)
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            report(path, options, state, "hangs" if code == -signal.SIGPROF else f"ends with status {code}")
        seeds = range(state[0] + 1, seeds.stop)
    return state[1], state[2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the files to damage; by default all")
    parser.add_argument("--count", type=int, default=200, help="copies of each")
    parser.add_argument("--seed", type=int, default=0, help="of the first copy")
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time, after which a copy hangs")
    parser.add_argument("--read-only", action="store_true", help="plan with none of them")
    parser.add_argument("--keep", type=Path, help="a folder for the copies that show a fault")
    options, faults = parser.parse_args(), 0
    logging.disable()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        every = samples(Path(folder))
        for name in options.names or every:
            (home := Path(folder, name)).mkdir()
            before = sum(os.times()[:4])
            refused, found = fuzz(home / name, every[name], options)
            spent = sum(os.times()[:4]) - before
            print(
                f"{name}: {options.count} copies, {refused} refused, {found} faults, {spent:.1f} s",
                flush=True,
            )
            faults += found
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
