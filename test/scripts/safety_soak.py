"""Plan random problems and check each motion: `python test/scripts/safety_soak.py RECORD`.

RECORD gets a line of JSON for each problem, and a run that was stopped goes on from it. The exit status is 1
if the oracle faults any motion.
"""

import argparse
import json
import sys
import time
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import oracle
from random_problems import TWISTS, random_problem
from ur5 import UR5_SRDF, UR5_URDF, ur5_robot

from stride_ros import Planner, PlanningError
from stride_ros.bench.report import align_columns

ROBOTS = "panda", "fr3", "panda", "fr3", "ur5"
SECONDS = 0.5  # of processor time for each plan


@cache
def rig(robot):
    """The planner and the oracle's arm."""
    if robot != "ur5":
        return Planner(robot), getattr(oracle, robot)()
    skipped = [pair.attrib.values() for pair in ElementTree.parse(UR5_SRDF).iter("disable_collisions")]
    with TemporaryDirectory() as folder:
        planner = Planner(ur5_robot(Path(folder)))
    return planner, oracle.read_arm(UR5_URDF.read_text(), "tool0", skipped, acceleration=5.0)


def trial(number):
    robot, twist = ROBOTS[number % len(ROBOTS)], TWISTS[number % len(TWISTS)]
    planner, arm = rig(robot)
    # The oracle's meshes are surfaces, so without this pair it would miss a UR5's tool within its forearm.
    whole = replace(arm, pairs=arm.pairs | {frozenset(("forearm_link", "wrist_3_link"))})
    drawn, row = random_problem(whole, number, twist), {"number": number, "robot": robot, "twist": twist}
    problem = oracle.Problem(arm, drawn.scene, drawn.request)
    request, deadline = replace(problem.request, timeout=60), time.process_time() + SECONDS
    try:
        result = planner.plan(problem.scene, request, should_stop=lambda: time.process_time() > deadline)
    except PlanningError as error:
        return row | {"outcome": type(error).__name__.replace("Cancelled", "out of time"), "why": str(error)}
    faults = problem.faults(result.trajectory, result.goal_index)
    return row | {"outcome": "UNSAFE" if faults else "safe", "why": "; ".join(faults)}


def table(rows):
    outcomes = list(dict.fromkeys(["safe", "UNSAFE", *sorted(row["outcome"] for row in rows)]))
    counts = Counter((group, row["outcome"]) for row in rows for group in (row["robot"], row["twist"], "all"))
    groups = *dict.fromkeys(ROBOTS), *TWISTS, "all"
    return align_columns([["", *outcomes], *([g, *(str(counts[g, o]) for o in outcomes)] for g in groups)])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("--problems", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the first problem's number, which is its seed")
    given = parser.parse_args(arguments)
    numbers = range(given.first, given.first + given.problems)
    with given.record.open("a+", buffering=1) as record:
        record.seek(0)
        whole = record.read().rpartition("\n")[0].splitlines()
        record.truncate(sum(len(line) + 1 for line in whole))  # A kill may have cut the last line short.
        rows = {row["number"]: row for row in map(json.loads, whole)}
        for number in numbers:
            if number not in rows:
                rows[number] = trial(number)
                print(json.dumps(rows[number]), file=record)
    unsafe = [json.dumps(rows[n]) for n in numbers if rows[n]["outcome"] == "UNSAFE"]
    print(*table([rows[n] for n in numbers]), *unsafe, sep="\n")
    return int(bool(unsafe))


if __name__ == "__main__":
    sys.exit(main())
