"""`stride bench cycles` measures what it says."""

import json

import numpy as np
from trials import LEFT, READY, RIGHT, planner, stride

from stride_ros import JointGoal, Request, Scene
from stride_ros.bench.cycles import suite
from stride_ros.bench.cycles.jobs import stops
from stride_ros.trajectory.trajectory import joined


def test_stops_are_counted_between_the_ends():
    legs = [
        planner().plan(Scene(), Request(start, JointGoal(end))).trajectory
        for start, end in [(READY, LEFT), (LEFT, RIGHT), (RIGHT, READY)]
    ]
    assert [stops(joined(legs[:count])) for count in (1, 2, 3)] == [0, 1, 2]


def test_every_job_is_measured_and_checked(capsys):
    code, out, _ = stride(capsys, "bench", "cycles", "--trials", 1, "--simulated", 1, "--json")
    report = json.loads(out)
    worst, counts = {row["figure"]: row["worst"] for row in report["rows"]}, report["trajectories"]
    assert not code and np.isfinite(list(worst.values())).all()
    assert [value for name, value in worst.items() if name.startswith("stops")] == [0, 0, 0]
    assert counts["certified"] > 10 and counts["simulated"] == 1
    assert counts["uncertified"] == counts["reflexes"] == 0
    assert all(
        text in suite.table(report) for text in ("lift 10 cm", "50 grasps", "1,000 poses", "10 blended")
    )
