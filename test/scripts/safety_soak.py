"""Plan random problems and check each motion: `python test/scripts/safety_soak.py RECORD`.

RECORD gets a line of JSON for each problem, and a run that was stopped goes on from it. The exit status is 1
if the oracle faults any motion.
"""

import argparse
import json
import sys
import time
from collections import Counter
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import oracle
import two_arms
from random_cases import KINDS
from ur5 import UR5_URDF, ur5_robot

from stride_ros import Planner, PlanningError, Robot
from stride_ros.bench.report import align_columns

PER_SCENE = 10
ROBOTS = {"panda": 8, "fr3": 5, "ur5": 3, "dual_fr3": 2, "torso": 2}
"""How often each is drawn."""
RARE = {"slow": 1, "lines": 2, "objective": 2, "blends": 3}
"""Other kinds are drawn 4 times. These take longest."""


def kinds_for(robot):
    """Picks need a Franka's hand, and the oracle knows the lines and orientations of only one tool."""
    unfit = ("picks", "lines", "upright", "attitude") if robot in ("dual_fr3", "torso") else ()
    return [kind for kind in KINDS if kind not in unfit and (robot, kind) != ("ur5", "picks")]


@cache
def rig(robot):
    """The planner and the oracle's arm."""
    if robot == "torso":
        urdf, rate = two_arms.urdf(), two_arms.ACCELERATION
        torso = Robot.from_text(urdf, two_arms.srdf(reason=""), two_arms.limits(), group="all")
        return Planner(torso), oracle.read_arm(urdf, two_arms.TOOLS, acceleration=rate)
    if robot == "ur5":
        with TemporaryDirectory() as folder:
            planner = Planner(ur5_robot(Path(folder)))
        return planner, oracle.read_arm(UR5_URDF.read_text(), "tool0", acceleration=5.0)
    return Planner(robot), getattr(oracle, robot)()


@lru_cache(maxsize=1)
def scene_of(seed):
    """A robot, a kind, and their problems."""
    random = np.random.default_rng([seed, 1])
    robot = str(random.choice([name for name, often in ROBOTS.items() for _ in range(often)]))
    kind = str(random.choice([kind for kind in kinds_for(robot) for _ in range(RARE.get(kind, 4))]))
    cases = KINDS[kind](rig(robot)[1], seed)
    return robot, kind, list(islice(cases, PER_SCENE)), cases  # Its files last as long as the generator.


def trial(number, seconds=0.15):
    robot, kind, cases, _ = scene_of(number // PER_SCENE)
    case, row = cases[number % PER_SCENE], {"number": number, "robot": robot, "kind": kind}
    deadline = time.process_time() + seconds * len(getattr(case.request, "steps", [0]))
    try:
        result = case.plan(rig(robot)[0], number, should_stop=lambda: time.process_time() > deadline)
    except PlanningError as error:
        return row | {"outcome": type(error).__name__.replace("Cancelled", "out of time"), "why": str(error)}
    faults = case.faults(result)
    return row | {"outcome": "UNSAFE" if faults else "safe", "why": "; ".join(faults)}


def table(rows):
    outcomes = list(dict.fromkeys(["safe", "UNSAFE", *sorted(row["outcome"] for row in rows)]))
    counts = Counter((group, row["outcome"]) for row in rows for group in (row["robot"], row["kind"], "all"))
    groups = *ROBOTS, *KINDS, "all"
    return align_columns([["", *outcomes], *([g, *(str(counts[g, o]) for o in outcomes)] for g in groups)])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("--problems", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the first problem's number, which is its seed")
    parser.add_argument("--seconds", type=float, default=0.15, help="of processor time for each plan or step")
    given = parser.parse_args(arguments)
    numbers = range(given.first, given.first + given.problems)
    with given.record.open("a+", buffering=1) as record:
        record.seek(0)
        whole = record.read().rpartition("\n")[0].splitlines()
        record.truncate(sum(len(line) + 1 for line in whole))  # A kill may have cut the last line short.
        rows = {row["number"]: row for row in map(json.loads, whole)}
        for number in numbers:
            if number not in rows:
                began = time.process_time()
                rows[number] = trial(number, given.seconds) | {
                    "seconds": round(time.process_time() - began, 4)
                }
                print(json.dumps(rows[number]), file=record)
    unsafe = [json.dumps(rows[n]) for n in numbers if rows[n]["outcome"] == "UNSAFE"]
    print(*table([rows[n] for n in numbers]), *unsafe, sep="\n")
    return int(bool(unsafe))


if __name__ == "__main__":
    sys.exit(main())
